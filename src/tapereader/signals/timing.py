"""When bars begin and end: by the exchange's calendar, or else judged from their timestamps."""

import datetime as dt

import numpy as np
import pandas as pd

from tapereader.prices import exchanges
from tapereader.prices.intervals import DAY
from tapereader.prices.panel import Panel

RECENT = 5000
"""Bars enough to show the present spacing and trading hours."""
RECENT_DAYS = 260
"""Daily bars enough to show an exchange's holidays."""
LONGEST_CLOSURE_DAYS = 30


def spacing(times: pd.DatetimeIndex) -> pd.Timedelta:
    step = pd.Timedelta(np.median(np.diff(times[-RECENT:])))
    return step.round("D") if step > DAY * 0.9 else step


def beginnings(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The earliest that each bar can have begun: vendors date one by its start or by its end."""
    step = spacing(times)
    if step < DAY:
        return times - step
    days = times.normalize()
    return days if step == DAY else (days[:-1] + DAY).insert(0, days[0])


def calendars(panel: Panel) -> list[str]:
    """The exchanges that are known, and for other daily bars one whose holidays they keep."""
    found = {code for code in panel.exchanges if code}
    if None in panel.exchanges and spacing(panel.instants) == DAY:
        traded = panel.quoted[:, [code is None for code in panel.exchanges]].any(axis=1)
        days = panel.timestamps[traded][-RECENT_DAYS:].normalize()
        found |= {exchanges.matching_exchange(days) or ""}
    return sorted(found - {""})


def openings(days: pd.DatetimeIndex, codes: list[str]) -> pd.DatetimeIndex:
    """When each day began, in UTC, on the first of these exchanges to open. NaT if none did."""
    opens = [exchanges.sessions(code, days)["open"] for code in codes]
    return pd.DatetimeIndex(pd.concat(opens, axis=1).min(axis=1))


def end_of_next_bar(panel: Panel, codes: list[str]) -> dt.datetime:
    """When the bar after the last should be over, with a time zone if the prices' is known."""
    times = panel.timestamps
    step, last, recent = spacing(panel.instants), times[-1], times[-RECENT:]
    if step > DAY:
        return (last.normalize() + step + DAY).to_pydatetime()
    coming = pd.date_range(last.normalize() + DAY, periods=LONGEST_CLOSURE_DAYS)
    closes = [
        (hours["close"].min(), hours["close"].idxmin(), code)
        for code in codes
        if (hours := exchanges.sessions(code, coming))["close"].notna().any()
    ]
    if closes:
        close, next_day, code = min(closes)
        if step == DAY:
            return close.tz_localize("UTC").tz_convert(exchanges.zone_of(code)).to_pydatetime()
    else:
        next_day = coming[(coming.day_of_week < 5) | coming.day_of_week.isin(recent.day_of_week)][0]
        if step == DAY:
            return (next_day + DAY).to_pydatetime()
    hours = recent - recent.normalize()
    later_today = hours[hours > last - last.normalize()]
    stamp = last.normalize() + later_today.min() if len(later_today) else next_day + hours.min()
    zone = None if panel.utc is None else dt.timezone(last - panel.utc[-1])
    return (stamp + step).tz_localize(zone).to_pydatetime()
