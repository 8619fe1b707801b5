"""Which exchange a symbol trades on, and when that exchange is open."""

import re
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from exchange_calendars import ExchangeCalendar

ALWAYS_OPEN = "24/7"
STRAY_BARS = 0.02
"""With more than this share of its bars on closed days, an asset follows some other calendar."""
COMMON = ("XNYS", "XLON", "XETR", "XTKS", "XHKG", "XSHG", "XBOM", "XASX", "XTSE", "XPAR")

_BY_SUFFIX = {
    "AS": "XAMS", "AT": "ASEX", "AX": "XASX", "BA": "XBUE", "BD": "XBUD", "BK": "XBKK",
    "BO": "XBOM", "BR": "XBRU", "CO": "XCSE", "DE": "XETR", "HE": "XHEL", "HK": "XHKG",
    "IR": "XDUB", "IS": "XIST", "JK": "XIDX", "JO": "XJSE", "KL": "XKLS", "KQ": "XKRX",
    "KS": "XKRX", "L": "XLON", "LS": "XLIS", "MC": "XMAD", "ME": "XMOS", "MI": "XMIL",
    "MX": "XMEX", "NS": "XBOM", "NZ": "XNZE", "OL": "XOSL", "PA": "XPAR", "PR": "XPRA",
    "SA": "BVMF", "SH": "XSHG", "SI": "XSES", "SN": "XSGO", "SR": "XSAU", "SS": "XSHG",
    "ST": "XSTO", "SW": "XSWX", "SZ": "XSHG", "T": "XTKS", "TA": "XTAE", "TO": "XTSE",
    "TW": "XTAI", "US": "XNYS", "VI": "XWBO", "WA": "XWAR",
}  # fmt: skip
_INDICES = {
    "^GSPC": "XNYS", "^DJI": "XNYS", "^IXIC": "XNYS", "^NDX": "XNYS", "^RUT": "XNYS",
    "^FTSE": "XLON", "^GDAXI": "XETR", "^FCHI": "XPAR", "^N225": "XTKS", "^HSI": "XHKG",
    "^AXJO": "XASX", "^NSEI": "XBOM", "^BSESN": "XBOM", "^GSPTSE": "XTSE", "^VIX": "XNYS",
}  # fmt: skip
_COIN = re.compile(r"\w+-(USDT?|EUR|GBP|JPY|BTC|ETH)")
_AMERICAN = re.compile(r"[A-Z]+(-[A-Z]{1,2})?")


def exchange_of(symbol: str, stated: str | dict[str, str] | None, by_vendor: bool) -> str | None:
    """The exchange that the user states, or else the one that the symbol's spelling gives."""
    name = symbol.upper()
    if isinstance(stated, dict):
        stated = next((code for key, code in stated.items() if key.upper() == name), None)
    if stated:
        return stated
    if "." in name:
        return _BY_SUFFIX.get(name.rpartition(".")[2])
    if by_vendor and _COIN.fullmatch(name):
        return ALWAYS_OPEN
    return "XNYS" if by_vendor and _AMERICAN.fullmatch(name) else _INDICES.get(name)


def zone_of(exchange: str) -> str:
    return str(_sample(exchange).tz)


def sessions(exchange: str, days: pd.DatetimeIndex) -> pd.DataFrame:
    """The `open` and `close` in UTC on each of the sorted `days`, and NaT where it is shut.

    `known` is false for days beyond the years that the calendar covers.
    """
    schedule, first, last = _schedule(exchange, days[0].year, days[-1].year)
    hours = schedule.reindex(days.as_unit("us"))
    return hours.assign(known=(days >= first) & (days <= last))


def keeps_to(hours: pd.DataFrame, traded: np.ndarray) -> bool:
    """Whether an asset that traded on these days of `sessions` follows that calendar."""
    judged = traded & hours["known"].to_numpy()
    return bool((judged & hours["open"].isna().to_numpy()).sum() <= STRAY_BARS * judged.sum())


def matching_exchange(days: pd.DatetimeIndex) -> str | None:
    """A common exchange whose sessions are exactly these days, holidays and all."""
    every_day = pd.date_range(days[0], days[-1], unit="us")
    traded = every_day.isin(days)
    weekday = every_day.day_of_week < 5
    if traded.all() and not weekday.all():
        return ALWAYS_OPEN
    if traded[~weekday].any() or traded[weekday].all():
        return None
    for exchange in COMMON:
        if (sessions(exchange, every_day)["open"].notna() == traded).all():
            return exchange
    return None


@cache
def _sample(exchange: str) -> ExchangeCalendar:
    import exchange_calendars  # A tenth of a second that most markets never need.

    return exchange_calendars.get_calendar(exchange, start="2024-01-01", end="2024-02-01")


@cache
def _schedule(
    exchange: str, first: int, last: int
) -> tuple[pd.DataFrame, pd.Timestamp, pd.Timestamp]:
    import exchange_calendars

    sample = _sample(exchange)
    start = max(pd.Timestamp(first, 1, 1), sample.bound_min() or pd.Timestamp.min)
    end = min(pd.Timestamp(last, 12, 31), sample.bound_max() or pd.Timestamp.max)
    calendar = exchange_calendars.get_calendar(exchange, start, end) if start < end else sample
    hours = {
        name: calendar.schedule[name].dt.tz_localize(None).dt.as_unit("us")
        for name in ("open", "close")
    }
    return pd.DataFrame(hours).set_axis(calendar.sessions.as_unit("us")), start, end
