"""What `dvc.lock` says of the results on disk."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from tapereader.errors import TapereaderError
from tapereader.params.markets import MarketParams
from tapereader.params.study import PARAMS_FILE

LOCK = Path("dvc.lock")


def locked_stages() -> dict[str, Any]:
    try:
        return YAML(typ="safe", pure=True).load(LOCK)["stages"]
    except FileNotFoundError, YAMLError, TypeError, KeyError:
        raise TapereaderError(f"{LOCK} records no results. Run `dvc repro`.") from None


def scored_markets() -> dict[str, MarketParams]:
    """The settings that each market had when it was last evaluated."""
    return {
        key.removeprefix("markets."): MarketParams.parse(settings)
        for name, stage in locked_stages().items()
        if name.startswith("evaluate@")
        for key, settings in stage["params"][PARAMS_FILE.name].items()
    }


def records(stage: Any, path: Path, content: bytes) -> bool:
    """Whether a locked stage read or wrote this content at this path."""
    return _recorded_md5(stage, path) == _md5(content)


def records_folder(stage: Any, folder: Path) -> bool:
    """The same for a folder as it is now. The lock has the hash of a list of its files' hashes."""
    files = (file for file in folder.rglob("*") if file.is_file())
    names = sorted(file.relative_to(folder).as_posix() for file in files)
    listing = [
        {"md5": _md5((folder / name).read_bytes()), "relpath": name}
        for name in names
        if not name.startswith(".draft-")
    ]
    return _recorded_md5(stage, folder) == f"{_md5(json.dumps(listing).encode())}.dir"


def _recorded_md5(stage: Any, path: Path) -> str | None:
    files = [*stage.get("deps", ()), *stage.get("outs", ())] if stage else []
    return next((file.get("md5") for file in files if file["path"] == path.as_posix()), None)


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
