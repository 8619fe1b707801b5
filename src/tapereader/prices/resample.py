"""Longer bars from checked and adjusted ones.

A longer bar takes the timestamp of the market's last bar in it, so it is known when that one is.
"""

import numpy as np
import pandas as pd

from tapereader.params.sources import SourceParams
from tapereader.prices.clock import seen_from
from tapereader.prices.findings import Findings, PricesRefused, Severity, moment
from tapereader.prices.intervals import DAY, SAMPLE_BARS, bar_length, is_intraday, named
from tapereader.prices.panel import Clock
from tapereader.prices.periods import Periods, calendar_periods, intraday_periods
from tapereader.prices.quotes import EXTRA
from tapereader.prices.sessions import previous_close, steps

CALENDAR = ("daily", "weekly", "monthly")


def resample(
    bars: pd.DataFrame, settings: SourceParams, clock: Clock, findings: Findings
) -> tuple[pd.DataFrame, Clock]:
    """`bars` are sorted by symbol and time. Those of the length asked for come back as they are."""
    asked = str(settings.resample)
    place, times = pd.factorize(_wall_times(bars, settings, clock), sort=True)
    intraday = is_intraday(times)
    gaps = steps(bars).dropna().to_numpy()[:SAMPLE_BARS]
    regular = bar_length(gaps)
    step = pd.Timedelta(regular or (gaps.min() if len(gaps) else DAY))
    step = step if intraday else max(step.round("D"), DAY)
    if fault := _misfit(asked, step, regular is not None):
        findings.note("fatal", "resample", f"`resample: {asked}` {fault}")
        raise PricesRefused(findings)
    if asked == named(step.to_timedelta64()) or (asked not in CALENDAR and step == _length(asked)):
        return bars, clock

    codes = set(map(clock.exchange_of, bars["symbol"].unique()))
    stamps, finished = _periods(times, step, asked, codes)
    stamps = stamps[place]
    if asked in CALENDAR and intraday:
        bars = bars.drop(columns="utc_offset", errors="ignore")
        clock = clock._replace(converted=False)
    if not finished:
        kept = stamps < stamps.max()
        message = f"the bars from {moment(times[place[~kept].min()])} on were left out, since "
        severity: Severity = "repaired" if kept.any() else "fatal"
        findings.note(severity, "resample", f"{message}their {asked} bar is not finished.")
        findings.raise_if_fatal()
        bars, stamps = bars[kept], stamps[kept]
    clock = clock._replace(resampled_from=step.total_seconds())
    return _joined(bars.assign(timestamp=stamps)), clock


def _length(asked: str) -> pd.Timedelta:
    days = {"daily": 1, "weekly": 7, "monthly": 31}
    return days[asked] * DAY if asked in days else pd.Timedelta(asked)


def _misfit(asked: str, step: pd.Timedelta, is_regular: bool) -> str | None:
    have = named(step.to_timedelta64())
    if _length(asked) < step:
        return f"is shorter than these {have} bars. Bars can only be made longer."
    if asked not in CALENDAR and is_regular and _length(asked) % step:
        return f"is not a whole number of these {have} bars."
    return None


def _wall_times(bars: pd.DataFrame, settings: SourceParams, clock: Clock) -> pd.DatetimeIndex:
    """Days are those of the user's zone, even where its summer time put the bars in UTC."""
    times = bars["timestamp"].to_numpy()
    if clock.converted and settings.timezone and settings.resample in CALENDAR:
        times = seen_from(settings.timezone, times, bars["utc_offset"].to_numpy())[0]
    return pd.DatetimeIndex(times)


def _periods(
    times: pd.DatetimeIndex, step: pd.Timedelta, asked: str, codes: set[str | None]
) -> Periods:
    if step >= DAY:
        return calendar_periods(times, step, asked, codes)
    within = intraday_periods(times, step, None if asked in CALENDAR else _length(asked))
    if asked not in ("weekly", "monthly"):
        return within
    day, days = pd.factorize(within.stamps, sort=True)
    longer = calendar_periods(days, DAY, asked, codes)
    return Periods(longer.stamps[day], within.finished and longer.finished)


def _joined(bars: pd.DataFrame) -> pd.DataFrame:
    """One bar for each symbol and timestamp. A column of the user's keeps its latest value."""
    keys = ["symbol", "timestamp"]
    # A suspended share's bar only repeats its last close, at which nobody could trade.
    idle = (bars["volume"] == 0) & (bars["high"] == bars["low"])
    if (idle := idle & np.isclose(bars["close"], previous_close(bars), 1e-9, 0)).any():
        idle &= bars.groupby(keys, observed=True)["volume"].transform("sum") > 0
        bars = bars.assign(**{name: bars[name].mask(idle) for name in ("open", "high", "low")})
    ways = {"open": "first", "high": "max", "low": "min", "close": "last"}
    ways |= {name: "last" for name in bars if name.startswith(EXTRA) or name == "utc_offset"}
    groups = bars.groupby(keys, observed=True)
    return groups.agg(ways).assign(volume=groups["volume"].sum(min_count=1)).reset_index()
