"""Keep a study's records and their spare copy level, so that neither git nor DVC can lose one."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from tapereader.errors import TapereaderError
from tapereader.params.study import Params
from tapereader.records import git, names, own_prices, written
from tapereader.records.copies import copy, level, same, set_aside
from tapereader.records.merging import is_correction
from tapereader.records.places import (
    FORWARD,
    RECORDS,
    SEAL,
    STORE,
    TUNING,
    files_under,
    home,
    spare,
)
from tapereader.storage import append_lines, write_bytes

Say = Callable[[str], object]


def restore(params: Params | None, say: Say) -> None:
    """Put back what was deleted or rolled back, and copy what is new to the spare."""
    with locked():
        _recover_from_git()
        rolled_back = not SEAL.is_file()
        restored = _level_with_spare(home())
        if home() != Path.cwd():  # An experiment's copy starts with only what git tracks.
            _level_with_spare(Path.cwd())
            for name in own_prices.files(params, home()) if params else ():
                copy(home() / name, name)
        else:
            restored += own_prices.restore(params) if params else []
            restored += written.restore_users_files(rolled_back)
    if restored:
        more = f" and {len(restored) - 1:,} more" * (len(restored) > 1)
        say(
            f"Restored {restored[0]}{more}, which had been removed or rolled back. To be rid of "
            f"a record, run `tapereader records forget {shlex.quote(str(restored[0]))}`."
        )


def settle(params: Params, say: Say) -> None:
    """As `restore`, and then fit the records to these params: their names and their files."""
    restore(params, say)
    with adding(), locked():
        git.ignore([*RECORDS, *own_prices.files(params)])
        for line in names.follow(params.markets):
            say(line)


@contextmanager
def adding() -> Iterator[None]:
    """Copy to the spare all that the block writes to the records, even if it then fails."""
    before = _stamps()
    try:
        yield
    finally:
        with locked():
            for name, _ in _stamps().items() - before.items():
                copy(name, spare() / name)


def forget(path: Path, params: Params) -> int:
    """Set a record aside, or a folder of them. A price file of the user's stays where it is."""
    name = path.resolve().relative_to(home()) if path.resolve().is_relative_to(home()) else path
    with locked():
        records = _within(name, files_under(home(), *RECORDS))
        own = _within(name, files_under(own_prices.spare_copies(), Path()))
        if not records and not own:
            places = ", ".join(map(str, [*RECORDS, *own_prices.places(params)]))
            raise TapereaderError(f"{path} holds no record. Records are in {places}.")
        for record in records:
            set_aside(record, record.read_bytes())
            (spare() / record).unlink(missing_ok=True)
            record.unlink()
        for file in own:
            set_aside(file, (own_prices.spare_copies() / file).read_bytes())
            (own_prices.spare_copies() / file).unlink()
    return len(records) + len(own)


@contextmanager
def locked() -> Iterator[None]:
    spare().mkdir(exist_ok=True)
    with FileLock(spare() / ".lock"):
        append_lines(spare() / ".gitignore", ["*"])
        yield


def _level_with_spare(study: Path) -> list[Path]:
    is_sealed = (study / SEAL).is_file()
    for name in files_under(study, STORE) & files_under(spare(), STORE) if is_sealed else ():
        own, kept = study / name, spare() / name
        if not same(own, kept) and is_correction(kept.read_bytes(), own.read_bytes()):
            set_aside(name, kept.read_bytes())
            copy(own, kept)
    restored = level(study, spare(), *RECORDS, rolled_back=not is_sealed)[0]
    if not is_sealed:
        write_bytes(study / SEAL, b"")
    return restored


def _recover_from_git() -> None:
    """Earlier releases kept two kinds in git, so a pull of the upgrade deletes them. Once only."""
    done = spare() / ".read-git"
    if git.is_used() and home() == Path.cwd() and not done.is_file():
        for name, blobs in git.history([FORWARD, TUNING]).items():
            if not (name.is_file() or name.name.startswith(".")):
                write_bytes(name, git.run("cat-file", "blob", next(iter(blobs))))
        done.touch()


def _stamps() -> dict[Path, tuple[int, int]]:
    found = ((name, name.stat()) for name in files_under(Path(), *RECORDS))
    return {name: (status.st_size, status.st_mtime_ns) for name, status in found}


def _within(place: Path, files: set[Path]) -> list[Path]:
    return sorted(file for file in files if file.is_relative_to(place))
