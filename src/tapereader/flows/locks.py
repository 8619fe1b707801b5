"""One run at a time in a study.

The operating system releases these locks when their holder dies, so a kill leaves none behind.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from tapereader.flows import recovery, users_dvc
from tapereader.flows.processes import Say
from tapereader.flows.state import STATE, make_state_folder

RUN_LOCK = STATE / "run.lock"
POLL_SECONDS = 0.2


@contextmanager
def study_lock(say: Say) -> Iterator[None]:
    """Wait for any other run and for the user's own DVC, then mend what a killed run left."""
    make_state_folder()
    lock = FileLock(RUN_LOCK)
    if not try_lock(lock):
        say("Waiting for another run in this study to finish.")
        lock.acquire(poll_interval=POLL_SECONDS)
    try:
        users_dvc.wait(say)
        recovery.after_kill()
        yield
    finally:
        lock.release()


def try_lock(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True
