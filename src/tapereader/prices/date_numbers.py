"""Dates written as one number."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tapereader.prices.numbers import matches

NAT = np.datetime64("NaT", "us")
SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")
NEAR_1970, LONGEST_STEP = 4e7, 8e7
"""Seconds: a little over a year, and a little under 1,000 days."""
SAMPLE_ROWS = 1000
CENTURIES = range(18, 22)
"""The first two digits of a date that is written as digits."""
DAY_COUNTS = 1e4, 1e5
"""A spreadsheet's days, from 1927 to 2173."""
LEAST_UNIX_TIME = 1e8
"""Seconds, in 1973. Smaller numbers are times only if all are whole minutes."""
FINER_UNIT_FROM = 1e11, 1e14, 1e17
"""Unix times this large are milliseconds, microseconds and nanoseconds."""
_MONTH_LIKE = r"(19|20)\d\d(0[1-9]|1[0-2])"
_COMPACT_PATTERNS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S", 17: "%Y%m%d%H%M%S%f"}


def looks_like_month(cell: str) -> bool:
    """202401, which is also a fair price or ticker."""
    return bool(re.fullmatch(_MONTH_LIKE, cell))


def from_numbers(text: pa.Array) -> tuple[np.ndarray, bool]:
    """20240131, with or without a time; 202401; a day count; or, if true, Unix time."""
    values = pc.cast(text, pa.float64()).to_numpy()
    usual = np.median(values)
    for digits, pattern in _COMPACT_PATTERNS.items():
        if usual // 10 ** (digits - 2) in CENTURIES:
            whole = pc.replace_substring_regex(text, r"\.0*$", "")
            stamps = _by_format(whole, pattern)
            if not np.isnat(stamps).mean() > 0.5:
                return np.where(matches(whole, rf"^\d{{{digits}}}$"), stamps, NAT), False
    # Six digits may also be a year, month and day, so every one must fit.
    if len(str(int(usual))) == 6 and matches(text, rf"^({_MONTH_LIKE}|\d{{4}})$").all():
        following = _by_format(text, "%Y%m").astype("datetime64[M]") + np.timedelta64(1, "M")
        return (following - np.timedelta64(1, "D")).astype(NAT.dtype), False
    if values.min() > 0 and values.max() < DAY_COUNTS[1]:
        seconds = np.round(values * 86400).astype("timedelta64[s]")
        return np.where(values >= DAY_COUNTS[0], SPREADSHEET_EPOCH + seconds, NAT), False
    if np.abs(values).max() < LEAST_UNIX_TIME and (len(values) < 3 or (values % 60).any()):
        return np.full(len(values), NAT), False
    return _from_unix(values), True


def _by_format(text: pa.Array, pattern: str) -> np.ndarray:
    stamps = pd.to_datetime(pd.Series(text, dtype="str"), format=pattern, errors="coerce")
    return stamps.to_numpy(NAT.dtype)


def _from_unix(values: np.ndarray) -> np.ndarray:
    """Seconds, or thousandths of them down to nanoseconds, in the unit that gives sane years."""
    size = np.abs(values)
    own = 1000.0 ** np.digitize(size, FINER_UNIT_FROM)
    per_second = own.max()
    # Near 1970 the size says too little. In too coarse a unit, round times would be years apart.
    steps = np.abs(np.diff(values[:SAMPLE_ROWS]))
    step = min(steps[steps > 0], default=0) if len(values) > 2 else 0
    while step > LONGEST_STEP * per_second and not (size % (60_000 * per_second)).any():
        per_second *= 1000
    # Some vendors change unit partway through a file. The true reading spans the least time.
    seconds = min(values / per_second, values / own, key=np.ptp)
    # A stray small number is no date, unless the other dates come near 1970 too.
    small = np.abs(seconds) < NEAR_1970
    is_stray = small & (np.abs(seconds[~small]).min(initial=np.inf) > 2 * NEAR_1970) & ~small.all()
    return np.where(is_stray, NAT, np.round(seconds * 1e6).astype(NAT.dtype))
