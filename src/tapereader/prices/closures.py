"""Why an asset has no bar: its exchange is closed, it is halted, or it has been delisted.

Arrays are (bars, assets). But for `delisted`, what is said of a bar depends on no later one.
"""

import numpy as np
import pandas as pd

from tapereader.prices import exchanges
from tapereader.prices.intervals import has_every_session, is_intraday

STALE_BARS = 10
STALE_TIME = np.timedelta64(14, "D")
"""An asset unquoted for both of these is left out until it returns. Holidays are shorter."""
OWN_HOLIDAYS = 3
"""An asset that has missed this many of another's stretches of bars keeps other hours."""
EARLY_GAPS = 50


def listed(quoted: np.ndarray, instants: pd.DatetimeIndex) -> np.ndarray:
    """Quoted lately. At the time, a delisting looks like any long halt."""
    if quoted.all():
        return quoted
    bars, times = np.arange(len(quoted))[:, None], instants.to_numpy()
    latest = np.maximum.accumulate(np.where(quoted, bars, -1))
    oldest_fresh = np.minimum(
        bars - STALE_BARS + 1, times.searchsorted(times - STALE_TIME, side="right")[:, None]
    )
    return latest >= np.maximum(oldest_fresh, 0)


def closed(
    quoted: np.ndarray,
    idle: np.ndarray,
    instants: pd.DatetimeIndex,
    exchange_codes: tuple[str | None, ...],
    zoned: bool,
) -> np.ndarray:
    """Which of the `idle` bars, on which a listed asset did not trade, its exchange was shut for.

    A calendar says so where there is one, and the rhythm of the bars so far elsewhere.
    """
    shut, intraday = np.zeros_like(quoted), is_intraday(instants)
    slots, weekend = _slots(instants), np.flatnonzero(instants.day_of_week >= 5)
    for asset in np.flatnonzero(idle.any(axis=0)).tolist():
        bars = np.flatnonzero(idle[:, asset])
        known = in_session = np.zeros(len(bars), bool)
        if (
            hours := _calendar(exchange_codes[asset], instants, zoned, quoted[:, asset])
        ) is not None:
            known, in_session = (
                hours["known"].to_numpy()[bars],
                hours["open"].notna().to_numpy()[bars],
            )
        # Calendars leave out the hours before and after a session, which many files have.
        by_rhythm = ~known | (in_session & intraday)
        shut[bars, asset] = ~in_session
        bars = bars[by_rhythm]
        shut[bars, asset] = ~quoted[bars, asset] & ~_is_due(quoted, asset, bars, slots, weekend)
    return shut


def delisted(quoted: np.ndarray, listed: np.ndarray, shut: np.ndarray) -> np.ndarray:
    """Whether each asset's bars end because it is gone, and not for a night or a late file."""
    due = listed & ~shut
    most_traded = 2 * (quoted & due).sum(axis=1) >= due.sum(axis=1)
    after_last = ~np.logical_or.accumulate(quoted[::-1], axis=0)[::-1]
    return (after_last & due & most_traded[:, None]).any(axis=0) | ~listed[-1]


def _calendar(
    exchange: str | None, instants: pd.DatetimeIndex, zoned: bool, quoted: np.ndarray
) -> pd.DataFrame | None:
    """The exchange's session for each bar, if the asset's own bars keep to them."""
    if exchange is None or not has_every_session(instants):
        return None
    if zoned:
        instants = (
            instants.tz_localize("UTC").tz_convert(exchanges.zone_of(exchange)).tz_localize(None)
        )
    hours = exchanges.sessions(exchange, instants.normalize())
    return hours if exchanges.keeps_to(hours, quoted) else None


def _slots(times: pd.DatetimeIndex) -> np.ndarray:
    """Bars share a slot if they are at one time of day, and on weekdays, Saturdays or Sundays."""
    kind = np.maximum(times.day_of_week - 4, 0).to_numpy()
    return pd.factorize((times - times.normalize()).asi8 * 3 + kind)[0]


def _is_due(
    quoted: np.ndarray, asset: int, bars: np.ndarray, slots: np.ndarray, weekend: np.ndarray
) -> np.ndarray:
    """Whether the asset has traded in these bars' slots before, and one with its hours does now."""
    own = quoted[:, asset]
    first_in_slot = np.full(slots.max() + 1, len(own))
    np.minimum.at(first_in_slot, slots[own], np.flatnonzero(own))
    due = first_in_slot[slots[bars]] < bars
    if due.any():
        parted = _partings(quoted[: bars[-1] + 1], asset)
        # One that trades at a weekend when this one never has keeps other hours from then on.
        if len(rest := weekend[~np.logical_or.accumulate(own[weekend]) & (weekend > own.argmax())]):
            first = np.where(quoted[rest].any(axis=0), rest[quoted[rest].argmax(axis=0)], len(own))
            parted = np.minimum(parted, first)
        due &= bars <= parted.max()
        due[due] = (quoted[bars[due]] & (bars[due, None] <= parted)).any(axis=1)
    return due


def _partings(quoted: np.ndarray, asset: int) -> np.ndarray:
    """For each other asset, the bar after which it is known to keep other hours than this one."""
    own = quoted[:, asset]
    absent = np.flatnonzero(~own & np.logical_or.accumulate(own))
    bounds = np.append(np.flatnonzero(np.diff(absent, prepend=-2) > 1), len(absent))
    parted = np.full(quoted.shape[1], len(own))
    parted[asset] = -1
    # Most that ever part do so early, and need not be followed through all the later gaps.
    for gaps in (bounds[: EARLY_GAPS + 1], bounds) if len(absent) else ():
        peers = np.flatnonzero(parted == len(own))
        traded = np.logical_or.reduceat(quoted[np.ix_(absent[: gaps[-1]], peers)], gaps[:-1])
        enough = traded.cumsum(axis=0, dtype=np.int32) >= OWN_HOLIDAYS
        ends = absent[gaps[1:] - 1]
        parted[peers] = np.where(enough[-1], ends[enough.argmax(axis=0)], len(own))
    return parted
