"""Adjustment of all four prices for splits and dividends, exactly once.

An event rescales every earlier bar of its symbol by one factor, so no earlier return changes.
"""

import numpy as np
import pandas as pd

from tapereader.params.sources import SourceParams
from tapereader.prices.adjusted_range import match_range_to_close
from tapereader.prices.events import Events
from tapereader.prices.falls import ARITHMETIC, EVENTS
from tapereader.prices.findings import Findings
from tapereader.prices.hindsight import events_without_hindsight
from tapereader.prices.panel import PRICES
from tapereader.prices.splits import declared_splits

_ACCOUNTS = {"adj_close", "adj_factor", "reference", *EVENTS}


def adjust(bars: pd.DataFrame, settings: SourceParams, findings: Findings) -> pd.DataFrame:
    """Sorted bars, adjusted. `adjusted` comes out true for each whose source saw to splits."""
    bars = match_range_to_close(bars, findings)
    if not settings.splits and _ACCOUNTS.isdisjoint(bars):
        return bars
    declared = bars.assign(declared=declared_splits(bars, settings, findings))
    if settings.interval == "hourly":  # Yahoo lists their dividends, and allows for none.
        declared = declared.assign(lacks_dividends=True)
    return _rescaled(bars, events_without_hindsight(declared, settings.adjusted, findings))


def _rescaled(bars: pd.DataFrame, events: Events) -> pd.DataFrame:
    """Start from the vendor's adjusted close, so that a sound one comes out as it was written."""
    vendor = events.vendor
    changes = events.falls - vendor.in_close
    correction = _later_product(bars, -np.where(np.abs(changes) > ARITHMETIC, changes, 0))
    old = bars["close"].to_numpy()
    close, factor = vendor.close * correction, vendor.ratio * correction
    # A price that equalled the close still does, whatever the rounding.
    others = {name: np.where(bars[name] == old, close, bars[name] * factor) for name in PRICES[:3]}
    volume = bars["volume"] * _later_product(bars, events.splits)
    volume = bars.get("adj_volume", volume).fillna(volume)
    return bars.assign(**others, close=close, volume=volume, adjusted=vendor.adjusted)


def _later_product(bars: pd.DataFrame, logs: np.ndarray) -> np.ndarray | float:
    """At each bar, the product over its symbol's later bars of the values that have these logs."""
    if not logs.any():
        return 1.0
    symbol = bars["symbol"].array.codes
    following = np.where(symbol == np.roll(symbol, -1), np.roll(logs, -1), 0.0)
    following[-1] = 0
    return np.exp(pd.Series(following[::-1]).groupby(symbol[::-1]).cumsum().to_numpy()[::-1])
