"""Each bar's inputs, before windows and scaling. Bar t's depend on no later bar."""

from itertools import chain

import numpy as np

from tapereader.errors import TapereaderError, suggest
from tapereader.features.context import level_and_change
from tapereader.features.files import columns_of, with_files
from tapereader.features.functions import own_feature
from tapereader.features.kalman import kalman_filter
from tapereader.features.slow import slow_features, slow_names
from tapereader.params.markets import FeatureParams
from tapereader.prices.panel import Panel, carry_forward


def compute_channels(panel: Panel, features: FeatureParams) -> np.ndarray:
    """Shape (bars, assets, channels): the log close, the `windowed` ones, then the rest.

    The windowed ones are the chosen log prices, volume, functions and extra columns. The rest are
    the slow features, files and context.

    Prices are in units of each asset's first close, so that rescaling history changes nothing.
    """
    first_close = panel.marks[panel.quoted.argmax(axis=0), np.arange(len(panel.symbols))]

    def log_price(name: str) -> np.ndarray:
        return np.log(np.where(panel.quoted, panel.price(name), panel.marks) / first_close)

    prices = [log_price(name) for name in features.prices]
    if features.kalman:
        prices = [kalman_filter(levels, features.kalman) for levels in prices]
    others = [_volume_change(panel)] if features.volume else []
    others += [own_feature(function, panel) for function in features.functions]
    others += [_own_column(panel, name) for name in features.extra]
    panel, log_closes = with_files(panel, features), log_price("close")
    files, context = columns_of(panel, features.files), _context_columns(panel, features)
    count = 1 + features.windowed + len(slow_names(features)) + len(files) + 2 * len(context)
    every = chain(
        [log_closes, *prices, *others],
        slow_features(panel, log_closes, features),
        (_outside(panel, panel.columns[name]) for name in files),
        (
            _outside(panel, one)
            for name in context
            for one in level_and_change(panel.columns[name][:, :1])
        ),
    )
    channels = np.empty((*log_closes.shape, count))
    for at, values in enumerate(every):  # One at a time, so that none is held twice.
        channels[:, :, at] = values
    return channels


def refuse_unlearnable(channels: np.ndarray, features: FeatureParams, train: range) -> None:
    """A slow feature or an outside input needs a value on some bar that is trained on."""
    latest = channels[train.start : train.stop, :, 1 + features.windowed :]
    names = slow_names(features)
    for at in np.flatnonzero(np.isnan(latest).all(axis=(0, 1))):
        if at < len(names):
            raise TapereaderError(
                f"In `features`, {names[at]} needs more bars than the {train.stop:,} that there "
                "are to train on. Shorten or remove it, or give more prices."
            )
        raise TapereaderError(
            f"An input of `features` ({', '.join(features.outside)}) has no value, or never "
            f"changes, in the {train.stop:,} bars that there are to train on. Remove it, or give "
            "its earlier values."
        )


def same_outside_inputs(
    ours: np.ndarray, theirs: np.ndarray, features: FeatureParams, deviations: float
) -> bool:
    """Whether two sets of channels agree on files and context, to so many of their deviations.

    Slow features are not compared. They follow from the closes, and rounding can swap two ranks.
    """
    for at in range(1 + features.windowed + len(slow_names(features)), ours.shape[-1]):
        own = ours[:, :, at]
        if not np.allclose(own, theirs[:, :, at], 0, deviations * np.nanstd(own), equal_nan=True):
            return False
    return True


def _context_columns(panel: Panel, features: FeatureParams) -> list[str]:
    for name, entry in features.context.items():
        if not columns_of(panel, [name]):
            raise TapereaderError(
                f"These prices were read without the context '{name}'. Give "
                f'features={{"context": ["{entry}"]}} with them.'
            )
    return columns_of(panel, features.context)


def _outside(panel: Panel, values: np.ndarray) -> np.ndarray:
    return np.where(panel.listed, values, np.nan)


def _volume_change(panel: Panel) -> np.ndarray:
    volume = panel.columns["volume"]
    if not (volume > 0).any():
        raise TapereaderError("`features.volume` is on, but these prices have no volume.")
    log_volume = np.log(carry_forward(np.where(volume > 0, volume, np.nan)))
    return np.diff(log_volume, axis=0, prepend=np.nan)


def _own_column(panel: Panel, name: str) -> np.ndarray:
    if name not in panel.columns:
        raise TapereaderError(f"The prices have no column '{name}'. {suggest(name, panel.columns)}")
    return carry_forward(panel.columns[name])
