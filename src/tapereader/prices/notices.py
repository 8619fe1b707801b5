"""What a user should know about sound prices: gaps, frozen closes, listings and limits."""

import numpy as np
import pandas as pd

from tapereader.prices.findings import Findings, moment
from tapereader.prices.panel import Clock, Panel
from tapereader.prices.sessions import INTRADAY, day_starts, previous_close, steps, symbol_starts

LONG_WEEKEND = pd.Timedelta(days=5)
GAP_STEPS, PAUSE_STEPS = 1.6, 5
"""A gap lasts over this many usual steps between bars, and a pause within a day over that many."""
DAILY_PAUSE = 1 / 4
"""A pause at the same time on this share of days is a lunch break."""
SAMPLE_STEPS = 50_000
FROZEN_BARS = 10
HOLIDAY_BARS = 3
LIMIT_ROUNDING = 0.005
MANY, EXAMPLES = 10, 3
"""More gaps or listings than this are summed up in one line, with so many examples."""


def give_notices(
    bars: pd.DataFrame, clock: Clock, findings: Findings, price_limit: float | None
) -> None:
    """Look over bars sorted by symbol and time. Nothing is changed."""
    first = symbol_starts(bars)
    _gaps(bars, findings)
    _frozen(bars, first, findings)
    if first.sum() > 1:
        _histories(bars, first, clock, findings)
    if price_limit:
        _limit_breaches(bars, price_limit, findings)


def _gaps(bars: pd.DataFrame, findings: Findings) -> None:
    step = steps(bars)
    if pd.isna(usual := step.iloc[:: 1 + len(step) // SAMPLE_STEPS].median()):
        return
    is_gap = (step > max(LONG_WEEKEND, GAP_STEPS * usual)).to_numpy(copy=True)
    if usual < INTRADAY and (is_pause := (step > PAUSE_STEPS * usual).to_numpy()).any():
        starts = day_starts(bars)
        paused = np.flatnonzero(is_pause & ~starts)
        resumed = bars["timestamp"].iloc[paused]
        clock = resumed - resumed.dt.normalize()
        per_symbol = starts.sum() / step.isna().sum()
        is_gap[paused] = clock.groupby(clock).transform("size") < max(2, DAILY_PAUSE * per_symbol)
    gaps = bars.assign(step=step)[is_gap].sort_values("step", ascending=False, kind="stable")
    if len(gaps) > MANY:
        longest = gaps.iloc[0]
        message = (
            f"{len(gaps):,} long gaps between an asset's bars, from holidays or missing prices. "
            f"The longest is {longest.symbol}'s, from {moment(longest.timestamp - longest.step)} "
            f"to {moment(longest.timestamp)}."
        )
        findings.note("warning", "gap", message)
        gaps = gaps[1 : EXAMPLES + 1]
    findings.flag(
        "warning",
        "gap",
        gaps,
        lambda row: f"a gap: there are no bars since {moment(row.timestamp - row.step)}.",
    )


def _frozen(bars: pd.DataFrame, first: np.ndarray, findings: Findings) -> None:
    close = bars["close"].to_numpy()
    changed = first | np.r_[True, close[1:] != close[:-1]]
    if len(bars) - changed.sum() < FROZEN_BARS - 1:
        return
    starts = np.flatnonzero(changed)
    lengths = np.diff(starts, append=len(bars))
    long = lengths >= FROZEN_BARS
    findings.flag(
        "warning",
        "frozen",
        bars.take(starts[long])
        .assign(bars=lengths[long])
        .sort_values("bars", ascending=False, kind="stable"),
        lambda row: f"the close is frozen at {row.close:g} for {row.bars:,} bars.",
    )


def _histories(bars: pd.DataFrame, first: np.ndarray, clock: Clock, findings: Findings) -> None:
    """Listings, halts and delistings. An exchange that is only closed is no news."""
    times = bars["timestamp"] - bars["utc_offset"] if "utc_offset" in bars else bars["timestamp"]
    place, calendar = pd.factorize(times, sort=True)
    asset, symbols = first.cumsum() - 1, tuple(bars["symbol"][first])
    if len(bars) == len(calendar) * len(symbols):
        return
    close = np.full((len(calendar), len(symbols)), np.nan)
    close[place, asset] = 1
    columns = {"close": close, "volume": close}
    panel = Panel(calendar, symbols, columns, calendar if "utc_offset" in bars else None, clock)

    late = bars[first & (place > 0)]
    if len(late) > MANY:
        last = late.loc[late["timestamp"].idxmax()]
        message = (
            f"{len(late):,} of {len(symbols):,} assets list late, and cannot be held before their "
            f"prices start. The last is {last.symbol}, on {moment(last.timestamp)}."
        )
        findings.note("warning", "late_listing", message)
        late = late[:0]
    message = "a late listing: its prices start here, and it cannot be held before."
    findings.flag("warning", "late_listing", late, message)
    ended = bars[np.roll(first, -1) & panel.delisted[asset]]
    message = "a delisting or an old file: its prices end here, and it is sold at this close."
    findings.flag("warning", "delisting", ended, message)
    halted = (~panel.quoted & ~panel.closed).cumsum(axis=0, dtype=np.int32)[place, asset]
    missed = np.where(first, 0, np.diff(halted, prepend=0))
    halts = bars.assign(missed=missed)[missed > 0]
    if (short := halts["missed"] <= HOLIDAY_BARS).sum() > MANY:
        message = (
            f"{short.sum():,} times, an asset lacks {HOLIDAY_BARS} or fewer bars that others have, "
            "from its own holidays or missing prices. It is not traded on them."
        )
        findings.note("warning", "short_halts", message)
        halts = halts[~short]
    findings.flag(
        "warning",
        "halt",
        halts.sort_values("missed", ascending=False, kind="stable"),
        lambda row: (
            f"a gap: it lacks the {row.missed:,} bar(s) before this one that other assets "
            "have, and is not traded on them."
        ),
    )


def _limit_breaches(bars: pd.DataFrame, limit: float, findings: Findings) -> None:
    starts = day_starts(bars)
    day = starts.cumsum() - 1
    reference = previous_close(bars)[starts][day]
    move = bars["close"].to_numpy() / reference - 1
    breached = np.flatnonzero(np.abs(move) > limit + LIMIT_ROUNDING)
    once_a_day = breached[np.unique(day[breached], return_index=True)[1]]
    findings.flag(
        "warning",
        "price_limit",
        bars.assign(move=move).take(once_a_day),
        lambda row: f"a move of {row.move:+.1%} in a day breaches the price limit of {limit:.0%}.",
    )
