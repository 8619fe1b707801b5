"""Mend what DVC leaves when it is killed, or the disk fills, as it writes.

It empties a file before it writes it, and refuses every later command if one is cut short.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tapereader.flows.state import STATE
from tapereader.storage import read_json, write_bytes

LOCK = Path("dvc.lock")
SAVED_LOCK = STATE / "saved-lock"
"""It exists only while DVC runs, so one that is found later tells of a kill."""
BUSY_PATHS = Path(".dvc/tmp/rwlock")
"""DVC has no command to clear it. Its own error message says to remove the file."""


@contextmanager
def saving_lock() -> Iterator[None]:
    """Run DVC inside this. However that ends, `dvc.lock` is whole afterwards."""
    write_bytes(SAVED_LOCK, _read(LOCK))
    try:
        yield
    except BaseException:
        _mend()
        raise
    SAVED_LOCK.unlink()


def after_kill() -> None:
    """Call it when no DVC command is at work in the study."""
    if SAVED_LOCK.is_file():  # Another process may have the dead one's number by now.
        BUSY_PATHS.unlink(missing_ok=True)
    _mend()


def is_cut_short(lock: bytes, saved: bytes) -> bool:
    """DVC keeps the stages in their order, and adds new ones at the end."""
    if not lock.endswith(b"\n") or lock.rstrip().endswith(b":"):
        return True
    now, before = (re.findall(rb"^  (\S.*):\s*$", text, re.MULTILINE) for text in (lock, saved))
    return len(now) < len(before) and now == before[: len(now)]


def _mend() -> None:
    """It only renames and removes, which a full disk allows."""
    with suppress(FileNotFoundError):
        saved = SAVED_LOCK.read_bytes()
        if not is_cut_short(_read(LOCK), saved):
            SAVED_LOCK.unlink()
        elif saved:
            SAVED_LOCK.replace(LOCK)
        else:
            LOCK.unlink(missing_ok=True)
            SAVED_LOCK.unlink()
    with suppress(FileNotFoundError):
        try:
            read_json(BUSY_PATHS)
        except ValueError:
            BUSY_PATHS.unlink()


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
