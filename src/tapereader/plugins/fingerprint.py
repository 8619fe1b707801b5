"""What a plug-in's result depends on, found without running it."""

import hashlib
from pathlib import Path

from tapereader.plugins.references import Reference


def fingerprint(text: str) -> str:
    """It changes when the user's code that the object reaches does. Built-ins have none."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, source_files(text)))).hexdigest()


def source_files(text: str) -> list[Path]:
    """The user's files that must be present for the plug-in to load and run."""
    file = Reference.parse(text).file
    return [file] if file else []
