"""Notice a DVC command of the user's that changes this study, so that a run can give way to it.

DVC's own lock is not enough. It is released while a stage runs, and a `dvc checkout` or
`dvc exp run` at that moment could put an old output under the stage, to be recorded as new.
"""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from tapereader.flows.processes import Say

WRITERS = {"repro", "run", "apply", "checkout", "pull", "commit", "gc"}
"""`run` and `apply` are those of `dvc exp`."""
HARMLESS = {"--run-all", "--help", "-h"}
"""Queued experiments run in copies of the study, and may take hours."""
POLL_SECONDS = 0.2


class Lookout:
    """Cheap to ask often: it passes over every process that was in another folder at first."""

    def __init__(self) -> None:
        self._folder, pids = Path.cwd(), set(psutil.pids())
        self._elsewhere = pids - {process.pid for process in self._in_study(pids)}

    def sees_dvc(self, ours: int | None = None) -> bool:
        """`ours` is the run's own DVC, whose stages may call DVC too."""
        for process in self._in_study(set(psutil.pids()) - self._elsewhere):
            with suppress(psutil.Error):
                if changes_a_study(process.cmdline()) and not _is_related(process, ours):
                    return True
        return False

    def _in_study(self, pids: Iterable[int]) -> list[psutil.Process]:
        found = []
        for pid in pids:
            with suppress(psutil.Error):  # It has ended, or is another user's.
                process = psutil.Process(pid)
                if Path(process.cwd()).is_relative_to(self._folder):
                    found.append(process)
        return found


def wait(say: Say) -> None:
    if (lookout := Lookout()).sees_dvc():
        say("Waiting for your DVC command in this study to finish.")
        while lookout.sees_dvc():
            time.sleep(POLL_SECONDS)


def changes_a_study(command: list[str]) -> bool:
    """It may begin `dvc`, `python bin/dvc` or `python -m dvc`."""
    names = [Path(word).name for word in command]
    if "dvc" not in names or not names[0].lower().startswith(("dvc", "python")):
        return False
    arguments = set(command[names.index("dvc") + 1 :])
    return bool(arguments & WRITERS) and not arguments & HARMLESS


def _is_related(process: psutil.Process, ours: int | None) -> bool:
    """Our own DVC started it, or this run is one of its stages."""
    line = [process, *process.parents()]
    return ours in (one.pid for one in line) or process in psutil.Process().parents()
