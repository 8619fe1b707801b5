"""DVC's experiments: which params are one's, since DVC leaves them behind, and what one lacks."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from tapereader.errors import TapereaderError
from tapereader.params.study import PARAMS_FILE
from tapereader.records import git
from tapereader.records.places import home, spare
from tapereader.storage import write_bytes

_LAST_PLAIN_RUN = "plain-run"


def note_params() -> None:
    """An experiment that changes nothing from the last plain run makes no params its own."""
    folder, key = spare() / "experiments", _key(PARAMS_FILE.read_bytes())
    plain = folder / _LAST_PLAIN_RUN
    if not _is_running():
        write_bytes(plain, key.encode())
    elif not (plain.is_file() and plain.read_text() == key):
        write_bytes(folder / key, b"")


def is_experiment() -> bool:
    """A commit makes an experiment's params the study's own."""
    if _is_running():
        return True
    key = _key(PARAMS_FILE.read_bytes())
    was_tried = (spare() / "experiments" / key).is_file()
    return was_tried and key != _key(git.show("HEAD", PARAMS_FILE) or b"")


@contextmanager
def naming_untracked() -> Iterator[None]:
    """Explain an error that names a file, or a module, which the study has and its copy lacks.

    The file is not fetched, since the experiment's commit would then not say what it ran.
    """
    try:
        yield
    except TapereaderError as error:
        words = (word.rstrip(".") for word in re.findall(r"[\w./-]{1,200}", str(error)))
        names = (name for word in words for name in (word, f"{word.replace('.', '/')}.py"))
        lacking = [name for name in names if (home() / name).is_file() and not Path(name).is_file()]
        if not lacking:
            raise
        raise TapereaderError(
            f"{error}\nA queued or `--temp` experiment runs in a copy of what git tracks. "
            + (
                f"Name {lacking[0]} by its full path, since it is outside the study."
                if lacking[0].startswith("..")
                else f"Run `git add --force {lacking[0]}`, and start the experiment again."
            )
        ) from None


def _is_running() -> bool:
    return "DVC_EXP_NAME" in os.environ


def _key(params: bytes) -> str:
    """Of the settings that decide results, however the file is laid out."""
    try:
        document = YAML(typ="safe", pure=True).load(params)
        settings = [document[table] for table in ("markets", "agents", "runs")]
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
    except YAMLError, KeyError, TypeError:
        return ""
