"""The session that a daily bar belongs to, whatever moment of it the vendor stamps."""

import numpy as np
import pandas as pd

from tapereader.prices import exchanges

DAY, HOUR = np.timedelta64(1, "D"), np.timedelta64(1, "h")
LATE = 11 * HOUR
"""From this time of day, a stamp may be the opening of a session that is dated tomorrow."""
END_OF_DAY = np.timedelta64(23 * 60 + 30, "m")
CLOCK_CHANGE, EARLY_CLOSE = 2 * HOUR, 6 * HOUR
CLEAR_MAJORITY = 3
"""Dates move only if that leaves this many times fewer bars on closed days."""
MIDDLE_EAST = (2 * HOUR, 4 * HOUR)
"""The offsets from UTC of the exchanges whose sessions run from Sunday to Thursday."""
THEIR_FIRST_OPEN_UTC, THEIR_LAST_CLOSE = 5 * HOUR, np.timedelta64(15 * 60 + 30, "m")
HOLIDAY = 3 * DAY
"""A holiday can move the last session of a week or a month by this much."""
SHORTEST_WEEK, SHORTEST_MONTH = 5 * DAY, 25 * DAY


def session_dates(
    wall: np.ndarray, offsets: np.ndarray, exchange: str | None
) -> tuple[np.ndarray, bool]:
    """One asset's dates, and whether they might all be a day early with nothing to show it."""
    zoned = not np.isnat(offsets).any()
    if (wall == _date(wall)).all():
        return _date(wall), False
    offset = _commonest(offsets) if zoned else np.timedelta64("NaT", "us")
    instants = wall - offsets
    local = instants + offset if zoned else wall
    usual = _commonest(local - _date(local))
    # A change of the clocks or an early close can carry a stamp over midnight.
    drift, slack = local - _date(local) - usual, EARLY_CLOSE if usual else CLOCK_CHANGE
    dates = _date(local) + DAY * ((drift >= DAY - slack).astype(int) - (drift <= slack - DAY))

    if exchange:
        moves = [DAY, -DAY]
    elif not zoned:
        moves = [DAY if usual >= LATE else -DAY]
    else:
        at_home = MIDDLE_EAST[0] <= offset <= MIDDLE_EAST[1] and usual <= THEIR_LAST_CLOSE
        in_their_hours = THEIR_FIRST_OPEN_UTC <= usual - offset < LATE
        moves = [-DAY] if at_home or in_their_hours else [DAY, -DAY]
    moved = min((dates + move for move in moves), key=lambda each: _on_closed_days(each, exchange))
    strays, strays_if_moved = (_on_closed_days(each, exchange) for each in (dates, moved))
    if strays > CLEAR_MAJORITY * strays_if_moved:
        return moved, False
    if zoned and strays_if_moved <= CLEAR_MAJORITY * strays:
        # It trades every day, so weekends tell nothing. Coins' days begin at midnight UTC.
        if (instants == _date(instants)).all():
            return _date(instants), False
        every_day = len(np.unique(dates.astype("datetime64[D]").astype(int) % 7)) == 7
        return dates, bool(LATE <= usual < END_OF_DAY and every_day)
    return dates, False


def period_ends(dates: np.ndarray, assets: np.ndarray) -> np.ndarray:
    """Weekly or monthly bars that a holiday dates a little apart all get the latest date."""
    distinct = np.unique(pd.unique(dates))
    if len(distinct) < 2 or np.median(np.diff(distinct)) == DAY:
        return dates
    own = np.unique(dates[assets == np.bincount(assets).argmax()])
    if len(own) < 2 or (step := np.median(np.diff(own))) < SHORTEST_WEEK:
        return dates
    times = pd.DatetimeIndex(dates)
    # Vendors date a week by the Sunday before it or after it, so a Sunday joins no other day.
    week = times.to_period("W").asi8 * 2 + (times.day_of_week == 6)
    period = times.to_period("M").asi8 if step >= SHORTEST_MONTH else week
    ends = pd.Series(dates).groupby(period).transform("max").to_numpy()
    alone = ~pd.DataFrame({"period": period, "asset": assets}).duplicated(keep=False).to_numpy()
    return np.where(alone & (ends - dates <= HOLIDAY), ends, dates)


def dates_like(stamps: np.ndarray, leads: tuple[int, ...]) -> np.ndarray:
    """Date other stamps as some bars were, whose own lay `leads` seconds after their dates began.

    The last lead that fits a stamp counts. If none does, days begin with the earliest.
    """
    steps = np.array(leads, "timedelta64[s]")
    dates = _date(stamps - steps.min())
    for step in steps:
        dates = np.where(stamps - step == _date(stamps - step), _date(stamps - step), dates)
    return dates


def _on_closed_days(dates: np.ndarray, exchange: str | None) -> int:
    weekend = ~np.is_busday(dates.astype("datetime64[D]"))
    if exchange in (None, exchanges.ALWAYS_OPEN):
        return int(weekend.sum())
    order = np.argsort(dates)
    hours = exchanges.sessions(str(exchange), pd.DatetimeIndex(dates[order]))
    return int(np.where(hours["known"], hours["open"].isna(), weekend[order]).sum())


def _date(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[D]").astype("datetime64[us]")


def _commonest(values: np.ndarray) -> np.timedelta64:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()]
