"""Named arrays with a JSON header in one `.npz` file: no pickle, and the same bytes each time."""

import json
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from tapereader.errors import TapereaderError
from tapereader.storage import replacing

HEADER = "header"


def write_archive(path: Path, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    members: dict[str, Any] = {HEADER: np.array(json.dumps(header)), **arrays}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **members)


def read_archive(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        return json.loads(str(arrays.pop(HEADER))), arrays
    except BadZipFile, EOFError, KeyError, ValueError:
        raise TapereaderError(f"{path} is damaged. Run `dvc repro` to make it again.") from None
