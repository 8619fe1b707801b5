"""An error in a user's code, shown by their own lines and none of ours."""

import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tapereader.errors import TapereaderError

LOADED_FILES: set[str] = set()
"""Those that a reference named. They are the user's even if they are installed."""

MOST_LINES = 6
PACKAGE = Path(__file__).parents[1]


@contextmanager
def own_lines(subject: str) -> Iterator[None]:
    """An error that passed through the user's code becomes a `TapereaderError`. Ours stay."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = [one for one in traceback.extract_tb(error.__traceback__) if _is_users(one)]
        is_explained = isinstance(error, TapereaderError) and error.__cause__ is not None
        if is_explained or not (frames or isinstance(error, SyntaxError)):
            raise
        lines = traceback.format_list(frames[-MOST_LINES:]) + traceback.format_exception_only(error)
        text = "".join(lines).replace(f'"{Path.cwd().resolve()}/', '"').rstrip()
        raise TapereaderError(f"{subject} failed:\n{text}") from error


def _is_users(frame: traceback.FrameSummary) -> bool:
    if frame.filename in LOADED_FILES:
        return True
    if frame.filename.startswith("<frozen") or frame.filename.endswith((".pyx", ".pxi")):
        return False
    return not is_installed(Path(frame.filename))


def is_installed(file: Path) -> bool:
    """Whether it is Python's, ours or a library's."""
    libraries = [sysconfig.get_path("stdlib"), str(PACKAGE)]
    libraries += [entry for entry in sys.path if entry.endswith("-packages")]
    return any(map(file.is_relative_to, libraries))
