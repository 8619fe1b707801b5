"""The user's price files inside the study, which git must not roll back.

Git is told to ignore them. One that some revision tracks all the same gets a spare copy.
"""

from contextlib import suppress
from pathlib import Path

from tapereader.errors import TapereaderError
from tapereader.params.study import Params
from tapereader.prices.files import price_files
from tapereader.records import git
from tapereader.records.copies import copy, same
from tapereader.records.places import files_under, spare
from tapereader.storage import typed_path, write_bytes

BEFORE_APPLY = "refs/exps/apply/stash"
"""Where `dvc exp apply` puts the workspace that it replaces."""


def places(params: Params) -> list[Path]:
    """The markets' files and folders that lie in the study, from its folder."""
    paths = {typed_path(market.path).resolve() for market in params.markets.values() if market.path}
    return sorted(path.relative_to(Path.cwd()) for path in paths if path.is_relative_to(Path.cwd()))


def files(params: Params, root: Path = Path()) -> list[Path]:
    """Those that `root` has. A missing one is for `prepare` to name."""
    found = set()
    for place in places(params):
        with suppress(TapereaderError):
            found |= {file.relative_to(root) for file in price_files(root / place)}
    return sorted(found)


def spare_copies() -> Path:
    return spare() / "own"


def restore(params: Params) -> list[Path]:
    """Undo what git did to them since the last look, and keep what the user did."""
    if not (git.is_used() and (own := places(params))):
        return []
    folder, history = spare_copies(), git.history(own)
    stamp, restored = folder / ".looked", []
    looked = stamp.stat().st_mtime if stamp.is_file() else 0.0
    revisions = [one for one in ("HEAD", BEFORE_APPLY) if _is_newer(one, looked)]
    for name in sorted(history.keys() & {*files(params), *files_under(folder, Path())}):
        kept = folder / name
        if kept.is_file() and (revisions or not same(name, kept)):
            longest = _longest(name, kept, revisions)
            if _was_rolled_back(name, longest, history[name], looked):
                write_bytes(name, longest)
                restored.append(name)
        if name.is_file() and not same(name, kept):
            copy(name, kept)
    write_bytes(stamp, b"")
    return restored


def _is_newer(revision: str, moment: float) -> bool:
    return git.has(revision) and int(git.text("log", "-1", "--format=%ct", revision)) >= int(moment)


def _longest(name: Path, kept: Path, revisions: list[str]) -> bytes:
    """Rows that came and went between two looks are only in git."""
    return max([kept.read_bytes(), *(git.show(one, name) or b"" for one in revisions)], key=len)


def _was_rolled_back(name: Path, longest: bytes, blobs: dict[str, int], looked: float) -> bool:
    """A shorter file that git already had is git's doing. Any other is the user's own edit."""
    if not name.is_file():
        return True
    if name.stat().st_size >= len(longest):
        return False
    return blobs.get(git.text("hash-object", "--", name), float("inf")) <= looked
