"""Downloaded prices: one plain CSV a symbol, replaced whole or not at all.

A file's place is `v1/VENDOR/INTERVAL/SYMBOL.csv`. Columns may be added. Any other change takes a
new version, and has to go on reading this one, because old minute bars cannot be fetched again.
"""

import datetime as dt
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from tapereader.errors import TapereaderError
from tapereader.params.sources import SourceParams
from tapereader.prices.sources.download import (
    IncompleteReply,
    NotFound,
    OverQuota,
    TryAgain,
    with_retries,
)
from tapereader.prices.sources.wording import remedy

if TYPE_CHECKING:
    import pandas as pd

    from tapereader.prices.sources.progress import Progress
    from tapereader.prices.sources.symbol_files import SymbolFiles

VERSION = "v1"
OUTAGE_FAILURES = 3
"""When this many symbols in a row get no answer, the rest would get none either."""
DELISTED_AFTER = dt.timedelta(days=7)
"""A symbol that the vendor has dropped counts as delisted once its market is this far ahead."""

Fetch = Callable[[str, str], "pd.DataFrame"]
"""From a symbol and an interval to finished bars, under the headings of `history.COLUMNS`.

Daily bars are indexed by their date, and others by their start in the exchange's time zone.
"""


def vendor_files(settings: SourceParams, store: Path, refresh: bool, fetch: Fetch) -> list[Path]:
    """One file for each symbol, stored as it arrives. One that fails does not hold up others."""
    folder = store / VERSION / settings.source / settings.interval
    paths = {
        name.upper(): folder / f"{quote(name.upper(), safe='')}.csv" for name in settings.symbols
    }
    if refresh or not all(map(Path.is_file, paths.values())):
        _download(settings, folder, paths, refresh, fetch)
    return list(paths.values())


def _download(
    settings: SourceParams, folder: Path, paths: dict[str, Path], refresh: bool, fetch: Fetch
) -> None:
    from filelock import FileLock

    from tapereader.prices.sources.progress import Progress
    from tapereader.prices.sources.symbol_files import SymbolFiles

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        due = {
            symbol: SymbolFiles(symbol, path)
            for symbol, path in paths.items()
            if refresh or not path.is_file()
        }
        progress = Progress.load(note := folder / ".progress.json")
        failures, unreached = _fetch_in_turn(due, progress, settings.interval, fetch)
        progress.owed = [symbol for symbol in progress.owed if symbol not in due] + unreached
        progress.save(note)

    lines = []
    for symbol, error in failures.items():
        line = f"{symbol} could not be fetched from {settings.source}: {error}"
        if not paths[symbol].is_file():
            lines.append(line)
        elif _is_finished(due[symbol], error, settings, progress.latest(list(paths))):
            logging.getLogger(__name__).warning("%s Its stored prices are used.", line)
        else:
            lines.append(f"{line} The stored prices are unchanged.{remedy(error, paths[symbol])}")
    if unreached:
        lines.append(
            f"{len(unreached):,} of {len(paths):,} symbols are still to fetch. What arrived is "
            "stored, and the next try goes on from there."
        )
    if lines:
        raise TapereaderError("\n".join(lines))


def _fetch_in_turn(
    due: dict[str, SymbolFiles], progress: Progress, interval: str, fetch: Fetch
) -> tuple[dict[str, Exception], list[str]]:
    """The symbols that failed, and those still to fetch if the vendor stopped answering."""

    def attempt() -> str:
        reply = fetch(symbol, interval)
        due[symbol].update(reply, rolling=interval != "daily")
        return reply.index.max().tz_localize(None).isoformat()

    failures: dict[str, Exception] = {}
    unanswered: list[str] = []
    symbols = progress.in_turn(list(due))
    # What an earlier try fetched stands once this one has had a reply, with no newer bar in it.
    earlier, latest, has_replied = set(progress.fetched), progress.latest(symbols), False
    for symbol in symbols:
        if has_replied and symbol in progress.fetched and due[symbol].path.is_file():
            continue
        progress.fetched.pop(symbol, None)
        try:
            last = with_retries(attempt)
        except (TapereaderError, OSError) as error:
            failures[symbol] = error
            if isinstance(error, TryAgain | OSError) and not isinstance(error, IncompleteReply):
                unanswered.append(symbol)
            if isinstance(error, OverQuota) or len(unanswered) >= OUTAGE_FAILURES:
                reached = {*progress.fetched, *failures}
                return failures, [one for one in symbols if one not in reached] + unanswered
            continue
        unanswered.clear()
        if latest and last > latest:
            progress.forget(earlier)
            latest = ""
        progress.fetched[symbol], has_replied = last, True
        earlier.discard(symbol)
    return failures, []


def _is_finished(files: SymbolFiles, error: Exception, settings: SourceParams, latest: str) -> bool:
    """Whether the vendor has dropped a symbol of which the market needs no further bars."""
    if settings.end and dt.datetime.fromisoformat(settings.end).date() < dt.date.today():
        return isinstance(error, NotFound | IncompleteReply)
    if not (isinstance(error, NotFound) and latest):
        return False
    return dt.datetime.fromisoformat(latest) - files.last_bar() > DELISTED_AFTER
