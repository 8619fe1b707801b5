"""Folders that a stage shares with the user. It removes only what it wrote there itself.

DVC deletes whatever else it finds in a folder that it caches, so those that users look into are
`cache: false`.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tapereader.stages import paths
from tapereader.storage import read_json, write_json


def keep_only(folder: Path, names: Iterable[str]) -> None:
    """Note the files just written, and remove those of earlier runs that nobody has edited."""
    note = paths.WRITTEN / folder.with_name(f"{folder.name}.json")
    written = {name: _digest(folder / name) for name in names}
    with suppress(FileNotFoundError, ValueError):
        for name, digest in read_json(note).items():
            if name not in written and _digest(folder / name) == digest:
                (folder / name).unlink()
    write_json(note, written)


def _digest(file: Path) -> str | None:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None
