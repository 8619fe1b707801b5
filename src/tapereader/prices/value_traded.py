"""The money that changed hands in each bar and the latest quotes, which adjustment would hide.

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


def quote_factors(written: pd.DataFrame, adjusted: pd.DataFrame) -> str:
    """A vendor may have adjusted even the last close, for dividends paid after the file ends."""
    last = np.roll(symbol_starts(written), -1)
    ratios = written["close"].to_numpy()[last] / adjusted["close"].to_numpy()[last]
    pairs = zip(written["symbol"][last], ratios.tolist(), strict=True)
    return json.dumps({symbol: ratio for symbol, ratio in pairs if ratio != 1})


def last_quotes(panel: Panel) -> dict[str, float]:
    """Each asset's latest close as it was quoted, which is what a share costs."""
    factors = json.loads(panel.quote_factors or "{}")
    closes = zip(panel.symbols, panel.marks[-1].tolist(), strict=True)
    return {symbol: float(f"{close * factors.get(symbol, 1):.14g}") for symbol, close in closes}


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
