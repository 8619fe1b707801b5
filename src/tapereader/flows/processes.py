"""Child processes that end when their parent does, even if it is killed outright.

The child watches a pipe that only the parent holds open. An orphan would go on writing to a study
after the lock on it was released.
"""

import os
import pkgutil
import runpy
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from tapereader.errors import TapereaderError

Say = Callable[[str], object]
LINES_IN_AN_ERROR = 30
STOP_POLL_SECONDS = 0.1


class Stopped(Exception):
    """The child was ended on purpose."""


@contextmanager
def started(
    program: str, *arguments: str, settings: Mapping[str, str] = {}, **options: Any
) -> Iterator[subprocess.Popen[str]]:
    """Run a module as `python -m` does, or call `module:function`, in a new process.

    Leaving the block ends it, and all that it started.
    """
    # Stages call `tapereader`, which is not on the path under cron or a service manager.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __spec__.name, program, *arguments],
        env={**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", **settings},
        stdin=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        **options,
    ) as child:
        try:
            yield child
        finally:
            _kill(child)


def run(
    program: str,
    *arguments: str,
    say: Say,
    stop_if: Callable[[int], bool] = lambda pid: False,
    **options: Any,
) -> None:
    """Pass on each line that the child prints, and raise its error if it fails.

    `stop_if` is asked again and again, with the child's number.
    """
    last: deque[str] = deque(maxlen=LINES_IN_AN_ERROR)
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    stopped = threading.Event()

    def keep_watch() -> None:
        while child.returncode is None:
            if stop_if(child.pid):
                stopped.set()
                _kill(child)
                return
            time.sleep(STOP_POLL_SECONDS)

    with started(program, *arguments, **pipes, **options) as child:
        threading.Thread(target=keep_watch, daemon=True).start()
        for line in filter(None, map(str.rstrip, child.stdout or ())):
            last.append(line)
            say(line)
        if status := child.wait():
            raise Stopped if stopped.is_set() else TapereaderError(_error_in(list(last), status))


def _error_in(lines: list[str], status: int) -> str:
    if status < 0:
        return "\n".join([f"A process was killed by signal {-status}, after:", *lines[-2:]])
    first = next((at for at, line in enumerate(lines) if line.lower().startswith("error")), 0)
    return "\n".join(lines[first:]).removeprefix("Error: ").removeprefix("ERROR: ")


def _kill(child: subprocess.Popen[str]) -> None:
    if child.poll() is None:
        child.send_signal(signal.SIGSTOP)  # So that it starts nothing more meanwhile.
        _kill_descendants(child.pid)
        child.kill()


def _kill_descendants(pid: int) -> None:
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()


def _end_with_parent(pipe: int) -> None:
    os.read(pipe, 1)
    _kill_descendants(os.getpid())
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, args=[os.dup(0)], daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if ":" in (target := sys.argv.pop(1)):
        sys.exit(pkgutil.resolve_name(target)())
    runpy.run_module(target, run_name="__main__", alter_sys=True)
