"""Take the records to a backup or to another machine, merging both ways."""

from pathlib import Path

from tapereader.errors import TapereaderError
from tapereader.params.study import Params
from tapereader.records import keeping, names, own_prices
from tapereader.records.copies import aside, copy, level
from tapereader.records.places import RECORDS, files_under, home, spare


def sync(folder: Path, params: Params, say: keeping.Say) -> None:
    """`folder` is laid out as a study is, or is new."""
    own = [spare(), *(home() / place for place in RECORDS)]
    if folder.resolve() == home() or any(map(folder.resolve().is_relative_to, own)):
        raise TapereaderError(f"{folder} holds this study's own records. Give another folder.")
    if not folder.parent.is_dir():  # A drive that is not mounted must not pass for a backup.
        raise TapereaderError(f"There is no folder {folder.parent} to make {folder.name} in.")
    folder.mkdir(exist_ok=True)
    set_aside = files_under(aside(), Path())
    with keeping.adding(), keeping.locked():
        here, there = level(home(), folder, *RECORDS)
        if lost := files_under(aside(), Path()) - set_aside:
            say(f"Versions that could not be merged: {len(lost):,}. They are kept in {aside()}.")
        level(spare(), spare(folder), names.NOTES)
        for name in sorted({*own_prices.files(params), *own_prices.files(params, folder)}):
            if _extends(folder / name, name):
                copy(folder / name, name)
                here.append(name)
            elif _extends(name, folder / name):
                copy(name, folder / name)
                there.append(name)
            elif name.read_bytes() != (folder / name).read_bytes():
                say(f"{name} and {folder / name} differ, so both were left as they are.")
    say(f"Files brought here: {len(here):,}. Files taken to {folder}: {len(there):,}.")


def _extends(file: Path, other: Path) -> bool:
    """A price file of the user's may have any layout, so only added rows are carried over."""
    if not (file.is_file() and other.is_file()):
        return file.is_file()
    longer, shorter = file.read_bytes(), other.read_bytes()
    return len(longer) > len(shorter) and longer.startswith(shorter)
