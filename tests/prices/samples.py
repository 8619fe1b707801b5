"""Small simulated price tables, and ways to save and read them."""

import numpy as np
import pandas as pd

from tapereader.prices.api import inspect_prices
from tapereader.prices.findings import PricesRefused

PRICES = ["open", "high", "low", "close"]


def ohlcv(bars=40, seed=0, level=1500.0, freq="B", start="2021-03-01"):
    random = np.random.default_rng(seed)
    close = level * np.exp(0.01 * random.standard_normal(bars).cumsum())
    open_ = np.r_[level, close[:-1]] * (1 + 0.002 * random.standard_normal(bars))
    table = pd.DataFrame(
        {
            "open": open_,
            "high": np.maximum(open_, close) * (1.002 + 0.005 * random.random(bars)),
            "low": np.minimum(open_, close) / (1.002 + 0.005 * random.random(bars)),
            "close": close,
            "volume": 1000.0 * random.integers(900, 1200, bars),
        },
        index=pd.date_range(start, periods=bars, freq=freq, unit="us", name="timestamp"),
    )
    return table.round(2)


def unsplit(table, at, ratio):
    """The table as it traded, with a split taking effect at bar `at`."""
    table = table.copy()
    table.loc[table.index[:at], PRICES] *= ratio
    table.loc[table.index[:at], "volume"] /= ratio
    return table


def inspect(folder, table, **settings):
    path = folder / "X.csv"
    table.to_csv(path)
    return inspect_prices(path, **settings)


def refusal(folder, table, **settings):
    try:
        inspect(folder, table, **settings)
    except PricesRefused as refused:
        return refused.findings.fatal
    raise AssertionError("the prices were not refused")


def kinds(findings):
    return {finding.kind for finding in findings}


def assert_same(bars, table, rtol=1e-12):
    assert list(bars["timestamp"]) == list(table.index)
    np.testing.assert_allclose(bars[table.columns], table, rtol=rtol)
