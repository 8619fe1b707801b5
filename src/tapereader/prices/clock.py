"""One clock for a market, on which the same moment reads the same for every symbol."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tapereader.errors import suggest
from tapereader.params.sources import SourceParams
from tapereader.prices import exchanges
from tapereader.prices.findings import Findings, PricesRefused, moment
from tapereader.prices.intervals import within_a_day
from tapereader.prices.panel import Clock
from tapereader.prices.session_dates import period_ends, session_dates
from tapereader.prices.zones import NO_OFFSET, offsets_in

MOST_LEADS = 16
"""A vendor stamps daily bars at a few times of day. Rarer ones are not remembered."""


class _Stamps(NamedTuple):
    wall: np.ndarray
    offsets: np.ndarray
    assets: np.ndarray
    """Positions in `symbols`."""
    symbols: list[str]


def on_one_clock(
    quotes: pd.DataFrame, settings: SourceParams, findings: Findings
) -> tuple[pd.DataFrame, Clock]:
    """Daily bars go by their session's date, and others by their instant.

    Only intraday quotes whose instants are known keep a `utc_offset`.
    """
    symbol = quotes["symbol"].array
    clock = Clock(exchange=settings.exchange, by_vendor=settings.provider.yahoo_symbols)
    _check_exchanges(settings, list(symbol.categories), findings)
    dated = quotes["timestamp"].notna().to_numpy() & (symbol.codes >= 0)
    wall = quotes["timestamp"].to_numpy()
    offsets = quotes["utc_offset"].to_numpy() if "utc_offset" in quotes else NO_OFFSET
    offsets = np.broadcast_to(offsets, len(wall))
    quotes = quotes.drop(columns="utc_offset", errors="ignore")
    if not dated.any():
        return quotes, clock
    rows = slice(None) if dated.all() else dated
    stamps = _Stamps(wall[rows], offsets[rows], symbol.codes[rows], list(symbol.categories))

    if _is_daily(stamps):
        labels, clock = _by_session(stamps, settings, clock, findings)
    else:
        stamps = _with_zones(stamps, settings, clock, findings)
        if np.isnat(stamps.offsets[0]):
            return quotes, clock
        clock = clock._replace(converted=not _reads_in_order(stamps))
        labels, offsets = stamps.wall, np.full(len(wall), NO_OFFSET)
        offsets[rows] = 0 if clock.converted else stamps.offsets
        quotes = quotes.assign(utc_offset=offsets)
        if clock.converted:
            message = "one day has several UTC offsets, so all times are given in UTC."
            findings.note("repaired", "clock", message)
            labels = stamps.wall - stamps.offsets
    if (labels != wall[rows]).any():
        wall = wall.copy()
        wall[rows] = labels
        quotes = quotes.assign(timestamp=wall)
    return quotes, clock


def within_dates(quotes: pd.DataFrame, settings: SourceParams, findings: Findings) -> pd.DataFrame:
    """Cut first, so that a fault outside the period stops nothing. Undated rows stay."""
    when = quotes["timestamp"]
    outside = pd.Series(False, quotes.index)
    if settings.start:
        outside |= when < pd.Timestamp(settings.start)
    if settings.end:
        end = pd.Timestamp(settings.end)
        outside |= when > end if len(settings.end) > 10 else when.dt.normalize() > end
    if not outside.any():
        return quotes
    if when[~outside].isna().all():
        span = f"The prices run from {moment(when.min())} to {moment(when.max())}."
        findings.note("fatal", "too_few_bars", f"there are no bars from `start` to `end`. {span}")
        raise PricesRefused(findings)
    return quotes[~outside]


def _check_exchanges(settings: SourceParams, symbols: list[str], findings: Findings) -> None:
    # A frame may be some of the symbols of a file that was read with these settings.
    if isinstance(settings.exchange, dict) and settings.path != "memory":
        known = set(map(str.upper, symbols))
        for name in (name for name in settings.exchange if name.upper() not in known):
            message = f"`exchange` names '{name}', which the prices lack. {suggest(name, symbols)}"
            findings.note("fatal", "exchange", message)


def _is_daily(stamps: _Stamps) -> bool:
    """Whether no asset has two bars in a day. The first rows settle it for most other bars."""

    def has_short_steps(rows: slice) -> bool:
        wall, assets = stamps.wall[rows], stamps.assets[rows]
        if (wall == wall.astype("datetime64[D]")).all() and np.isnat(stamps.offsets[rows]).all():
            return False
        times = np.where(np.isnat(stamps.offsets[rows]), wall, wall - stamps.offsets[rows])
        order = np.lexsort((times, assets))
        same_asset = np.diff(assets[order]) == 0
        return bool((within_a_day(times[order], wall[order]) & same_asset).any())

    return not (has_short_steps(slice(5000)) or has_short_steps(slice(None)))


def _by_session(
    stamps: _Stamps, settings: SourceParams, clock: Clock, findings: Findings
) -> tuple[np.ndarray, Clock]:
    wall, offsets = stamps.wall, stamps.offsets
    written = wall.astype("datetime64[D]").astype(wall.dtype)
    dates, doubtful = written.copy(), []
    timed = np.unique(stamps.assets[wall != written])
    for asset, rows in pd.Series(wall).groupby(stamps.assets).indices.items() if len(timed) else ():
        if asset not in timed:
            continue
        own, symbol = (wall[rows], offsets[rows]), stamps.symbols[asset]
        if settings.timezone and not np.isnat(own[1]).any():
            own = seen_from(settings.timezone, *own)
        dates[rows], in_doubt = session_dates(*own, clock.exchange_of(symbol))
        doubtful += [symbol] * in_doubt
        if (dates[rows] != written[rows]).any():
            first = rows[(dates[rows] != written[rows]).argmax()]
            stamp, date = (moment(pd.Timestamp(each[first])) for each in (wall, dates))
            message = (
                f"daily bars were given the dates of their sessions, such as {date} for {stamp}. "
                "If that is wrong, name its exchange with --exchange or `exchange`."
            )
            findings.note("repaired", "clock", message, symbol)

    several = bool(len(timed)) and len(pd.unique(wall)) > len(pd.unique(dates))
    if several and doubtful and not settings.timezone:
        message = (
            "its daily bars are stamped late in the day, every day of the week, so each may open "
            "tomorrow's session or close today's. Give a zone in which each stamp falls on its "
            "session's date, such as --timezone Asia/Hong_Kong or `timezone: Asia/Hong_Kong`."
        )
        findings.note("fatal", "clock", message, doubtful[0])
    elif several:
        message = "daily bars were stamped at different times, and were matched by date."
        findings.note("repaired", "clock", message)
    zoned = ~np.isnat(offsets)
    clock = clock._replace(
        wall_leads=(0, *_leads((wall - dates)[: len(wall) * bool(len(timed))])),
        utc_leads=_leads(-offsets[zoned]) + _leads((wall - offsets - dates)[zoned]),
    )
    if len(stamps.symbols) > 1 and ((ends := period_ends(dates, stamps.assets)) != dates).any():
        message = "bars of one week or month that holidays date apart were given the latest date."
        findings.note("repaired", "clock", message)
        dates = ends
    keeps_times = not several and (dates == written).all()
    return wall if keeps_times else dates, clock


def _leads(steps: np.ndarray) -> tuple[int, ...]:
    counts = pd.Series(steps.astype("timedelta64[s]").astype(int)).value_counts()
    return tuple(sorted(counts.index[:MOST_LEADS].tolist(), reverse=True))


def seen_from(zone: str, wall: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same instants on the wall clock of `zone`, with its offsets."""
    instants = wall - offsets
    local = pd.DatetimeIndex(instants, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy()
    return local, local - instants


def _with_zones(
    stamps: _Stamps, settings: SourceParams, clock: Clock, findings: Findings
) -> _Stamps:
    """Every offset known, or none. A suffix alone does not say whose clock a file keeps."""
    offsets, silent = stamps.offsets, np.isnat(stamps.offsets)
    if silent.any() and (settings.timezone or clock.exchange or clock.by_vendor):
        offsets = offsets.copy()
        for asset, rows in (
            pd.Series(silent).groupby(np.where(silent, stamps.assets, -1)).indices.items()
        ):
            exchange = clock.exchange_of(stamps.symbols[asset])
            if asset >= 0 and (
                zone := settings.timezone or (exchange and exchanges.zone_of(exchange))
            ):
                offsets[rows] = offsets_in(zone, stamps.wall[rows], None)
        silent = np.isnat(offsets)
    if silent.any() and not silent.all():
        lacking, having = (
            stamps.symbols[stamps.assets[each.argmax()]] for each in (silent, ~silent)
        )
        message = (
            f"some times of {lacking} have no time zone, and some of {having} have one, so they "
            "cannot be lined up. Give the missing one, such as --timezone UTC or "
            "--timezone America/New_York (`timezone` in params)."
        )
        findings.note("fatal", "clock", message)
        raise PricesRefused(findings)
    wall = stamps.wall
    if settings.timezone:
        wall, offsets = seen_from(settings.timezone, wall, offsets)
    return stamps._replace(wall=wall, offsets=offsets)


def _reads_in_order(stamps: _Stamps) -> bool:
    """Whether the wall clock puts every bar in the order of its instant."""
    if (stamps.offsets == stamps.offsets[0]).all():
        return True
    rows = pd.DataFrame({"offset": stamps.offsets, "instant": stamps.wall - stamps.offsets})
    by_day = rows.groupby(stamps.wall.astype("datetime64[D]"))
    first, last = by_day.min(), by_day.max()
    in_turn = first["instant"].to_numpy()[1:] > last["instant"].to_numpy()[:-1]
    return first["offset"].equals(last["offset"]) and bool(in_turn.all())
