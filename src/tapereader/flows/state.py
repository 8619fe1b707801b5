"""The flows' own folder. Neither git nor DVC tracks it, and nothing in it says what is stale."""

from pathlib import Path

from tapereader.errors import TapereaderError
from tapereader.storage import append_lines

STATE = Path(".tapereader/flows")


def make_state_folder() -> None:
    if not Path("dvc.yaml").is_file():
        raise TapereaderError("There is no study here. `tapereader init` makes one.")
    STATE.mkdir(parents=True, exist_ok=True)
    append_lines(STATE / ".gitignore", ["*"])
