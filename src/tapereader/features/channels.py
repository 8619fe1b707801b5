"""Each bar's inputs, before windows and scaling. Bar t's depend on no later bar."""

import numpy as np

from tapereader.errors import TapereaderError, suggest
from tapereader.features.functions import own_feature
from tapereader.features.kalman import kalman_filter
from tapereader.params.markets import FeatureParams
from tapereader.prices.panel import Panel, carry_forward


def compute_channels(panel: Panel, features: FeatureParams) -> np.ndarray:
    """Shape (bars, assets, channels): the log close, the chosen log prices, then the rest.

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
    return np.stack([log_price("close"), *prices, *others], axis=-1)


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
