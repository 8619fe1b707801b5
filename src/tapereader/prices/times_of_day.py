"""Times of day with their zones, after a date or in a column of their own.

pandas reads no zone's abbreviation, and no column whose offset changes.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tapereader.prices.numbers import as_text, distinct
from tapereader.prices.zones import ZONE, is_misspelt

_HOUR = re.compile(r"(|.{0,99}[\sT_,])([01]?\d|2[0-4])", re.DOTALL)
_AFTER_HOUR = re.compile(
    r"([0-5]?\d)(?::([0-5]?\d)?(?:[.,](\d+))?)?\s*(?:([ap])\.?m\b\.?)?"
    # Python and browsers follow an offset with the zone's name, which adds nothing.
    rf"(?:\s*({ZONE})(?:\s*[(\[].*|\s+[A-Z]{{2,5}})?)?",
    re.IGNORECASE,
)
_WITH_COLONS = {
    r"^([\d/.-]{8,})[ Tt_](\d\d)(\d\d)(\d\d)?(\D|$)": r"\1 \2:\3:\4\5",  # 20240131 0931
    r"(?i) (\d\d?)[- ]?([ap]m)$": r" \1:00\2",  # 2024-01-31 9-AM
    r"^[^:]*$": r"\0 0:00",
}


class TimesOfDay(NamedTuple):
    since_midnight: np.ndarray
    """NaT where a cell has no time that can be read."""
    zone: pd.Categorical
    days: pd.Categorical
    """The text before the time."""


def parse_clock(column: pd.Series) -> TimesOfDay:
    """Times alone, as 09:31, 9:31 PM, 0931 or 093100."""
    codes, cells = distinct(pc.utf8_trim_whitespace(as_text(column)))
    digits = 6 if any(len(cell) > 4 and cell.isdecimal() for cell in cells) else 4
    cells = [":".join(re.findall("..", c.zfill(digits)[:6])) if c.isdecimal() else c for c in cells]
    times = _read(pa.array([cell if ":" in cell else ":" for cell in cells], pa.string()))
    times.since_midnight[times.days != ""] = np.timedelta64("NaT", "us")
    return TimesOfDay(*(each[codes] for each in times))


def times_after_dates(text: pa.Array) -> TimesOfDay:
    """A date with no time is at midnight."""
    if pc.any(bare := pc.invert(pc.match_substring(text, ":"))).as_py():
        coded = text.filter(bare).dictionary_encode()
        cells = coded.dictionary
        for pattern, replacement in _WITH_COLONS.items():
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        text = pc.replace_with_mask(text, bare, cells.take(coded.indices))
    return _read(text)


def _read(text: pa.Array) -> TimesOfDay:
    # Cut at the first colon: a million minutes have only thousands of distinct halves.
    halves = pc.split_pattern(text, ":", max_splits=1)
    (left, fronts), (right, backs) = (distinct(pc.list_element(halves, at)) for at in (0, 1))
    found = [_HOUR.fullmatch(front) for front in fronts]
    days = pd.Categorical([match[1] if match else "" for match in found])
    hour = np.array([match[2] if match else np.nan for match in found], float)[left]
    afters = [_after_hour(back) for back in backs]
    within, half = np.array([after[:2] for after in afters]).reshape(-1, 2).T[:, right]
    since_midnight = 3600e6 * np.where(np.isnan(half), hour, hour % 12 + half) + within
    zone = pd.Categorical([after[2] for after in afters])[right]
    return TimesOfDay(since_midnight.astype("timedelta64[us]"), zone, days[left])


def _after_hour(text: str) -> tuple[float, float, str]:
    """Microseconds into the hour; 0 for AM, 12 for PM or NaN; and any zone."""
    if not (match := _AFTER_HOUR.fullmatch(text[:100])) or is_misspelt(match[5] or ""):
        return np.nan, np.nan, ""
    minute, second, fraction, half, zone = match.groups(default="")
    within = (60 * int(minute) + int(second or 0)) * 1e6 + int(fraction.ljust(6, "0")[:6])
    return within, 12 * (half in "pP") if half else np.nan, zone
