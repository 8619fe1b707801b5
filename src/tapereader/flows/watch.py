"""Notice edits to params.yaml and to the user's files that it names: data, weights and code."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tapereader.errors import TapereaderError
from tapereader.params.document import read_values
from tapereader.params.study import PARAMS_FILE, Params, load_params
from tapereader.plugins.fingerprint import source_files
from tapereader.plugins.references import Reference
from tapereader.prices.files import price_files
from tapereader.storage import typed_path

Stamps = dict[Path, tuple[int, int]]
_FAULTS = (TapereaderError, OSError)
"""None may end the watch: the run that follows names it."""


class Watcher:
    """Polled, because file events miss network drives and editors that replace a file."""

    def __init__(self) -> None:
        self._written: Stamps = {}
        self._params: Params | None = None
        self._code: dict[str, set[Path]] = {}
        self._reported = self._seen = self._look()

    def has_settled_change(self) -> bool:
        """True once for each change, at the first look that finds the writing over."""
        earlier, self._seen = self._seen, self._look()
        if self._seen != earlier or self._seen == self._reported:
            return False
        self._reported = self._seen
        return True

    def _look(self) -> Stamps:
        written = _stamps([PARAMS_FILE])
        if written.get(PARAMS_FILE) != self._written.get(PARAMS_FILE):
            with suppress(*_FAULTS):
                self._code = dict(_plugins(read_values(PARAMS_FILE)))
        for text, files in self._code.items():
            with suppress(*_FAULTS):  # While one does not parse, its last known files are kept.
                files.update(source_files(text))
            written |= _stamps(list(files))
        if written != self._written:
            self._written = written
            with suppress(*_FAULTS):
                self._params = load_params()
        return written | _stamps(_data_files(self._params) if self._params else [])


def _plugins(value: Any) -> Iterator[tuple[str, set[Path]]]:
    """From unchecked params, since a fault in a plug-in may be the reason that they are refused."""
    if isinstance(value, dict | list):
        for own in value.values() if isinstance(value, dict) else value:
            yield from _plugins(own)
    elif isinstance(value, str):
        with suppress(TapereaderError):
            file = Reference.parse(value).file
            yield value, {file} if file else set()


def _data_files(params: Params) -> list[Path]:
    files = [file for settings in params.agents.values() for file in settings.files]
    for market in params.markets.values():
        files += [*market.side_files, *market.features.side_files]
        with suppress(*_FAULTS):
            symbols = market.with_untraded().symbols
            files += price_files(typed_path(market.path), symbols) if market.path else []
    return files


def _stamps(files: list[Path]) -> Stamps:
    stamps = {}
    for file in files:
        with suppress(OSError):
            status = file.stat()
            stamps[file] = status.st_size, status.st_mtime_ns
    return stamps
