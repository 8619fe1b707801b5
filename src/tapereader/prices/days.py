"""Calendar days from their spellings, with day-month order settled by the whole column."""

import datetime as dt
import re

import numpy as np

from tapereader.errors import TapereaderError

CENTURY_PIVOT = 50
"""Two-digit years from this one on are in the 1900s."""
ORDERS = {"day-first": "dmy", "month-first": "mdy", "year-first": "ymd"}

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


def read_days(
    spellings: list[str], sequence: np.ndarray, name: str, order: str | None
) -> np.ndarray:
    """Each spelling's date, under the one order of day, month and year that fits the column."""
    parts = [_parts(spelling) for spelling in spellings]
    readings = {
        each: np.array([_date(*part, each) for part in parts], "datetime64[us]")
        for each in ([ORDERS[order]] if order else ORDERS.values())
    }
    read = {each: ~np.isnat(days) for each, days in readings.items()}

    def travel(each: str) -> float:
        days = readings[each][sequence]
        return float(np.abs(np.diff(days[~np.isnat(days)]).astype(float)).sum())

    # 17/10/22 also reads year first. The wrong reading makes consecutive rows leap by years.
    best = max(readings, key=lambda each: read[each].sum())
    if "ymd" in readings and read["ymd"].sum() == read[best].sum():
        others = [
            each for each in readings if each != "ymd" and read[each].sum() == read[best].sum()
        ]
        if all(3 * travel("ymd") < travel(each) for each in others):
            return readings["ymd"]
    if order:
        return readings[best]

    day_first, month_first = (
        read[each] & ~read[other] for each, other in (("dmy", "mdy"), ("mdy", "dmy"))
    )
    differ = read["dmy"] & read["mdy"] & (readings["dmy"] != readings["mdy"])
    mend = "Give the order, day-first or month-first, as --date-format or `date_format`."
    if day_first.any() and month_first.any():
        first, second = (spellings[only.argmax()].strip() for only in (day_first, month_first))
        raise TapereaderError(
            f"{name} mixes day-first dates ('{first}') with month-first ones ('{second}'). "
            "Write them all one way."
        )
    if differ.any() and not day_first.any() and not month_first.any():
        raise TapereaderError(
            f"{name}: the dates are ambiguous. '{spellings[differ.argmax()].strip()}' can be read "
            f"day first or month first, and no other date settles it. {mend}"
        )
    return readings[best]


def _parts(spelling: str) -> tuple[list[str], int | None]:
    """The numbers in a date, and its month if that is named."""
    words = re.findall(r"[^\W\d_]{3,}", spelling.lower())
    months = [month for word in words if (month := _MONTHS.get(word[:4]) or _MONTHS.get(word[:3]))]
    numbers = re.findall(r"[0-9]+", spelling)
    if len(numbers) == 1 and len(numbers[0]) == 8:
        numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
    is_prose = len(words) > 1 + bool(months) or (
        words and not months and words[0][:3] not in _WEEKDAYS
    )
    return [] if is_prose else numbers, months[-1] if months else None


def _date(numbers: list[str], month: int | None, order: str) -> dt.date | None:
    if month and len(numbers) == 2:
        first, last = numbers
        year_first = len(first) == 4 or (order == "ymd" and len(last) < 4)
        numbers, order = [first, str(month), last], "ymd" if year_first else "dmy"
    elif month and len(numbers) == 1 and len(numbers[0]) == 4:
        numbers = [numbers[0], str(month), "1"]
    elif not month and [len(number) for number in numbers] == [4, 2]:
        numbers = [*numbers, "1"]
    elif month or len(numbers) != 3:
        return None
    named = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
    year = int(named["y"])
    if len(named["y"]) == 2:
        year += 1900 if year >= CENTURY_PIVOT else 2000
    try:
        return dt.date(year, int(named["m"]), int(named["d"])) if year > 1000 else None
    except (ValueError, OverflowError):
        return None
