"""Which release's pipeline a study has. `dvc.yaml` says so, and so each revision has its own."""

import re
from pathlib import Path

from tapereader.errors import TapereaderError

PIPELINE = Path("dvc.yaml")
FORMAT = 3
UNMARKED = 1
"""The format of release 0.1.0, which wrote no number."""
UPGRADE = "This study was made by an earlier Tapereader. Run `tapereader upgrade` in its folder."


def study_format() -> int | None:
    """None outside a study."""
    text = PIPELINE.read_bytes() if PIPELINE.is_file() else b""
    if b"tapereader stage " not in text:
        return None
    marked = re.search(rb"\bstudy_format: *(\d+)", text)
    return int(marked[1]) if marked else UNMARKED


def refuse_newer() -> None:
    if (study_format() or FORMAT) > FORMAT:
        raise TapereaderError("This study was made by a newer Tapereader. Install that to open it.")


def require_current() -> None:
    refuse_newer()
    if (study_format() or FORMAT) < FORMAT:
        raise TapereaderError(UPGRADE)
