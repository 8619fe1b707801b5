"""One writer at a time in a study, be it a flow or the user's own DVC.

The operating system releases these locks when their holder dies, so a kill leaves none behind.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from zc.lockfile import LockError, LockFile

from tapereader.errors import TapereaderError
from tapereader.flows.processes import Say
from tapereader.storage import read_json

DVC_TMP = Path(".dvc/tmp")
STATE = DVC_TMP / "tapereader"
"""Neither git nor DVC tracks it, and nothing in it says what is up to date."""
POLL_SECONDS = 0.7


@contextmanager
def study_lock(say: Say) -> Iterator[None]:
    """Wait for DVC's own lock, and hold it throughout, as DVC does not while a stage runs."""
    make_state_folder()
    with ExitStack() as held:
        if not _take_turn(held):
            say("Waiting for another run or DVC command in this study to finish.")
            while not _take_turn(held):
                time.sleep(POLL_SECONDS)
        yield


def make_state_folder() -> None:
    if not DVC_TMP.parent.is_dir():
        raise TapereaderError("There is no study here. `tapereader init` makes one.")
    STATE.mkdir(parents=True, exist_ok=True)


def try_lock(path: Path) -> LockFile | None:
    """The kind of lock that DVC takes. `close` releases it."""
    try:
        return LockFile(str(path))
    except LockError:
        return None


def _take_turn(held: ExitStack) -> bool:
    if not (lock := try_lock(DVC_TMP / "lock")):
        return False
    if _stage_is_running():  # Its DVC wants the lock back, and gives up after three seconds.
        lock.close()
        return False
    held.callback(lock.close)
    (DVC_TMP / "rwlock").unlink(missing_ok=True)
    return True


def _stage_is_running() -> bool:
    """DVC notes who is using each path. A kill leaves that note stale, or cut short."""
    note = DVC_TMP / "rwlock"
    try:
        claims, written = read_json(note), note.stat().st_mtime
    except (FileNotFoundError, ValueError):
        return False
    readers = [reader for own in claims.get("read", {}).values() for reader in own]
    pids = {user["pid"] for user in [*readers, *claims.get("write", {}).values()]}
    return any(_was_alive_at(pid, written) for pid in pids)


def _was_alive_at(pid: int, moment: float) -> bool:
    """False for a later process that was given the same number. Start times are only rough."""
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < moment + 2
    except psutil.NoSuchProcess:
        return False
