"""Adjustment of all four prices for splits and dividends, exactly once.

A file may speak of one event in several columns, and its prices may or may not allow for it
already. Each account is checked against the fall that the prices show (see `falls`), which leaves
one fall to allow for at each bar. That rescales every earlier bar of the symbol by one factor, so
no earlier return changes.
"""

import numpy as np
import pandas as pd

from tapereader.params.sources import SourceParams
from tapereader.prices import factors, splits
from tapereader.prices.adjusted_range import match_range_to_close
from tapereader.prices.dividends import Payouts, listed_dividends
from tapereader.prices.falls import AGREEMENT, DECISIVE, EVENTS, Falls
from tapereader.prices.findings import Findings
from tapereader.prices.panel import PRICES

_EVIDENCE = {"adj_close", "adj_factor", "reference", *EVENTS}
_ARITHMETIC = 1e-13
"""A change this small comes from adding and subtracting logarithms."""


def adjust(bars: pd.DataFrame, settings: SourceParams, findings: Findings) -> pd.DataFrame:
    """Sorted bars, adjusted. `adjusted` comes out true for each whose source saw to splits."""
    bars = match_range_to_close(bars, findings)
    if not settings.splits and _EVIDENCE.isdisjoint(bars):
        return bars
    declared = splits.declared_splits(bars, settings, findings)
    bars = bars.assign(declared=declared != 0)
    bars, vendor = factors.stated_by_file(bars, settings.adjusted, findings)

    claims = splits.listed_splits(bars)
    applied, missed = _sort_splits(bars, claims, vendor)
    message = "earlier prices were adjusted for the split that the file records here."
    findings.flag("repaired", "adjusted", bars[missed != 0], message)

    shown = applied + missed
    falls = Falls(bars, shown)
    paid = Payouts(
        falls,
        listed=listed_dividends(falls, np.exp(shown)),
        allowed=vendor.steps - applied,
        splits=claims,
        as_traded=vendor.lacks_dividends,
        settled=vendor.settled,
        findings=findings,
    ).paid()

    if declared.any():
        declared = splits.borne_out(Falls(bars, shown + paid), declared, findings)
        message = "earlier prices were adjusted for the declared split."
        findings.flag("repaired", "adjusted", bars[declared != 0], message)
    shares = shown + declared
    if claims.any():
        # These stop the run. They are applied only so that later checks do not report them again.
        shares += splits.misdated(Falls(bars, shares + paid), claims, vendor.settled, findings)
    return _rescaled(bars, vendor, shares, shares + paid).drop(columns="declared")


def _sort_splits(
    bars: pd.DataFrame, claims: np.ndarray, vendor: factors.Stated
) -> tuple[np.ndarray, np.ndarray]:
    """The listed splits that the vendor's factor allows for, and those still to be applied."""
    if not claims.any():
        return claims, claims
    falls = Falls(bars)
    shown = splits.is_nearer(falls.at_open, claims)
    beyond_dividend = vendor.steps - np.nan_to_num(listed_dividends(falls))
    in_factor = splits.is_nearer(vendor.steps, claims) & (np.abs(beyond_dividend) > AGREEMENT)
    applied = in_factor & (shown | (np.abs(claims) < splits.CLEAR_SPLIT))
    # Prices that are said to be adjusted must show a split beyond doubt before it is applied.
    beyond_doubt = (Falls(bars, vendor.steps).odds(claims) > DECISIVE) & ~vendor.settled
    missed = ~applied & np.where(vendor.lacks_splits, shown, beyond_doubt)
    return np.where(applied, claims, 0), np.where(missed, claims, 0)


def _rescaled(
    bars: pd.DataFrame, vendor: factors.Stated, shares: np.ndarray, falls: np.ndarray
) -> pd.DataFrame:
    """Start from the vendor's adjusted close, so that a sound one comes out as it was written."""
    changes = falls - vendor.in_close
    correction = _later_product(bars, -np.where(np.abs(changes) > _ARITHMETIC, changes, 0))
    old = bars["close"].to_numpy()
    close, factor = vendor.close * correction, vendor.ratio * correction
    # A price that equalled the close still does, whatever the rounding.
    others = {name: np.where(bars[name] == old, close, bars[name] * factor) for name in PRICES[:3]}
    volume = bars["volume"] * _later_product(bars, shares)
    return bars.assign(**others, close=close, volume=bars.get("adj_volume", volume).fillna(volume))


def _later_product(bars: pd.DataFrame, logs: np.ndarray) -> np.ndarray | float:
    """At each bar, the product over its symbol's later bars of the values that have these logs."""
    if not logs.any():
        return 1.0
    symbol = bars["symbol"].array.codes
    following = np.where(symbol == np.roll(symbol, -1), np.roll(logs, -1), 0.0)
    following[-1] = 0
    return np.exp(pd.Series(following[::-1]).groupby(symbol[::-1]).cumsum().to_numpy()[::-1])
