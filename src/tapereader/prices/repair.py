"""Repairs to single rows, each one listed. None looks at another bar's prices."""

from typing import Any

import numpy as np
import pandas as pd

from tapereader.prices import remedies
from tapereader.prices.falls import EVENTS, SAME_PRICE
from tapereader.prices.findings import Findings, Severity
from tapereader.prices.panel import PRICES
from tapereader.prices.schema import follows_itself

HAIR = 0.005
"""Rounding, and a vendor's mixing of feeds, put prices this far outside their bar."""
FAR_OUTSIDE = 0.1
"""From here up, one of a bar's prices is plainly wrong."""
_OPTIONAL = (*PRICES[:3], "adj_close")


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
    return _with_events_of(quotes[empty], quotes[~dropped])


def _with_events_of(empty: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
    """A split or dividend on a row with no prices takes effect at the symbol's next bar."""
    keys = ["timestamp", "symbol"]
    for name in kept.columns.intersection(EVENTS):
        nothing = [0, 1] if name.endswith("split") else [0]
        events = empty[[*keys, name]].dropna()
        if (events := events[~events[name].isin(nothing)]).empty:
            continue
        bars = kept[keys].assign(at=np.arange(len(kept))).sort_values("timestamp")
        moved = pd.merge_asof(
            events.sort_values("timestamp"), bars, "timestamp", by="symbol", direction="forward"
        ).dropna()
        values = kept[name].to_numpy(copy=True)
        values[moved["at"].to_numpy(int)] = moved[name]
        kept = kept.assign(**{name: values})
    return kept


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


def zeros_as_missing(quotes: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """In sorted quotes, read 0 as vendors mean it: no such price, or no trading yet.

    A close of 0 after trading has begun could be a bankruptcy, so it stays, to be refused.
    """
    zero = quotes[quotes.columns.intersection([*_OPTIONAL, "close"])] == 0
    if not zero.any(axis=None):
        return quotes
    priced = (~zero["close"]).groupby(quotes["symbol"], observed=True)
    early = ~priced.cummax() & priced.transform("any")
    message = "a close of 0 before trading began was dropped."
    findings.flag("repaired", "not_yet_trading", quotes[early], message)
    missing = zero.drop(columns="close")
    findings.flag(
        "repaired",
        "zero_price",
        quotes[missing.any(axis=1) & ~zero["close"]].drop_duplicates("symbol"),
        "a price of 0 beside a close was read as missing, here and in any later bar.",
    )
    quotes = quotes.assign(**{name: quotes[name].mask(missing[name]) for name in missing})
    return quotes[~early].reset_index(drop=True)


def swap_inverted_range(quotes: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """The higher of the two is the high. If open or close is then far outside, that is found."""
    high, low = quotes["high"], quotes["low"]
    if not (inverted := (high < low) & (high > 0)).any():
        return quotes
    findings.flag(
        "repaired",
        "high_below_low",
        quotes[inverted],
        lambda row: f"high {row.high:g} is below low {row.low:g}, and the two were swapped.",
    )
    return quotes.assign(high=high.mask(inverted, low), low=low.mask(inverted, high))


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

    def outside(row: Any) -> str:
        return f"the open or close is {100 * row.excess:.3g}% outside the bar's range"

    def widened(row: Any) -> str:
        return f"{outside(row)}, which was widened."

    def wrong(row: Any) -> str:
        return (
            f"{outside(row)}, so one of the prices is wrong. Mend or delete the row, or have the "
            f"range widened with {remedies.accept(row)}."
        )

    findings.flag(
        "repaired", "outside_range", rows[(excess > SAME_PRICE) & (excess <= HAIR)], widened
    )
    findings.flag("warning", "outside_range", rows[(excess > HAIR) & ~far], widened)
    findings.flag(doubt, "outside_range", rows[far], wrong)
    return bars.assign(high=high, low=low)
