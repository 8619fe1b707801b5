"""Calendar days from their spellings, with day-month order settled by the whole column."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from tapereader.errors import TapereaderError
from tapereader.prices.numbers import matches

# Formats of a spelling's numbers. A month that was named is marked with an m.
UNAMBIGUOUS = ("%Y %m %d", "%Y m%m %d", "%d m%m %Y")
ORDERS = {
    "day-first": ("%d %m %Y", "%d %m %y", "%d m%m %y"),
    "month-first": ("%m %d %Y", "%m %d %y", "%d m%m %y"),
    "year-first": ("%y %m %d", "%y m%m %d"),
}
LAST_SHORT_YEAR = 2049
"""Two-digit years run up to this one. In pandas they run to 2068."""
LEAP = 3
"""17/10/22 is read year first if, any other way, the rows leap this many times as far."""

_MONTHS = {
    name: number
    for number, names in enumerate(
        ("jan jän ene gen", "feb fév fev", "mar mär mrz", "apr avr abr", "may mai mag",
         "jun juin giu", "jul juil lug", "aug aoû ago", "sep set", "oct okt out ott", "nov",
         "dec dez déc dic"),
        start=1,
    )
    for name in names.split()
}  # fmt: skip
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def read_days(column: pd.Categorical, name: str, order: str | None) -> np.ndarray:
    """Each row's date, under the one order of day, month and year that fits the column."""
    codes, spellings = pd.factorize(column)
    numbers = np.array([*map(_numbers, spellings)], object)
    plain = _parsed(numbers, UNAMBIGUOUS, np.full(len(numbers), np.datetime64("NaT", "us")))
    if order:
        return _parsed(numbers, ORDERS[order], plain)[codes]
    day_first, month_first, year_first = (_parsed(numbers, own, plain) for own in ORDERS.values())

    best = max(day_first, month_first, year_first, key=_count)
    rivals = [days for days in (day_first, month_first) if _count(days) == _count(best)]
    if _count(year_first) == _count(best) and all(
        LEAP * _travel(year_first[codes]) < _travel(days[codes]) for days in rivals
    ):
        return year_first[codes]
    _require_one_order(day_first, month_first, list(spellings), name)
    return best[codes]


def _numbers(spelling: str) -> str:
    """`Tue, 5 Jan 2021` is `5 m1 2021`, a month alone is its first day, and prose is nothing."""
    words = re.findall(r"[^\W\d_]{3,}", spelling.lower())
    months = [month for word in words if (month := _MONTHS.get(word[:4]) or _MONTHS.get(word[:3]))]
    if len(words) > 1 + bool(months) or (words and not months and words[0][:3] not in _WEEKDAYS):
        return ""
    numbers = re.findall(r"[0-9]+", spelling)
    match [len(number) for number in numbers], bool(months):
        case [8], False:
            numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
        case ([4, 2], False) | ([4], True):
            numbers.append("1")
    return " ".join([*numbers[:1], *(f"m{month}" for month in months[-1:]), *numbers[1:]])


def _parsed(numbers: np.ndarray, formats: tuple[str, ...], known: np.ndarray) -> np.ndarray:
    """The `known` days, and for the others what the first format that fits gives."""
    days, text = known.copy(), pa.array(numbers, pa.string())
    for pattern in formats:
        # pandas is slow to fail, so it gets only the spellings that have the format's shape.
        shape = re.sub("%.", r"\\d\\d?", pattern.replace("%Y", r"\d{4}"))
        if (unread := np.isnat(days) & matches(text, f"^{shape}$")).any():
            read = pd.to_datetime(numbers[unread], format=pattern, errors="coerce", cache=False)
            if "%y" in pattern and (is_late := read.year > LAST_SHORT_YEAR).any():
                read = read.where(~is_late, read - pd.DateOffset(years=100))
            days[unread] = read
    return days


def _count(days: np.ndarray) -> int:
    return int((~np.isnat(days)).sum())


def _travel(days: np.ndarray) -> float:
    return float(np.abs(np.diff(days[~np.isnat(days)]).astype(float)).sum())


def _require_one_order(
    day_first: np.ndarray, month_first: np.ndarray, spellings: list[str], name: str
) -> None:
    by_day, by_month = ~np.isnat(day_first), ~np.isnat(month_first)
    only = by_day & ~by_month, by_month & ~by_day
    if all(own.any() for own in only):
        first, second = (spellings[own.argmax()].strip() for own in only)
        raise TapereaderError(
            f"{name} mixes day-first dates ('{first}') with month-first ones ('{second}'). "
            "Write them all one way."
        )
    if (by_day == by_month).all() and (differ := by_day & (day_first != month_first)).any():
        raise TapereaderError(
            f"{name}: the dates are ambiguous. '{spellings[differ.argmax()].strip()}' can be read "
            "day first or month first, and no other date settles it. Give the order, day-first or "
            "month-first, as --date-format or `date_format`."
        )
