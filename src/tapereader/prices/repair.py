"""Repairs that cannot change a result, each one listed. None looks at another bar's prices."""

import numpy as np
import pandas as pd

from tapereader.prices.findings import Findings, Severity
from tapereader.prices.panel import PRICES
from tapereader.prices.schema import HAIR, follows_itself

FAR_OUTSIDE = 0.1


def drop_unusable(quotes: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Leave out rows that are no bar. Those that seem meant as one are fatal."""
    unread = quotes["unread"].notna() if "unread" in quotes else pd.Series(False, quotes.index)
    undated = quotes["timestamp"].isna() & ~unread
    empty = (quotes["close"].isna() | quotes["symbol"].isna()) & ~unread & ~undated
    if not (dropped := unread | undated | empty).any():
        return quotes
    findings.flag(
        "fatal", "unreadable", quotes[unread], lambda row: f"{row.unread}. Mend or delete the row."
    )
    findings.flag("repaired", "not_a_bar", quotes[undated], "a line with no date was skipped.")
    findings.flag("repaired", "empty_row", quotes[empty], "a row with no close was dropped.")
    return quotes[~dropped]


def put_in_order(quotes: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """By symbol, then time, without identical duplicates."""
    if (np.diff(quotes["symbol"].array.codes) < 0).any():
        quotes = quotes.take(np.argsort(quotes["symbol"].array.codes, kind="stable"))
    symbol, when = quotes["symbol"].array.codes, quotes["timestamp"].to_numpy()
    backward = np.flatnonzero((symbol[1:] == symbol[:-1]) & (when[1:] < when[:-1])) + 1
    if len(backward):
        first = backward[np.unique(symbol[backward], return_index=True)[1]]
        message = "rows were not in order of time, and were sorted oldest first."
        findings.flag("repaired", "order", quotes.take(first), message)
        quotes = quotes.take(np.lexsort((when, symbol)))

    repeated = follows_itself(quotes)
    if repeated.any():
        involved = repeated | np.roll(repeated, -1)
        identical = np.zeros(len(quotes), bool)
        identical[involved] = quotes[involved].drop(columns=["file", "row"]).duplicated()
        message = "an identical duplicate was dropped."
        findings.flag("repaired", "duplicate", quotes[identical], message)
        quotes = quotes[~identical]
    return quotes.reset_index(drop=True)


def fill_from_close(bars: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """The close stands in for a price that a bar lacks, and an impossible volume is unknown."""
    lacking = bars[list(PRICES[:3])].isna()
    if lacking.all(axis=None):
        bars = bars.assign(**dict.fromkeys(PRICES[:3], bars["close"]))
    elif lacking.any(axis=None):
        usually_given = (~lacking).groupby(bars["symbol"], observed=True).transform("any")
        holes = bars[(lacking & usually_given).any(axis=1)]
        findings.flag("repaired", "missing_price", holes, "the close stands in for an empty price.")
        open_ = bars["open"].fillna(bars["close"])
        bars = bars.assign(
            open=open_,
            high=bars["high"].fillna(np.maximum(open_, bars["close"])),
            low=bars["low"].fillna(np.minimum(open_, bars["close"])),
        )
    if (negative := bars["volume"] < 0).any():
        findings.flag("warning", "volume", bars[negative], "a negative volume was left out.")
        bars = bars.assign(volume=bars["volume"].mask(negative))
    return bars


def widen_range(bars: pd.DataFrame, findings: Findings, doubt: Severity) -> pd.DataFrame:
    """Stretch high and low over open and close. Far outside, one of the four is wrong."""
    prices = [bars[name].to_numpy() for name in PRICES]
    if all(((price <= prices[1]) & (price >= prices[2])).all() for price in (prices[0], prices[3])):
        return bars
    high, low = np.maximum.reduce(prices), np.minimum.reduce(prices)
    excess = np.maximum(high / prices[1], prices[2] / low) - 1
    rows = bars.assign(excess=excess)
    far = (excess > FAR_OUTSIDE) & ~bars["accepted"]

    def flag(severity: Severity, chosen: np.ndarray, outcome: str) -> None:
        outside = "the open or close is {:.3g}% outside the bar's range, {}".format
        findings.flag(
            severity, "outside_range", rows[chosen], lambda row: outside(100 * row.excess, outcome)
        )

    flag("repaired", (excess > 1e-9) & (excess <= HAIR), "which was widened.")
    flag("warning", (excess > HAIR) & ~far, "which was widened.")
    flag(doubt, far, "so one of the prices is wrong. Mend or delete the row.")
    return bars.assign(high=high, low=low)
