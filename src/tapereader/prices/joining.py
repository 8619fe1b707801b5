"""The times of a user's table, set against a market's bars."""

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.prices.clock import seen_from
from tapereader.prices.exchanges import sessions, zone_of
from tapereader.prices.intervals import bar_length, is_intraday
from tapereader.prices.panel import Panel
from tapereader.prices.session_dates import DAY, HOLIDAY, SHORTEST_MONTH, SHORTEST_WEEK, dates_like
from tapereader.prices.times import Times
from tapereader.prices.zones import offsets_in

_GIVE_ZONE = "such as --timezone UTC or --timezone America/New_York (`timezone` in Python)."
_LAST_ZONE = np.timedelta64(12, "h")
"""This long after midnight in UTC, the day is over everywhere."""


def on_clock_of(panel: Panel, timezone: str | None, times: Times) -> np.ndarray:
    """These times as the panel's `instants` have them. `timezone` is for any that lack one."""
    wall, offsets = times
    if panel.utc is None and not is_intraday(panel.instants):
        return _session_dates(panel, timezone, times)
    if timezone:
        offsets = np.where(np.isnat(offsets), offsets_in(timezone, wall, None), offsets)
    silent = np.isnat(offsets)
    if panel.utc is None:
        if not silent.all():
            raise TapereaderError(
                f"its times have a time zone and the prices' have none. Give theirs, {_GIVE_ZONE}"
            )
        return wall
    if silent.any() and panel.clock.converted:
        raise TapereaderError(
            "its times have no time zone, and the prices' have several offsets. Give its "
            f"zone, {_GIVE_ZONE}"
        )
    nearest = panel.timestamps.searchsorted(wall).clip(max=len(panel) - 1)
    return wall - np.where(silent, (panel.timestamps - panel.utc).to_numpy()[nearest], offsets)


def _session_dates(panel: Panel, timezone: str | None, times: Times) -> np.ndarray:
    """Daily bars are stamped at midnight, the open or the close. The date says which is meant."""
    (wall, offsets), clock = times, panel.clock
    as_written, instants = dates_like(wall, clock.wall_leads), wall - offsets
    if np.isnat(offsets).all():
        return as_written
    zones = {timezone} if timezone else {zone_of(code) for code in panel.exchanges if code}
    dates = as_written
    if clock.utc_leads:
        dates = dates_like(instants, clock.utc_leads)
    elif len(zones) == 1:
        dates = dates_like(seen_from(zones.pop(), wall, offsets)[0], clock.wall_leads)
    # Midnights may be mere dates with a zone attached. The later reading cannot leak.
    for midnights in (wall,) if clock.utc_leads else (wall, instants):
        if (midnights == midnights.astype("datetime64[D]")).all():
            dates = np.maximum(dates, midnights)
    return np.where(np.isnat(offsets), as_written, dates)


def known_from(
    panel: Panel, timezone: str | None, times: Times, are_bars: bool = False
) -> np.ndarray:
    """For each of these times, the earliest of the panel's `instants` that may see its value.

    With `are_bars`, the values are closes, whose stamps may be those of their bars' openings.
    """
    wall, offsets = times
    length, ours = (
        bar_length(np.diff(own)) for own in (np.unique(wall), panel.instants.to_numpy())
    )
    if seconds := panel.clock.resampled_from:
        ours = pd.Timedelta(seconds=seconds).to_timedelta64()
    # Weeks or months are dated alike if the market's bars are of the same length.
    is_alike = length is None or ours is None or ours / 2 < length < 2 * ours
    if are_bars and not is_alike and length is not None and length > SHORTEST_WEEK:
        wall = np.maximum(wall, _period_end(wall, length))
    if panel.utc is None and not is_intraday(panel.instants):
        return _session_that_knows(panel, timezone, Times(wall, offsets), are_bars)
    # A value with only a date may have come at any time of that day.
    is_date = (wall == _date(wall)) & (length is None or length >= DAY)
    known = np.where(is_date, wall + DAY, wall)
    if are_bars and length is not None and ours is not None:
        known = np.maximum(known, wall + min(length, DAY) - ours)
    if is_date.all() and panel.clock.converted and np.isnat(offsets).all() and not timezone:
        return known + _LAST_ZONE
    return on_clock_of(panel, timezone, Times(known, offsets))


def _session_that_knows(
    panel: Panel, timezone: str | None, times: Times, are_bars: bool
) -> np.ndarray:
    """A date is its own session's. A time of day is too, if it is known to precede the close."""
    wall, offsets = times
    dates = _session_dates(panel, timezone, times)
    leads = np.array(panel.clock.wall_leads, "timedelta64[s]")
    timed = (wall != _date(wall)) & ~np.isin(wall - dates, leads)
    if not timed.any():
        return dates
    if are_bars and not is_intraday(pd.DatetimeIndex(np.unique(wall))):
        return np.maximum(dates, _date(wall))
    codes = {code or "" for code in panel.exchanges}
    zones = {timezone} if timezone else {code and zone_of(code) for code in codes}
    if len(zones) == 1 and (zone := zones.pop()):
        offsets = np.where(np.isnat(offsets), offsets_in(zone, wall, None), offsets)
    instants = np.where(np.isnat(offsets), wall, wall - offsets)
    known = np.maximum(_date(wall), _date(instants)) + DAY
    if "" not in codes and not np.isnat(offsets).any():
        days = pd.date_range(_date(wall.min()) - DAY, _date(wall.max()) + 2 * DAY)
        closes = pd.concat([sessions(code, days)["close"] for code in codes], axis=1).min(axis=1)
        closes = closes.fillna(days.to_series())  # Shut, or beyond the calendar.
        known = days.to_numpy()[closes.cummax().searchsorted(instants)]
    return np.where(timed, known, dates)


def _period_end(wall: np.ndarray, length: np.timedelta64) -> np.ndarray:
    """Vendors date a week's bar by its Monday or its Sunday, and a month's by its first day."""
    if length >= SHORTEST_MONTH:
        months = wall.astype("datetime64[M]")
        ahead = np.where(wall - months <= HOLIDAY, round(length / (30 * DAY)), 1)
        return (months + ahead.astype("timedelta64[M]")).astype(wall.dtype) - DAY
    weekday = pd.DatetimeIndex(wall).day_of_week.to_numpy()
    return _date(wall) + DAY * np.select([weekday == 6, weekday < 4], [5, 4 - weekday], 0)


def _date(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[D]").astype(times.dtype)
