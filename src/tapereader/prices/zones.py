"""Offsets from UTC, from any way of writing one: +02:00, Z, EDT or America/New_York."""

import re
from functools import cache
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

NO_OFFSET = np.timedelta64("NaT", "us")
ZONE = (
    r"(?:(?:UTC|GMT) ?)?[-+](?:1[0-4]|0?\d)(?::?[0-5]\d)?"
    r"|[A-Z]+(?:/[\w+-]+)+|Z|UTC|MSK|[A-Z]{1,3}T|Japan|Hongkong|Singapore|Israel"
)
"""What may follow a time of day, whatever its case. Some of these say nothing: see `_HOURS`."""

# Left out are those with several meanings, such as IST in India, Ireland and Israel.
_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2,
    "EEST": 3, "MSK": 3, "SAST": 2, "HKT": 8, "SGT": 8, "AWST": 8, "JST": 9, "KST": 9, "AEST": 10,
    "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7,
    "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
_REGIONS = {"ET": "America/New_York", "CT": "America/Chicago", "PT": "America/Los_Angeles"}
_ALL_YEAR = {"WET": "Europe/Lisbon", "CET": "Europe/Paris", "EET": "Europe/Athens"}
"""A heading covers summer and winter, so there these name a region and not its winter offset."""
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+])(\d\d??):?(\d\d)?")
_IN_HEADING = re.compile(
    rf"(?:^|(?<=[\s_(\[]))(?:{ZONE})(?=[)\]]|$)|(?:UTC|GMT)(?: ?[-+][\d:]+)?", re.IGNORECASE
)


def utc_offsets(
    wall: np.ndarray, zones: pd.Categorical, assets: pd.Series | None = None
) -> np.ndarray:
    """How far each wall clock time is ahead of UTC, or NaT where its zone does not say.

    `assets` tells the rows of several assets apart, in the hour that a clock shows twice.
    """
    names = [zone.upper() for zone in zones.categories]
    if "CDT" in names:  # Alone, CST may be China's.
        names = ["-06" if name == "CST" else name for name in names]
    offsets = np.array([*map(_fixed_offset, names), NO_OFFSET])[zones.codes]
    for code, name in enumerate(names):
        if name not in _HOURS and (region := _region(name)):
            rows = zones.codes == code
            offsets[rows] = offsets_in(region, wall[rows], None if assets is None else assets[rows])
    return offsets


def one_zone(zone: str, rows: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(rows, np.int8), [zone])


def zone_in_heading(heading: str) -> str:
    """The zone of a heading such as `Gmt time`, `Time (EET)` or `timestamp_utc`."""
    for match in _IN_HEADING.finditer(heading[:200]):
        zone = match[0].upper()
        if _region(zone) or not np.isnat(_fixed_offset(zone)):
            return _ALL_YEAR.get(zone, zone)
    return ""


def is_misspelt(zone: str) -> bool:
    return "/" in zone and not _region(zone.upper())


def _fixed_offset(zone: str) -> np.timedelta64:
    if match := _OFFSET.fullmatch(zone):
        minutes = (60 * int(match[2]) + int(match[3] or 0)) * (-1 if match[1] == "-" else 1)
    elif zone in _HOURS:
        minutes = 60 * _HOURS[zone]
    else:
        return NO_OFFSET
    return np.timedelta64(minutes, "m").astype(NO_OFFSET.dtype)


def _region(zone: str) -> str | None:
    could_be_named = len(zone) > 4 and not _OFFSET.fullmatch(zone)
    return _regions().get(zone) if could_be_named else _REGIONS.get(zone)


@cache
def _regions() -> dict[str, str]:
    return {name.upper(): name for name in available_timezones()}


def offsets_in(region: str, wall: np.ndarray, assets: pd.Series | None) -> np.ndarray:
    """Of two rows in the repeated hour, the older is in summer time. One alone gets the later."""
    times = pd.DatetimeIndex(wall)
    rows = pd.DataFrame({"wall": wall, "asset": 0 if assets is None else assets.to_numpy()})
    dated = times.dropna()
    newest_first = len(dated) > 1 and dated[0] > dated[-1]
    in_summer = rows.duplicated(keep="first" if newest_first else "last").to_numpy()
    local = times.tz_localize(region, ambiguous=in_summer, nonexistent="shift_forward")
    return (local.tz_localize(None) - local.tz_convert(None)).to_numpy()
