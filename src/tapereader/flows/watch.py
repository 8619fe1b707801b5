"""Notice edits to params.yaml and to the user's own price files."""

from contextlib import suppress
from pathlib import Path

from tapereader.errors import TapereaderError
from tapereader.params.study import PARAMS_FILE, load_params
from tapereader.prices.files import price_files
from tapereader.storage import typed_path

Stamps = dict[Path, tuple[int, int]]
_FAULTS = (TapereaderError, OSError)
"""None may end the watch: the run that follows names it."""


class Watcher:
    """Polled, because file events miss network drives and editors that replace a file."""

    def __init__(self) -> None:
        self._params: Stamps = {}
        self._places: list[tuple[Path, tuple[str, ...]]] = []
        self._reported = self._seen = self._look()

    def has_settled_change(self) -> bool:
        """True once for each change, at the first look that finds the writing over."""
        earlier, self._seen = self._seen, self._look()
        if self._seen != earlier or self._seen == self._reported:
            return False
        self._reported = self._seen
        return True

    def _look(self) -> Stamps:
        if (params := _stamps([PARAMS_FILE])) != self._params:
            self._params = params
            with suppress(*_FAULTS):
                markets = load_params().markets.values()
                self._places = [(typed_path(m.path), m.symbols) for m in markets if m.path]
        files = []
        for path, symbols in self._places:
            with suppress(*_FAULTS):
                files += price_files(path, symbols)
        return params | _stamps(files)


def _stamps(files: list[Path]) -> Stamps:
    stamps = {}
    for file in files:
        with suppress(OSError):
            status = file.stat()
            stamps[file] = status.st_size, status.st_mtime_ns
    return stamps
