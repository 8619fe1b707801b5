"""Files, written so that a crash leaves the old one whole and a rerun gives the same bytes."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def typed_path(text: str) -> Path:
    """With `~` expanded. `Path.expanduser` would raise on a name that is no user's."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def append_lines(path: Path, lines: Iterable[str]) -> None:
    """Add those that the file lacks."""
    content = path.read_bytes() if path.is_file() else b""
    present = set(content.splitlines())
    if new := [line for line in map(os.fsencode, lines) if line not in present]:
        write_bytes(path, b"\n".join([*content.splitlines(), *new, b""]))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
