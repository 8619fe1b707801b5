"""DVC, run in a child process while its parent holds the study's lock."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tapereader.flows import processes
from tapereader.flows.processes import Say
from tapereader.storage import replacing

_STALE = "To train: "


def reproduce(say: Say, *targets: str) -> None:
    processes.run(f"{__name__}:_reproduce", *targets, say=say)


def untrained_runs(say: Say) -> list[str]:
    """Bring the training files up to date, and name the runs that DVC would then train."""
    lines: list[str] = []

    def hear(line: str) -> None:
        lines.append(line)
        say(line)

    processes.run(f"{__name__}:_list_untrained", say=hear)
    return [line.removeprefix(_STALE) for line in lines if line.startswith(_STALE)]


def record_trained(runs: Iterable[str], say: Say) -> None:
    """Tell DVC that these runs' models came from their present inputs.

    Only `prepare` changes a fingerprint, so a run whose settings were edited meanwhile is stale
    again at the next `dvc repro`.
    """
    processes.run(f"{__name__}:_commit", *runs, say=say)


def _reproduce() -> int:
    return _dvc("repro", *sys.argv[1:])


def _commit() -> int:
    return _dvc("commit", "--force", *(f"train@{run}" for run in sys.argv[1:]))


def _list_untrained() -> int:
    from dvc.repo import Repo
    from dvc.stage.cache import RunCacheNotFoundError

    if status := _dvc("repro", "split"):
        return status
    with Repo() as repo, repo.lock:
        for stage in repo.stage.collect("train"):
            if stage.frozen or not stage.changed():
                continue
            stage.remove_outs()
            try:  # Settings that were trained before come back from DVC's run cache.
                repo.stage_cache.restore(stage)
            except RunCacheNotFoundError:
                print(f"{_STALE}{stage.name.partition('@')[2]}")
    return 0


def _dvc(*arguments: str) -> int:
    """DVC's command line, less its locks, and writing `dvc.lock` whole or not at all.

    Left to itself it empties `dvc.lock` and its note of busy paths before it writes them, and
    after a kill or a full disk at that moment every later command fails.
    """
    from unittest.mock import patch

    from dvc.cli import main
    from dvc.lock import LockNoop
    from dvc.utils.serialize._common import _dump_data as dump

    def dump_whole(path: str, *rest: Any, **options: Any) -> None:
        with replacing(Path(path)) as draft:
            dump(str(draft), *rest, **options)

    patch("dvc.lock.make_lock", LockNoop).start()
    patch("dvc.rwlock.rwlock", lambda *arguments: nullcontext()).start()
    patch("dvc.utils.serialize._common._dump_data", dump_whole).start()
    return main(list(arguments))
