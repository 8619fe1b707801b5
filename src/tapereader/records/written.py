"""Folders that a stage shares with the user. It removes only what it wrote there itself.

DVC deletes whatever else it finds in a folder that it caches, so those that users look into are
`cache: false`.
"""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from tapereader.records.copies import copy, same
from tapereader.records.places import files_under, spare
from tapereader.storage import read_json, write_json

NOTES = Path("data/written")
ONCE_CACHED = (Path("reports/plots"), Path("data/decisions"))
"""Release 0.1.0's `dvc.yaml` has DVC clear these, and an old revision brings it back."""


def keep_only(folder: Path, names: Iterable[str]) -> None:
    """Note the files just written, and remove those of earlier runs that nobody has edited."""
    written = {name: _digest(folder / name) for name in names}
    for name, digest in _noted(folder).items():
        if name not in written and _digest(folder / name) == digest:
            (folder / name).unlink()
    write_json(_note(folder), written)


def restore_users_files(rolled_back: bool) -> list[Path]:
    """Keep spare copies. Unless DVC rolled the study back, a missing file was the user's doing."""
    copies, noted = spare() / "shared", cache(_noted)
    present = files_under(Path(), *ONCE_CACHED)
    own = {file for file in present if file.name not in noted(file.parent)}
    restored = []
    for file in sorted(files_under(copies, Path()) - own):
        if rolled_back and file not in present:
            copy(copies / file, file)
            restored.append(file)
        else:
            (copies / file).unlink()
    for file in own:
        if not same(file, copies / file):
            copy(file, copies / file)
    return restored


def _note(folder: Path) -> Path:
    return NOTES / folder.with_name(f"{folder.name}.json")


def _noted(folder: Path) -> dict[str, str]:
    try:
        return read_json(_note(folder))
    except FileNotFoundError, ValueError:
        return {}


def _digest(file: Path) -> str | None:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None
