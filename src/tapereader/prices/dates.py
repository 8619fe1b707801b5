"""Dates and times in any common spelling."""

import datetime as dt
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tapereader.errors import TapereaderError
from tapereader.prices.date_numbers import NAT, from_numbers
from tapereader.prices.days import ORDERS, read_days
from tapereader.prices.numbers import as_text, distinct, matches
from tapereader.prices.times_of_day import times_after_dates
from tapereader.prices.zones import ZONE, one_zone, utc_offsets

EARLIEST, LATEST = np.datetime64("1700-01-01", "us"), np.datetime64("2262-01-01", "us")

_DATE_LIKE = re.compile(
    r"\d{1,4}[-/.年] ?\d{1,2}[-/.月] ?\d{1,4}(?![\d.,])|(19|20)\d\d[01]\d[0-3]\d|1\d{9}(000)*$"
    r"|\d{1,2}[-/. ]*[^\W\d]{3,9}[-/., ]*\d{2}|([^\W\d]{3,9}[.,]? ){1,2}\d{1,2}\w{0,2},? \w"
)
_ENDS_IN_ZONE = re.compile(
    rf"(?::\d\d|[ T]\d{{4,6}})[.\d]*\s*(?:[ap]m\b)?\s*({ZONE})$", re.IGNORECASE
)


class Times(NamedTuple):
    wall: np.ndarray
    """`datetime64[us]`, as written. NaT where a cell is no date."""
    offset: np.ndarray
    """`timedelta64[us]` ahead of UTC, so `wall - offset` is UTC. NaT where nothing says."""


def looks_like_date(cell: str) -> bool:
    return bool(_DATE_LIKE.match(cell))


def parse_dates(
    column: pd.Series, name: str, date_format: str | None = None, assets: pd.Series | None = None
) -> Times:
    """Read a column of dates, with or without times. `name` is the file's, for messages."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.end_time.dt.normalize()
    if column.dtype.kind == "M":
        stamps = pd.DatetimeIndex(column).as_unit("us")
        wall = stamps.tz_localize(None).to_numpy()
        utc = NAT if stamps.tz is None else stamps.tz_convert(None).to_numpy()
        return Times(_sane(wall), wall - utc)
    if date_format and date_format not in ORDERS:
        wall, zone = _by_pattern(column, date_format)
    else:
        wall, zone = _from_text(pc.utf8_trim(as_text(column), " \t\xa0\"'"), name, date_format)
    return Times(wall := _sane(wall), utc_offsets(wall, zone, assets))


def in_coarsest_unit(times: np.ndarray) -> np.ndarray:
    """The same times in days, seconds or microseconds, so that their ISO text has no idle zeros."""
    casts = (times.astype(f"datetime64[{unit}]") for unit in ("D", "s", "us"))
    return next(cast for cast in casts if (cast == times).all())


def _sane(wall: np.ndarray) -> np.ndarray:
    absurd = (wall < EARLIEST) | (wall > LATEST)
    return np.where(absurd, NAT, wall) if absurd.any() else wall


def _by_pattern(column: pd.Series, pattern: str) -> tuple[np.ndarray, pd.Categorical]:
    if not re.search("%[YyDFcx]", pattern):
        raise TapereaderError(
            f"The date format '{pattern}' is not day-first, month-first, or a pattern "
            "such as %d/%m/%Y."
        )
    codes, cells = distinct(pc.utf8_trim_whitespace(as_text(column)))

    def read(cell: str) -> tuple[np.datetime64, str]:
        zone = match[1] if (match := _ENDS_IN_ZONE.search(cell[:100])) else ""
        try:
            # Left to itself, %Z knows only UTC and this machine's zone.
            stamp = dt.datetime.strptime(cell, pattern.replace("%Z", zone or "%Z"))
        except ValueError, re.error:
            return NAT, ""
        return np.datetime64(stamp.replace(tzinfo=None), "us"), stamp.strftime("%z")[:5] or zone

    stamps = [read(cell) for cell in cells]
    wall = np.array([stamp for stamp, _ in stamps], NAT.dtype)
    return wall[codes], pd.Categorical([zone for _, zone in stamps])[codes]


def _from_text(text: pa.Array, name: str, order: str | None) -> tuple[np.ndarray, pd.Categorical]:
    with suppress(pa.ArrowInvalid):  # ISO, as most files have it
        pc.cast(text[:100], pa.timestamp("us"))  # A cast that fails is slow, so try a few first.
        return np.asarray(pc.cast(text, pa.timestamp("us"))), one_zone("", len(text))
    numeric = matches(text, r"^-?\d{1,19}(\.\d+)?$")
    since_midnight, zone, days = times_after_dates(pc.if_else(numeric, "", text))
    wall = read_days(days, name, order) + since_midnight
    if numeric.any():
        wall[numeric], is_unix = from_numbers(text.filter(numeric))
        zone = zone.set_categories(zone.categories.union(["UTC"])).copy()
        zone[numeric & is_unix] = "UTC"
    return wall, zone
