"""Which params are an experiment's. DVC leaves them in params.yaml when the experiment ends."""

import hashlib
import json
import os

from ruamel.yaml import YAML, YAMLError

from tapereader.params.study import PARAMS_FILE
from tapereader.records import git
from tapereader.records.places import spare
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


def _is_running() -> bool:
    return "DVC_EXP_NAME" in os.environ


def _key(params: bytes) -> str:
    """Of the settings that decide results, however the file is laid out."""
    try:
        document = YAML(typ="safe", pure=True).load(params)
        settings = [document[table] for table in ("markets", "agents", "runs")]
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
    except (YAMLError, KeyError, TypeError):
        return ""
