"""When bars begin and end, judged from their timestamps alone, in the prices' own time."""

import datetime as dt

import numpy as np
import pandas as pd

DAY = pd.Timedelta(days=1)
RECENT = 5000
"""Bars enough to show the present spacing and trading hours."""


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


def end_of_next_bar(times: pd.DatetimeIndex) -> dt.datetime:
    """When the bar after the last should be over. Holidays are not known."""
    step, last, recent = spacing(times), times[-1], times[-RECENT:]
    if step > DAY:
        return (last.normalize() + step + DAY).to_pydatetime()
    next_day = last.normalize() + DAY
    while next_day.day_of_week not in recent.day_of_week and next_day.day_of_week >= 5:
        next_day += DAY
    if step == DAY:
        return (next_day + DAY).to_pydatetime()
    hours = recent - recent.normalize()
    later_today = hours[hours > last - last.normalize()]
    stamp = last.normalize() + later_today.min() if len(later_today) else next_day + hours.min()
    return (stamp + step).to_pydatetime()
