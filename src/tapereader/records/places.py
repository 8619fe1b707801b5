"""Where a study's records are, and where their spare copy is."""

import os
from pathlib import Path

STORE = Path("data/store")
FORWARD = Path("forward")
TUNING = Path("tuning")
RECORDS = (STORE, FORWARD, TUNING)
SEAL = STORE / ".seal"
"""No old `dvc.lock` lists it, so DVC deletes it whenever it rolls the store back.

It also keeps `dvc checkout` from removing the store as a former output that nobody has touched.
"""


def home() -> Path:
    """The study's folder, even from the copy in which a queued or `--temp` experiment runs."""
    root = Path(os.environ.get("DVC_ROOT", ".")).resolve()
    return root if Path.cwd().is_relative_to(root / ".dvc") else Path.cwd()


def spare(study: Path | None = None) -> Path:
    """Inside `.git` where there is one, since even `git clean` leaves that alone."""
    study = study or home()
    return study / (".git/tapereader" if (study / ".git").is_dir() else ".tapereader")


def files_under(root: Path, *places: Path) -> set[Path]:
    """Relative to `root`. Hidden and `.pending` files are locks and drafts."""
    found = (file for place in places for file in (root / place).rglob("[!.]*"))
    return {
        file.relative_to(root) for file in found if file.is_file() and file.suffix != ".pending"
    }
