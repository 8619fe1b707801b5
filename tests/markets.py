"""Small simulated markets for tests."""

import numpy as np
import pandas as pd

from tapereader.market.market import Market
from tapereader.params.markets import FeatureParams, Rules, SplitParams
from tapereader.prices.panel import PRICES, Panel


def panel_of(close, freq="B", **columns):
    """A panel from closes of shape (bars,) or (bars, assets). Other prices default to them."""
    close = np.asarray(close, float).reshape(len(close), -1)
    given = {name: np.asarray(v, float).reshape(close.shape) for name, v in columns.items()}
    return Panel(
        pd.date_range("2000-01-03", periods=len(close), freq=freq, unit="us", name="timestamp"),
        tuple(f"S{asset:02}" for asset in range(close.shape[1])),
        dict.fromkeys(PRICES, close) | {"volume": np.full(close.shape, np.nan)} | given,
    )


def planted_closes(bars=8000, assets=1, phi=0.3, seed=0):
    """Log returns `r[t] = phi * r[t-1] + 0.01 * noise`, independent across assets."""
    returns = 0.01 * np.random.default_rng(seed).standard_normal((bars, assets))
    for bar in range(1, bars):
        returns[bar] += phi * returns[bar - 1]
    return 100 * np.exp(returns.cumsum(axis=0))


def market_of(panel, test="1000", features=None, split=None, **rules):
    return Market.prepare(
        panel,
        Rules(**rules),
        FeatureParams(**features or {}),
        SplitParams(test=test, **split or {}),
    )


def best_planted_weights(closes, phi):
    """One asset: the sign of the expected return. Several: the best, or cash if none gains."""
    expected = phi * np.diff(np.log(closes), axis=0, prepend=np.log(closes[:1]))
    if closes.shape[1] == 1:
        return np.sign(expected)
    return 1.0 * ((expected == expected.max(axis=1, keepdims=True)) & (expected > 0))
