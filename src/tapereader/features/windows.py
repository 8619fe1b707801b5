"""The window of recent bars that an agent sees of each asset, and its scaling."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tapereader.errors import TapereaderError
from tapereader.params.markets import FeatureParams

CLIP = 5.0
"""Scaled inputs stop here, so that one crash cannot swamp a network."""
MAX_VALUES = 1_000_000_000
_BLOCK_VALUES = 4_000_000


class Scaler(NamedTuple):
    """One mean and scale per window position, shared by all assets."""

    mean: np.ndarray
    scale: np.ndarray


def window_size(channels: np.ndarray, features: FeatureParams) -> int:
    return features.window * (channels.shape[-1] - 1)


def fit_scaler(channels: np.ndarray, features: FeatureParams, bars: range) -> Scaler:
    from sklearn.preprocessing import StandardScaler  # a second to import, and only needed here

    scaler = StandardScaler()
    with np.errstate(invalid="ignore", divide="ignore"):
        for block in _blocks(channels, features, bars):
            scaler.partial_fit(
                _raw_windows(channels, features, block).reshape(-1, window_size(channels, features))
            )
    return Scaler(np.nan_to_num(scaler.mean_), np.nan_to_num(scaler.scale_, nan=1.0))


def scaled_windows(
    channels: np.ndarray, features: FeatureParams, scaler: Scaler, bars: range
) -> np.ndarray:
    """Float32 (bars, assets, window size), oldest first. What is not yet known reads 0."""
    windows = np.empty((len(bars), channels.shape[1], len(scaler.mean)), np.float32)
    for block in _blocks(channels, features, bars):
        scaled = (_raw_windows(channels, features, block) - scaler.mean) / scaler.scale
        scaled[np.isnan(scaled)] = 0
        windows[block.start - bars.start : block.stop - bars.start] = scaled.clip(-CLIP, CLIP)
    return windows


def running_windows(channels: np.ndarray, features: FeatureParams) -> np.ndarray:
    """Every bar's windows, for use without a training period.

    Each position is divided by its root mean square over that bar and those before it.
    """
    windows = np.empty((*channels.shape[:2], window_size(channels, features)), np.float32)
    squares = counts = np.zeros((1, 1, 1))
    for block in _blocks(channels, features, range(len(channels))):
        raw = _raw_windows(channels, features, block)
        counts = counts[-1] + np.isfinite(raw).sum(axis=1, keepdims=True).cumsum(axis=0)
        raw[np.isnan(raw)] = 0
        squares = squares[-1] + np.square(raw).sum(axis=1, keepdims=True).cumsum(axis=0)
        scaled = raw * np.sqrt(counts / np.where(squares > 0, squares, np.inf))
        windows[block.start : block.stop] = scaled.clip(-CLIP, CLIP)
    return windows


def _blocks(channels: np.ndarray, features: FeatureParams, bars: range) -> Iterator[range]:
    values_per_bar = channels.shape[1] * window_size(channels, features)
    if len(bars) * values_per_bar > MAX_VALUES:
        raise TapereaderError(
            f"Bars x assets x window x channels is {len(bars) * values_per_bar:,}, over the limit "
            f"of {MAX_VALUES:,}. Use a shorter `features.window` or a later `start`."
        )
    length = max(1, _BLOCK_VALUES // values_per_bar)
    return (bars[start : start + length] for start in range(0, len(bars), length))


def _raw_windows(channels: np.ndarray, features: FeatureParams, bars: range) -> np.ndarray:
    first = bars.start - features.window
    padding = ((max(0, -first), 0), (0, 0), (0, 0))
    recent = np.pad(channels[max(0, first) : bars.stop], padding, constant_values=np.nan)
    series, prices = recent[1:, :, 1:].copy(), slice(len(features.prices))
    if features.form == "returns":
        # Each price is measured from the previous bar's first-listed one.
        series[:, :, prices] -= recent[:-1, :, 1:2]
    windows = sliding_window_view(series, features.window, axis=0).copy()
    if features.form == "relative":
        windows[:, :, prices] -= channels[bars.start : bars.stop, :, 0, None, None]
    return windows.reshape(len(bars), channels.shape[1], -1)
