"""Which files hold a market's prices, and their bytes, unpacked within the limits."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from tapereader.errors import TapereaderError, suggest
from tapereader.prices import limits
from tapereader.prices.names import SUFFIXES, first_word, own_names

PACKED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NOT_PRICES = re.compile(r"[.~]|(readme|licen[cs]e|notes?)(\.|$)", re.IGNORECASE)
_DAMAGED = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def price_files(path: Path, symbols: Sequence[str] = ()) -> list[Path]:
    """The file itself, or those of a folder that can hold `symbols`."""
    if not path.is_dir():
        require_file(path)
        return [path]
    names = _tables_among((child.name for child in path.iterdir() if child.is_file()), path.name)
    return [path / name for name in _named_for(names, symbols, path.resolve().name)]


def require_file(path: Path) -> None:
    if not path.exists():
        beside = [child.name for child in path.parent.glob("*") if _is_table(child.name)]
        hint = f" {suggest(path.name, sorted(beside))}" if beside else ""
        raise TapereaderError(f"There is no file {path}.{hint}")
    if path.is_dir():
        raise TapereaderError(f"{path} is a folder, and a file is needed.")


def contents(path: Path, symbols: Sequence[str] = ()) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of a file, or of each table in a zip archive."""
    require_file(path)
    if path.stat().st_size > limits.MAX_BYTES:
        raise too_large(path.name, limits.MAX_BYTES)
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        try:
            if suffix == ".zip":
                yield from _members(zipfile.ZipFile(file), path.name, symbols)
            elif suffix in PACKED:
                yield path.name, _within_limit(PACKED[suffix](file), path.name)
            else:  # A pipe has no size to check beforehand.
                yield path.name, file.read() if path.is_file() else _within_limit(file, path.name)
        except _DAMAGED as error:
            raise TapereaderError(f"{path.name} cannot be unpacked: {error}.") from None


def too_large(name: str, limit: int) -> TapereaderError:
    return TapereaderError(
        f"{name} is over the limit of {limit / 1e6:,g} MB, unpacked. "
        "Split it into several files in one folder."
    )


def _members(
    archive: zipfile.ZipFile, name: str, symbols: Sequence[str]
) -> Iterator[tuple[str, bytes]]:
    members = _named_for(_tables_among(archive.namelist(), name), symbols, name)
    if sum(archive.getinfo(member).file_size for member in members) > limits.MAX_BYTES:
        raise too_large(name, limits.MAX_BYTES)
    for member in members:
        with archive.open(member) as stream:
            yield member, _within_limit(stream, name)


def _within_limit(stream: Any, name: str) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(1 << 24):
        chunks.append(chunk)
        if (size := size + len(chunk)) > limits.MAX_BYTES:
            raise too_large(name, limits.MAX_BYTES)
    return b"".join(chunks)


def _is_table(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix.lower() in SUFFIXES and not _NOT_PRICES.match(path.name)


def _tables_among(names: Iterable[str], place: str) -> list[str]:
    tables = sorted(filter(_is_table, names))
    if not tables:
        raise TapereaderError(f"{place} holds no price files ({', '.join(SUFFIXES)}).")
    if len(tables) > limits.MAX_FILES:
        raise TapereaderError(f"{place} holds more than the limit of {limits.MAX_FILES:,} files.")
    return tables


def _named_for(names: list[str], symbols: Sequence[str], folder: str) -> list[str]:
    """The files named for `symbols`, or all of them if some symbol has none of its own."""
    exact: dict[str, list[str]] = {}
    loose: dict[str, list[str]] = {}
    for name in names if symbols else ():
        for key in own_names(name, folder):
            exact.setdefault(key, []).append(name)
        loose.setdefault(first_word(name).casefold(), []).append(name)
    found = [exact.get(key) or loose.get(key, []) for key in map(str.casefold, symbols)]
    return sorted({name for own in found for name in own}) if found and all(found) else names
