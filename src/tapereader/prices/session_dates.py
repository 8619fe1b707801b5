"""The session that a daily bar belongs to, whatever moment of it the vendor stamps."""

import numpy as np
import pandas as pd

from tapereader.prices import exchanges

DAY, HOUR = np.timedelta64(1, "D"), np.timedelta64(1, "h")
LATE = 11 * HOUR
"""From this time of day, a stamp may be the opening of a session that is dated tomorrow."""
END_OF_DAY = np.timedelta64(23 * 60 + 30, "m")
CLOCK_CHANGE = 2 * HOUR
CLEAR_MAJORITY = 10
"""Dates move only if that leaves this many times fewer bars on closed days."""
SUNDAY_EXCHANGES = (2 * HOUR, 4 * HOUR)
"""The offsets from UTC of the Middle East, where sessions run from Sunday to Thursday."""
LATEST_SUNDAY_CLOSE = np.timedelta64(17 * 60 + 45, "m")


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
    # A change of the clocks can carry a stamp over midnight.
    drift = local - _date(local) - usual
    over = (drift >= DAY - CLOCK_CHANGE).astype(int) - (drift <= CLOCK_CHANGE - DAY)
    dates = _date(local) + over * DAY

    opens_on_sunday = SUNDAY_EXCHANGES[0] <= offset <= SUNDAY_EXCHANGES[1]
    if exchange is None and opens_on_sunday and usual <= LATEST_SUNDAY_CLOSE and usual >= LATE:
        return dates, False
    moved = dates + (DAY if usual >= LATE else -DAY)
    strays, strays_if_moved = (_on_closed_days(each, exchange) for each in (dates, moved))
    if strays > CLEAR_MAJORITY * strays_if_moved:
        return moved, False
    if zoned and strays_if_moved <= CLEAR_MAJORITY * strays:
        # It trades every day, so weekends tell nothing. Coins' days begin at midnight UTC.
        if (instants == _date(instants)).all():
            return _date(instants), False
        return dates, bool(LATE <= usual < END_OF_DAY and strays > 0)
    return dates, False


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
