"""Checked quotes as the bars that callers get."""

import pandas as pd

from tapereader.params.sources import SourceParams
from tapereader.prices.panel import CLOCK, PRICES, Clock
from tapereader.prices.quotes import EXTRA

VALUES = (*PRICES, "volume")
SETTINGS = "tapereader"
"""The key in a frame's `attrs` of the source settings under which it reads back as it is."""


def as_bars(bars: pd.DataFrame, settings: SourceParams, clock: Clock) -> pd.DataFrame:
    """Intraday bars in a known zone end with `utc_offset`, in minutes, unless they are in UTC."""
    own = {name: name.removeprefix(EXTRA) for name in bars if name.startswith(EXTRA)}
    offsets = bars["utc_offset"] // pd.Timedelta(minutes=1) if "utc_offset" in bars else None
    in_utc = offsets is not None and not offsets.any()
    bars = bars[["timestamp", "symbol", *VALUES, *own]].rename(columns=own)
    if offsets is not None and not in_utc:
        bars = bars.assign(utc_offset=offsets)
    if not bars["timestamp"].is_monotonic_increasing:
        bars = bars.sort_values("timestamp", kind="stable")
    symbol = bars["symbol"].array
    bars = bars.assign(symbol=symbol.categories.array.take(symbol.codes)).reset_index(drop=True)
    stated = {"timezone": "UTC" if in_utc else settings.timezone, "exchange": settings.exchange}
    bars.attrs = {
        SETTINGS: {key: value for key, value in stated.items() if value},
        CLOCK: clock._asdict() | {"in_utc": in_utc},
    }
    return bars
