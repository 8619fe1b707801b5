"""A market keeps its forward log and its trials when params.yaml gives it a new name.

Each name that a study has had is noted, with its settings and its line: the first name of the same
market. A new name joins the line of a market that has gone, if both trade the same prices.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tapereader.errors import TapereaderError, suggest
from tapereader.params.markets import MarketParams
from tapereader.records.copies import copy, same, set_aside
from tapereader.records.merging import merge
from tapereader.records.places import FORWARD, TUNING, files_under, spare
from tapereader.storage import read_json, write_bytes, write_json

NOTES = Path("markets")
SHARED_SYMBOLS = 0.5
"""The share of all their symbols that two names must have in common to be one market."""


class Note(NamedTuple):
    line: str
    settings: dict[str, Any]


def follow(markets: Mapping[str, MarketParams]) -> list[str]:
    """Give each market the records of its other names. Returns what to tell the user."""
    notes = _notes()
    present = {name: one.model_dump(mode="json") for name, one in markets.items()}
    taken = {notes[name].line for name in present if name in notes}
    lines = {name: notes[name].line for name in present if name in notes}
    pairs = [
        (_likeness(present[new], note.settings), new, note.line)
        for new in present.keys() - notes.keys()
        for note in notes.values()
    ]
    for likeness, new, line in sorted(pairs, reverse=True):
        if likeness and new not in lines and line not in taken:
            lines[new] = line
            taken.add(line)
    for name, settings in present.items():
        if notes.get(name) != (note := Note(lines.get(name, name), settings)):
            _write_note(name, note)
    return [
        f"{name} was called {old}, and keeps its forward log and tuning trials."
        for name, line in lines.items()
        for old, note in notes.items()
        if note.line == line and old not in present and _inherit(old, name)
    ]


def introduce(markets: Mapping[str, MarketParams]) -> None:
    """Note markets that were there before any notes were kept, each as a line of its own."""
    for name in markets.keys() - _notes().keys():
        _write_note(name, Note(name, markets[name].model_dump(mode="json")))


def unclaimed(markets: Mapping[str, MarketParams]) -> list[str]:
    """A line for each name whose records count for no present market."""
    notes = _notes()
    taken = {notes[name].line for name in markets if name in notes}
    return [
        f"No market is called {old}, so its forward log and tuning trials do not count. "
        f"If it has a new name, run `tapereader records rename {old} NEW_NAME`."
        for old in sorted(_with_records() - markets.keys())
        if old not in notes or notes[old].line not in taken
    ]


def rename(old: str, new: str, markets: Mapping[str, MarketParams]) -> None:
    """For a market whose prices changed too much, along with its name, to be recognised."""
    if new not in markets:
        raise TapereaderError(f"params.yaml has no market '{new}'. {suggest(new, markets)}")
    if old not in (gone := sorted(_with_records() - markets.keys())):
        raise TapereaderError(f"'{old}' is no former market with records. {suggest(old, gone)}")
    notes = _notes()
    _write_note(old, Note(notes[new].line, notes[old].settings if old in notes else {}))


def _write_note(name: str, note: Note) -> None:
    write_json(spare() / NOTES / f"{name}.json", note._asdict())


def _notes() -> dict[str, Note]:
    files = sorted((spare() / NOTES).glob("[!.]*.json"))
    return {file.stem: Note(**read_json(file)) for file in files}


def _with_records() -> set[str]:
    return {file.parts[1] for file in files_under(Path(), FORWARD, TUNING) if len(file.parts) > 2}


def _likeness(one: dict[str, Any], other: dict[str, Any]) -> int:
    """How many settings two markets share, or 0 if they trade different prices."""
    agreed = {key for key in one if one[key] == other.get(key)}
    ours, theirs = ({name.upper() for name in own.get("symbols", ())} for own in (one, other))
    if ours and theirs:
        is_same = len(ours & theirs) >= SHARED_SYMBOLS * len(ours | theirs)
    else:
        is_same = agreed >= {"source", "path", "files", "simulation"}
    return len(agreed) if is_same and "interval" in agreed else 0


def _inherit(old: str, new: str) -> bool:
    """Copies, so that a revision that has the old name still finds its records."""
    gained = False
    for kind in (FORWARD, TUNING):
        for file in files_under(kind / old, Path()):
            source, target = kind / old / file, kind / new / file
            if not target.is_file():
                copy(source, target)
                gained = True
            elif not same(source, target):
                own = target.read_bytes()
                if (merged := merge(target, source.read_bytes(), own)).content != own:
                    set_aside(target, own)
                    write_bytes(target, merged.content)
                    gained = True
    return gained
