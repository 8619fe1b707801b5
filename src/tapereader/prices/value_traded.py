"""The money that changed hands in each bar, which adjustment would otherwise hide.

A dividend lowers all earlier prices and leaves their volume alone. So bars carry the factors that
undo this, as text in their `attrs`: pandas copies that for nothing, and Parquet keeps it.
"""

import json

import numpy as np
import pandas as pd

from tapereader.prices.intervals import is_intraday
from tapereader.prices.panel import Panel
from tapereader.prices.sessions import symbol_starts

PRECISION = 1e-3
"""Smaller changes of a factor, such as a vendor's rounding, wait until they add up to this."""


def value_factors(written: pd.DataFrame, adjusted: pd.DataFrame) -> str:
    """For each symbol, the times at which its factor changes, and its new values."""
    volume = (written["volume"] / adjusted["volume"]).to_numpy()
    factor = (written["close"] / adjusted["close"]).to_numpy() * volume
    known = (factor > 0) & (factor < np.inf)
    if np.allclose(factor[known], 1, 1e-9, 0):
        return ""
    rows = written.loc[known, ["symbol", "timestamp"]].assign(factor=factor[known])
    first = rows.groupby("symbol", observed=True)["factor"].transform("first")
    level = (np.log(rows["factor"] / first) / PRECISION).round()
    changes = rows[symbol_starts(rows) | (level.diff() != 0)]
    return json.dumps(
        {
            symbol: [own["timestamp"].astype(str).tolist(), own["factor"].tolist()]
            for symbol, own in changes.groupby("symbol", observed=True)
        }
    )


def value_traded(panel: Panel) -> np.ndarray:
    """(bars, assets): close times volume, as they were before adjustment."""
    value = panel.columns["close"] * panel.columns["volume"]
    changes = json.loads(panel.value_factors or "{}")
    intraday = bool(changes) and is_intraday(panel.instants)
    for asset, symbol in enumerate(panel.symbols):
        if symbol in changes:
            times, factors = changes[symbol]
            since = pd.DatetimeIndex(times)
            since = since if intraday else since.normalize()
            latest = since.searchsorted(panel.timestamps, side="right") - 1
            value[:, asset] *= np.take(factors, latest.clip(0))
    return value
