"""DVC's own commands, run while the study's lock is held."""

import shutil
from collections.abc import Mapping

from tapereader.flows import processes, recovery, users_dvc
from tapereader.flows.processes import Say


def reproduce(say: Say, *arguments: str, settings: Mapping[str, str] = {}) -> None:
    while not attempt("repro", *arguments, say=say, settings=settings):
        users_dvc.wait(say)


def remove_stale_models(say: Say) -> None:
    """Afterwards a run has a model only if it needs no training.

    DVC removes a stale stage's outputs, and brings back from its run cache any that it has made
    before. For the rest it calls the shell, which here is one that runs nothing.
    """
    reproduce(say, "split")
    no_shell = {"SHELL": shutil.which("false") or "false"}
    reproduce(lambda line: None, "--single-item", "--ignore-errors", "train", settings=no_shell)


def attempt(*arguments: str, say: Say, settings: Mapping[str, str] = {}) -> bool:
    """False if it gave way to a DVC command of the user's, which it does at once."""
    users = users_dvc.Lookout()
    if users.sees_dvc():
        return False
    command = "dvc", "--wait-for-lock", *arguments
    try:
        with recovery.saving_lock():
            processes.run(*command, say=say, settings=settings, stop_if=users.sees_dvc)
    except processes.Stopped:
        return False
    return True
