"""Which longer bar each of a market's times belongs to, and whether the last of them is over.

A market's hours are read from its first bars, so that later ones never regroup earlier ones.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tapereader.prices import exchanges
from tapereader.prices.intervals import DAY, is_intraday

HOUR = pd.Timedelta(hours=1)
NONE = pd.Timedelta(0)
FIRST_WEEK, FOUR_WEEKS = 8 * DAY, 28 * DAY
SHORTEST_BREAK, SHORTEST_NIGHT, SHORTEST_WEEKEND = HOUR / 2, 3 * HOUR, 36 * HOUR
RECENT_SESSIONS = 5
MONDAY, SATURDAY = 0, 5


class Periods(NamedTuple):
    stamps: pd.DatetimeIndex
    """For each time, the timestamp of its longer bar."""
    finished: bool
    """Whether no further bar can join the last one."""


def intraday_periods(
    times: pd.DatetimeIndex, step: pd.Timedelta, length: pd.Timedelta | None
) -> Periods:
    """Bars of `length`, counted from each opening, or without one whole sessions.

    Counting from the first bar suits bars that are stamped by their start and by their end alike.
    """
    begins = _session_starts(times, step)
    since, dates = times - begins, _session_dates(begins)
    openings = pd.TimedeltaIndex([NONE])
    if length:
        usual = since[times < times[0] + FIRST_WEEK].unique().sort_values()
        openings = usual[~(usual.diff() - step < SHORTEST_BREAK)]
    part = (openings.searchsorted(since, side="right") - 1).clip(0)
    elapsed = since - openings[part]
    count = np.asarray(elapsed // (length or DAY))
    finished = (
        (elapsed[-1] + step) // (length or DAY) > count[-1]
        or since[-1] + step >= DAY
        or _is_closing_time(pd.Series(since, dates)[part == part[-1]])
    )
    return Periods(_last_of_each(times, dates.asi8, part, count) if length else dates, finished)


def calendar_periods(
    days: pd.DatetimeIndex, step: pd.Timedelta, name: str, codes: set[str | None]
) -> Periods:
    """Weeks or months of daily or longer bars, on the exchanges with these `codes`."""
    periods = _periods_of(days, name)
    rest = pd.date_range(days[-1].normalize() + max(step, DAY), periods[-1].end_time, unit="us")
    if step <= DAY:
        weekdays = [*range(SATURDAY)] if days[-1] - days[0] < FIRST_WEEK else []
        rest = rest[
            rest.day_of_week.isin([*weekdays, *days[days > days[-1] - FOUR_WEEKS].day_of_week])
        ]
    finished = rest.empty or all(_is_shut(code, rest) for code in codes)
    return Periods(_last_of_each(days, periods.asi8), finished)


def first_bars(times: pd.DatetimeIndex, name: str) -> np.ndarray:
    """Whether each time is the first of its session, week or month."""
    days = times
    if is_intraday(times):
        gaps = np.diff(times[times < times[0] + FIRST_WEEK])
        step = pd.Timedelta(gaps.min()) if len(gaps) else DAY
        days = _session_dates(_session_starts(times, step))
    return ~(days.normalize() if name == "daily" else _periods_of(days, name)).duplicated()


def _periods_of(days: pd.DatetimeIndex, name: str) -> pd.PeriodIndex:
    # Where nothing trades on Saturdays, a Sunday opens the week, as in Riyadh.
    has_saturdays = SATURDAY in days[days < days[0] + FOUR_WEEKS].day_of_week
    return days.to_period("M" if name == "monthly" else "W-SUN" if has_saturdays else "W-SAT")


def _last_of_each(times: pd.DatetimeIndex, *keys: np.ndarray) -> pd.DatetimeIndex:
    last = np.flatnonzero(np.append(np.diff(keys).any(axis=0), True))
    return times[last.repeat(np.diff(last, prepend=-1))]


def _is_shut(exchange: str | None, days: pd.DatetimeIndex) -> bool:
    if exchange is None:
        return False
    hours = exchanges.sessions(exchange, days)
    return bool((hours["known"] & hours["open"].isna()).all())


def _session_starts(times: pd.DatetimeIndex, step: pd.Timedelta) -> pd.DatetimeIndex:
    """A session begins in the middle of the night, or else as the week does, or at midnight."""
    early = times[times < times[0] + FIRST_WEEK]
    used = (early - early.normalize()).unique().sort_values()
    pauses = used.append(used[:1] + DAY).diff()[1:]
    start: pd.Timedelta | pd.TimedeltaIndex = NONE
    if pauses.max() - step >= SHORTEST_NIGHT:
        start = used[pauses.argmax()] + pauses.max() / 2
    elif (early.diff() >= SHORTEST_WEEKEND).any():
        start = _weeks_opening(times, step)
    return (times - start).normalize() + start


def _weeks_opening(times: pd.DatetimeIndex, step: pd.Timedelta) -> pd.TimedeltaIndex:
    """At each time, the time of day at which its week opened. Summer time moves that by an hour."""
    reopened = times[times.diff() >= SHORTEST_WEEKEND]
    first = reopened[0]
    if first - first.floor("h") > step:  # Its first bars are missing.
        first = first.floor("h")
    moved = ((reopened - first + DAY / 2) % DAY - DAY / 2).round("h")
    moved = pd.Series(moved.where(abs(moved) <= HOUR)).ffill().fillna(NONE)
    week = (reopened.searchsorted(times, side="right") - 1).clip(0)
    return pd.TimedeltaIndex(moved)[week] + (first - first.normalize())


def _session_dates(begins: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The date of each session's middle. Tuesday to Saturday is a week seen from the far east."""
    dates = (begins + DAY / 2).normalize()
    weekdays = dates[dates < dates[0] + FOUR_WEEKS].day_of_week
    is_late = SATURDAY in weekdays and MONDAY not in weekdays and weekdays.max() == SATURDAY
    return dates - DAY if is_late else dates


def _is_closing_time(since: pd.Series) -> bool:
    """Whether the last session has run as late as those before it. The index has their dates."""
    hours = since.groupby(level=0).agg(["min", "max"]).tail(RECENT_SESSIONS + 1)
    today, earlier = hours.iloc[-1], hours.iloc[:-1]
    moved = today["min"] - earlier["min"]
    closes = earlier["max"] + moved.where(moved.abs() == HOUR, NONE)  # By summer time, in UTC.
    return bool(today["max"] >= closes.max())
