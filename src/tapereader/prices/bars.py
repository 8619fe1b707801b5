"""Checked quotes as the bars that callers get."""

import pandas as pd

from tapereader.params.sources import SourceParams
from tapereader.prices.panel import PRICES
from tapereader.prices.quotes import EXTRA

VALUES = (*PRICES, "volume")
SETTINGS = "tapereader"
"""The key in a frame's `attrs` of the source settings under which it reads back as it is."""


def as_bars(bars: pd.DataFrame, settings: SourceParams) -> pd.DataFrame:
    own = {name: name.removeprefix(EXTRA) for name in bars if name.startswith(EXTRA)}
    bars = bars[["timestamp", "symbol", *VALUES, *own]].rename(columns=own)
    if not bars["timestamp"].is_monotonic_increasing:
        bars = bars.sort_values("timestamp", kind="stable")
    symbol = bars["symbol"].array
    return bars.assign(symbol=symbol.categories.array.take(symbol.codes)).reset_index(drop=True)
