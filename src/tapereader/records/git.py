"""The few things that a study asks of git. Paths are from the study's folder, and literal."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from tapereader.errors import TapereaderError
from tapereader.storage import append_lines


def is_used() -> bool:
    """A study from a zip download has no git."""
    return Path(".git").exists()


def run(*arguments: str | Path, **settings: str) -> bytes:
    done = _attempt(*arguments, **settings)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()
        raise TapereaderError(f"`git {arguments[0]}` failed in {Path.cwd()}: {reason}")
    return done.stdout


def text(*arguments: str | Path, **settings: str) -> str:
    return os.fsdecode(run(*arguments, **settings)).strip()


def has(revision: str) -> bool:
    return not _attempt("rev-parse", "--verify", "--quiet", revision).returncode


def show(revision: str, path: Path) -> bytes | None:
    name = f"{revision}:./{path.as_posix()}"
    return run("cat-file", "blob", name) if has(name) else None


def identity() -> dict[str, str]:
    """Settings that let a commit be made where git does not know the user."""
    if not _attempt("var", "GIT_AUTHOR_IDENT").returncode:
        return {}
    parts = {"NAME": "Tapereader", "EMAIL": ""}
    return {f"GIT_{who}_{part}": parts[part] for who in ("AUTHOR", "COMMITTER") for part in parts}


def history(places: Iterable[Path]) -> dict[Path, dict[str, int]]:
    """Each file's blobs in any branch or experiment, newest first, with their first commit time."""
    options = "--all", "--full-history", "--format=%ct", "--raw", "--no-abbrev", "--no-renames"
    log = text("log", *options, "--diff-filter=AM", "-z", "--", *places)
    found: dict[Path, dict[str, int]] = {}
    fields, committed = iter(log.split("\0")), 0
    for field in fields:
        if field.strip().isdigit():
            committed = int(field)
        elif field.strip():  # :MODE MODE BLOB BLOB STATUS, and then the path
            found.setdefault(Path(next(fields)), {})[field.split()[3]] = committed
    return found


def ignore(paths: Iterable[Path]) -> None:
    """In git's own list, which holds whichever revision's `.gitignore` is checked out."""
    if is_used():
        patterns = ["/" + re.sub(r"([][*?\\ ])", r"\\\1", path.as_posix()) for path in paths]
        append_lines(Path(text("rev-parse", "--git-path", "info/exclude")), patterns)


def _attempt(*arguments: str | Path, **settings: str) -> subprocess.CompletedProcess[bytes]:
    environment = os.environ | {"GIT_LITERAL_PATHSPECS": "1"} | settings
    return subprocess.run(["git", *arguments], env=environment, capture_output=True)
