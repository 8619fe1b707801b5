"""The window of recent bars that an agent sees of each asset, and its scaling.

A window is each windowed channel's bars, oldest first, then the latest value of each other channel.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tapereader.errors import TapereaderError
from tapereader.params.markets import FeatureParams

CLIP = 5.0
"""Scaled inputs stop here, so that one crash cannot swamp a network."""
SAME_SCALER = 1e-3
MAX_VALUES = 1_000_000_000
UNSEEN = 1e30
"""The scale of an input that training never saw. It then reads 0, as it did in training."""
_BLOCK_VALUES = 4_000_000


class Scaler(NamedTuple):
    """One mean and scale per window position, shared by all assets."""

    mean: np.ndarray
    scale: np.ndarray

    def is_close_to(self, other: Scaler) -> bool:
        """Give or take a vendor's rounding of prices."""
        return bool((np.abs(np.subtract(self, other)) <= SAME_SCALER * self.scale).all())


def window_size(channels: np.ndarray, features: FeatureParams) -> int:
    return (features.window - 1) * features.windowed + channels.shape[-1] - 1


def fit_scaler(channels: np.ndarray, features: FeatureParams, bars: range) -> Scaler:
    """Each position's mean and standard deviation over `bars`, leaving out what is unknown."""
    count = mean = squares = np.zeros(window_size(channels, features))
    for block in _blocks(channels, features, bars):
        raw = _raw_windows(channels, features, block).reshape(-1, len(mean))
        own_count = (~np.isnan(raw)).sum(axis=0)
        own_mean = np.nansum(raw, axis=0) / np.maximum(own_count, 1)
        # Blocks are merged by the update of Chan, Golub and LeVeque.
        gap, share = own_mean - mean, own_count / np.maximum(count + own_count, 1)
        squares = squares + np.nansum(np.square(raw - own_mean), axis=0) + count * share * gap**2
        count, mean = count + own_count, mean + share * gap
    scaler, first_latest = _scaler(count, mean, squares), features.window * features.windowed
    scaler.scale[first_latest:][count[first_latest:] == 0] = UNSEEN
    return scaler


def scaled_windows(
    channels: np.ndarray, features: FeatureParams, scaler: Scaler, bars: range
) -> np.ndarray:
    """Float32 (bars, assets, window size), oldest first. What is not yet known reads 0."""
    if len(scaler.mean) != window_size(channels, features):
        raise TapereaderError(
            "The files of `features` have other columns than those that the agent learnt from."
        )
    windows = np.empty((len(bars), channels.shape[1], len(scaler.mean)), np.float32)
    for block in _blocks(channels, features, bars):
        scaled = _standardised(_raw_windows(channels, features, block), scaler)
        windows[block.start - bars.start : block.stop - bars.start] = scaled
    return windows


def running_windows(channels: np.ndarray, features: FeatureParams) -> np.ndarray:
    """Every bar's windows, each scaled as by a scaler fitted on that bar and those before it."""
    windows = np.empty((*channels.shape[:2], window_size(channels, features)), np.float32)
    # Summing distances from each position's first value keeps a large mean from costing precision.
    first = np.full(windows.shape[-1], np.nan)
    count = sums = squares = np.zeros((1, 1, 1))
    for block in _blocks(channels, features, range(len(channels))):
        raw = _raw_windows(channels, features, block)
        known, rows = ~np.isnan(raw), raw.reshape(-1, len(first))
        earliest = rows[known.reshape(rows.shape).argmax(axis=0), np.arange(len(first))]
        first = np.where(np.isnan(first), earliest, first)
        distances = np.where(known, raw - first, 0)
        count = count[-1] + known.sum(axis=1, keepdims=True).cumsum(axis=0)
        sums = sums[-1] + distances.sum(axis=1, keepdims=True).cumsum(axis=0)
        squares = squares[-1] + np.square(distances).sum(axis=1, keepdims=True).cumsum(axis=0)
        offset = sums / np.maximum(count, 1)
        scaler = _scaler(count, first + offset, np.maximum(squares - offset * sums, 0))
        windows[block.start : block.stop] = _standardised(raw, scaler)
    return windows


def _scaler(count: np.ndarray, mean: np.ndarray, squares: np.ndarray) -> Scaler:
    """`squares` sums the squared distances from the mean. A constant input keeps its scale."""
    deviation = np.sqrt(squares / np.maximum(count, 1))
    rounding_error = count * np.finfo(float).eps * np.abs(mean)
    return Scaler(mean, np.where(deviation > rounding_error, deviation, 1.0))


def _standardised(raw: np.ndarray, scaler: Scaler) -> np.ndarray:
    scaled = (raw - scaler.mean) / scaler.scale
    scaled[np.isnan(scaled)] = 0
    return scaled.clip(-CLIP, CLIP)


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
    windowed, latest = np.split(channels, [1 + features.windowed], axis=-1)
    recent = np.pad(windowed[max(0, first) : bars.stop], padding, constant_values=np.nan)
    series, prices = recent[1:, :, 1:].copy(), slice(len(features.prices))
    if features.form == "returns":
        # Each price is measured from the previous bar's first-listed one.
        series[:, :, prices] -= recent[:-1, :, 1:2]
    windows = sliding_window_view(series, features.window, axis=0).copy()
    if features.form == "relative":
        windows[:, :, prices] -= channels[bars.start : bars.stop, :, 0, None, None]
    windows = windows.reshape(len(bars), channels.shape[1], -1)
    return np.dstack([windows, latest[bars.start : bars.stop]]) if latest.size else windows
