"""The forward log: a folder for each market, with one file for each publication.

A file is written whole and never opened for writing again, so no crash, full disk or merge can
tear an entry.
"""

import datetime as dt
from pathlib import Path

from pydantic import AwareDatetime, ValidationError

from tapereader.errors import TapereaderError
from tapereader.signals.records import MarketSignals, Record, Signal
from tapereader.storage import write_text

FORMAT = 1


class _Header(Record):
    format: int


class Entry(_Header):
    published: AwareDatetime
    """With the exchange's offset from UTC."""
    opens: dt.time
    """When the exchange's daily bars began. Stored, so that no later setting makes it on time."""
    as_of: str
    signals: dict[str, Signal]


def entry_files(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob("[0-9]*.json"))


def read_entry(path: Path) -> Entry:
    content = path.read_bytes()
    try:
        if _Header.model_validate_json(content).format <= FORMAT:
            return Entry.model_validate_json(content)
    except ValidationError:
        raise TapereaderError(
            f"{path} is not a whole entry of the forward log. Restore it from a backup."
        ) from None
    raise TapereaderError(f"{path} was written by a newer Tapereader. Upgrade to open it.")


def append(folder: Path, market: MarketSignals, now: dt.datetime, opens: str) -> Path | None:
    """Log a live market's signals, unless they are those of its newest entry."""
    newest = [read_entry(path) for path in entry_files(folder)[-1:]]
    repeats = any((one.as_of, one.signals) == (market.as_of, market.signals) for one in newest)
    if repeats or not market.live:
        return None
    # A clock that was set back must not date an entry before one that is already there.
    moment = max([now, *(one.published + dt.timedelta(seconds=1) for one in newest)])
    entry = Entry(
        format=FORMAT,
        published=moment.replace(microsecond=0),
        opens=dt.time.fromisoformat(opens),
        as_of=market.as_of,
        signals=market.signals,
    )
    path = folder / f"{moment.astimezone(dt.UTC):%Y-%m-%dT%H%M%SZ}.json"
    write_text(path, entry.model_dump_json() + "\n")
    return path
