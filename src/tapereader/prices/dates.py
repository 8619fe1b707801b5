"""Dates and times in any common spelling."""

import datetime as dt
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tapereader.errors import TapereaderError
from tapereader.prices.days import ORDERS, read_days
from tapereader.prices.numbers import as_text, matches
from tapereader.prices.zones import ZONE, is_misspelt, offset_text

NAT = np.datetime64("NaT", "us")
EARLIEST, LATEST = np.datetime64("1700-01-01", "us"), np.datetime64("2262-01-01", "us")

_DATE_LIKE = re.compile(
    r"\d{1,4}[-/.年] ?\d{1,2}[-/.月] ?\d{1,4}(?![\d.,])|(19|20)\d\d[01]\d[0-3]\d|1\d{9}(000)*$"
    r"|\d{1,2}[-/. ]*[^\W\d]{3,9}[-/., ]*\d{2}|([^\W\d]{3,9}[.,]? ){1,2}\d{1,2}\w{0,2},? \w"
)
_HOUR = re.compile(r"(?:^|(?<=[\sT_,]))(\d{1,2})$")
_ZONE = rf"(?:\s*({ZONE})(?:\s*[(\[].*|\s+[A-Z]{{2,5}})?)?"
"""Python and browsers follow an offset with the zone's name, which adds nothing."""
_AFTER_HOUR = re.compile(
    rf"(\d\d?)(?::(\d\d?)(?:[.,](\d+))?)?\s*(?:([ap])\.?m\b\.?)?{_ZONE}", re.IGNORECASE
)
_COMPACT = re.compile(rf"([\d/.-]{{8,}})[ T_](\d\d)(\d\d)(\d\d)?{_ZONE}", re.IGNORECASE)
_ENDS_IN_ZONE = re.compile(
    rf"(?::\d\d|[ T]\d{{4,6}})[.\d]*\s*(?:[ap]m\b)?\s*({ZONE})$", re.IGNORECASE
)
_HOUR_US, _MINUTE_US = 3600e6, 60e6


class Written(NamedTuple):
    wall: np.ndarray
    """As the clock showed it. NaT where a cell is no date."""
    zone: pd.Categorical | None = None
    """The offset or zone that each cell gives, as text."""


def looks_like_date(cell: str) -> bool:
    return bool(_DATE_LIKE.match(cell))


def parse_dates(column: pd.Series, name: str, date_format: str | None = None) -> Written:
    """Read a column of dates, with or without times. `name` is the file's, for messages."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.end_time.dt.normalize()
    if column.dtype.kind == "M":
        times = _from_typed(column)
    elif date_format and date_format not in ORDERS:
        times = _by_pattern(column, date_format)
    else:
        times = _from_text(pc.utf8_trim(as_text(column), " \t\xa0\"'"), name, date_format)
    absurd = (times.wall < EARLIEST) | (times.wall > LATEST)
    return times._replace(wall=np.where(absurd, NAT, times.wall)) if absurd.any() else times


def parse_clock(column: pd.Series) -> np.ndarray:
    """Times of day, as 09:31, 9:31 PM, 0931 or 093100. NaT where a cell is none."""
    codes, cells = _distinct(pc.utf8_trim_whitespace(as_text(column)))
    digits = 6 if any(len(cell) > 4 and cell.isdecimal() for cell in cells) else 4
    clock = []
    for cell in cells:
        if cell.isdecimal():
            cell = ":".join(re.findall("..", cell.zfill(digits)[:6]))
        hour, _, rest = cell.partition(":")
        within, half, _ = _after_hour(rest)
        clock.append(_hours(np.array(float(hour) if _HOUR.match(hour) else np.nan), half) + within)
    return np.array(clock, float).astype("timedelta64[us]")[codes]


def clock_zones(column: pd.Series) -> pd.Categorical:
    """The zones that follow times of day."""
    codes, cells = _distinct(pc.utf8_trim_whitespace(as_text(column)))
    return _zones([_after_hour(cell.partition(":")[2])[2] for cell in cells], codes)


def in_coarsest_unit(times: np.ndarray) -> np.ndarray:
    """The same times in days, seconds or microseconds, so that their ISO text has no idle zeros."""
    casts = (times.astype(f"datetime64[{unit}]") for unit in ("D", "s", "us"))
    return next(cast for cast in casts if (cast == times).all())


def _from_typed(column: pd.Series) -> Written:
    stamps = pd.DatetimeIndex(column).as_unit("us")
    wall = stamps.tz_localize(None)
    if stamps.tz is None:
        return Written(wall.to_numpy())
    codes, offsets = pd.factorize(wall - stamps.tz_convert(None))
    zones = [offset_text(offset.total_seconds() / 60) for offset in offsets]
    return Written(wall.to_numpy(), _zones(zones, codes))


def _by_pattern(column: pd.Series, pattern: str) -> Written:
    if not re.search("%[YyDFcx]", pattern):
        raise TapereaderError(
            f"The date format '{pattern}' is not day-first, month-first, or a pattern "
            "such as %d/%m/%Y."
        )
    codes, cells = _distinct(pc.utf8_trim_whitespace(as_text(column)))

    def read(cell: str) -> tuple[np.datetime64, str]:
        zone = match[1] if (match := _ENDS_IN_ZONE.search(cell)) else ""
        try:
            # Left to itself, %Z knows only UTC and this machine's zone.
            stamp = dt.datetime.strptime(cell, pattern.replace("%Z", zone or "%Z"))
        except (ValueError, re.error):
            return NAT, ""
        return np.datetime64(stamp.replace(tzinfo=None), "us"), stamp.strftime("%z")[:5] or zone

    stamps = [read(cell) for cell in cells]
    wall = np.array([stamp for stamp, _ in stamps], NAT.dtype)
    return Written(wall[codes], _zones([zone for _, zone in stamps], codes))


def _from_text(text: pa.Array, name: str, order: str | None) -> Written:
    try:
        pc.cast(text[:100], pa.timestamp("us"))  # A cast that fails is slow, so try a few first.
        return Written(pc.cast(text, pa.timestamp("us")).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        pass
    numeric = matches(text, r"^-?\d{5}(\.\d+)?$|^-?\d{7,19}(\.\d+)?$")
    if not numeric.any():
        return Written(*_from_words(text, name, order))
    wall, zone = np.full(len(text), NAT), np.full(len(text), -1, np.int32)
    names = [""]
    if not numeric.all():
        wall[~numeric], zones = _from_words(text.filter(~numeric), name, order)
        zone[~numeric], names = zones.codes, [*zones.categories, ""]
    wall[numeric], is_unix = _from_numbers(pc.cast(text.filter(numeric), pa.float64()).to_numpy())
    if is_unix:
        zone[numeric], names[-1] = len(names) - 1, "UTC"
    return Written(wall, _zones(names, zone))


def _from_numbers(values: np.ndarray) -> tuple[np.ndarray, bool]:
    """20240131, with or without a time; a spreadsheet's day count; or, if true, Unix time."""
    size = np.abs(values)
    for digits, pattern in ((8, "%Y%m%d"), (12, "%Y%m%d%H%M"), (14, "%Y%m%d%H%M%S")):
        if 18 <= np.median(size) / 10 ** (digits - 2) < 22:
            text = np.minimum(size, 1e15).astype(np.int64).astype(str)
            stamps = pd.to_datetime(text, format=pattern, errors="coerce").as_unit("us").to_numpy()
            return np.where(np.char.str_len(text) == digits, stamps, NAT), False
    if size.max() < 1e5:
        seconds = np.round(values * 86400).astype("timedelta64[s]")
        return np.datetime64("1899-12-30", "us") + seconds, False
    if size.max() < 1e8:
        return np.full(len(values), NAT), False
    # Some vendors change unit partway through a file, but a small value may also be near 1970.
    unit = np.where(size < 9e8, size.max(), size)
    scale = np.select([unit < 1e11, unit < 1e14, unit < 1e17], [1e6, 1e3, 1], 1e-3)
    return np.round(values * scale).astype("datetime64[us]"), True


def _from_words(text: pa.Array, name: str, order: str | None) -> tuple[np.ndarray, pd.Categorical]:
    # Cut at the first colon: a million minutes have only thousands of distinct halves.
    halves = pc.split_pattern(text, ":", max_splits=1)
    starts, ends = np.asarray(halves.offsets[:-1]), np.asarray(halves.offsets[1:])
    has_clock = ends - starts > 1
    left, fronts = _distinct(halves.values.take(starts))
    right, backs = _distinct(pc.if_else(has_clock, halves.values.take(ends - 1), "00"))
    timed = np.zeros(len(fronts), bool)
    timed[left[has_clock]] = True

    day_texts, clock, front_zones = zip(*map(_day_and_clock, fronts, timed), strict=True)
    day, spellings = pd.factorize(np.array(day_texts, object))
    days = read_days(list(spellings), day[left], name, order)[day]
    *parts, back_zones = zip(*map(_after_hour, backs), strict=True)
    within, half = np.array(parts)[:, right]
    since_midnight = _hours(np.array(clock)[left], half) + within
    zones = _zones([*back_zones, *front_zones], np.where(has_clock, right, len(backs) + left))
    return days[left] + since_midnight.astype("timedelta64[us]"), zones


def _zones(names: list[str], codes: np.ndarray) -> pd.Categorical:
    """Each row's zone, from its position in `names`. An empty name, or -1, is none."""
    return pd.Categorical([name or None for name in names]).take(codes, allow_fill=True)


def _distinct(text: pa.Array) -> tuple[np.ndarray, list[str]]:
    coded = text.dictionary_encode()
    return np.asarray(coded.indices), [cell[:100] for cell in coded.dictionary.to_pylist()]


def _day_and_clock(front: str, timed: bool) -> tuple[str, float, str]:
    """Split what precedes the first colon into a day, a number of hours and any zone."""
    if timed:
        hour = _HOUR.search(front)
        return (front[: hour.start()], float(hour[1]), "") if hour else ("", np.nan, "")
    if match := _COMPACT.fullmatch(front):
        hours = int(match[2]) + int(match[3]) / 60 + int(match[4] or 0) / 3600
        return match[1], hours, match[5] or ""
    if match := re.fullmatch(r"(.+) (\d\d?)[- ]?([ap])m", front, re.IGNORECASE):
        return match[1], int(match[2]) % 12 + 12 * (match[3] in "pP"), ""
    return front, 0, ""


def _after_hour(text: str) -> tuple[float, float, str]:
    """Microseconds into the hour; 0 for AM, 12 for PM or NaN; and any zone."""
    match = _AFTER_HOUR.fullmatch(text)
    if not match or int(match[1]) > 59 or int(match[2] or 0) > 59 or is_misspelt(match[5] or ""):
        return np.nan, np.nan, ""
    minute, second, fraction, half, zone = match.groups(default="")
    within = int(minute) * _MINUTE_US + int(second or 0) * 1e6 + int(fraction.ljust(6, "0")[:6])
    return within, 12 * (half in "pP") if half else np.nan, zone


def _hours(hour: np.ndarray, half: np.ndarray | float) -> np.ndarray:
    on_the_day = np.where(np.isnan(half), hour, hour % 12 + half)
    return np.round(np.where(hour <= 24, on_the_day, np.nan) * _HOUR_US)
