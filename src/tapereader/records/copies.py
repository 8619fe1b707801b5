"""Two folders of records, brought level without losing anything that either holds."""

import filecmp
import hashlib
import shutil
from pathlib import Path

from tapereader.records.merging import merge
from tapereader.records.places import files_under, spare
from tapereader.storage import replacing, write_bytes


def level(
    here: Path, there: Path, *places: Path, rolled_back: bool = False
) -> tuple[list[Path], list[Path]]:
    """Give both folders the same files in these places. Returns those that changed in each.

    `rolled_back` says that a file here is the older version, even if it was written later.
    """
    changed: tuple[list[Path], list[Path]] = [], []
    for name in sorted(files_under(here, *places) | files_under(there, *places)):
        for side in _level(name, here / name, there / name, rolled_back=rolled_back):
            changed[side].append(name)
    return changed


def _level(name: Path, *pair: Path, rolled_back: bool) -> list[int]:
    if missing := [side for side, file in enumerate(pair) if not file.is_file()]:
        copy(pair[1 - missing[0]], pair[missing[0]])
        return missing
    if same(*pair):
        return []
    by_age = sorted(pair, key=lambda file: file.stat().st_mtime_ns)
    earlier, later = pair if rolled_back else by_age
    merged = merge(name, earlier.read_bytes(), later.read_bytes())
    behind = [side for side, file in enumerate(pair) if file.read_bytes() != merged.content]
    for side in behind:
        if not merged.whole:
            set_aside(name, pair[side].read_bytes())
    if len(behind) == len(pair):
        write_bytes(pair[1], merged.content)
    copy(pair[1 - behind[0]], pair[behind[0]])
    return behind


def same(one: Path, other: Path) -> bool:
    """Quick for a file and its `copy`, which have the same size and time."""
    return one.is_file() and other.is_file() and filecmp.cmp(one, other)


def copy(source: Path, target: Path) -> None:
    with replacing(target) as draft:
        shutil.copy2(source, draft)


def set_aside(name: Path, content: bytes) -> Path:
    """Keep a version that is about to be replaced. Nothing reads it, and nothing deletes it."""
    path = aside() / name.with_stem(f"{name.stem}-{hashlib.sha256(content).hexdigest()[:8]}")
    write_bytes(path, content)
    return path


def aside() -> Path:
    return spare() / "set-aside"
