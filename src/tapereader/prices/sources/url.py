"""Files on the web, each pinned by its checksum, or a local copy of them."""

import hashlib
from functools import partial
from pathlib import Path
from typing import Any

from tapereader.errors import TapereaderError
from tapereader.params.sources import FILE_KEYS, PinnedFile, Source, SourceParams
from tapereader.prices.files import require_file
from tapereader.prices.sources.download import TryAgain, reply_chunks, with_retries
from tapereader.prices.sources.store import VERSION
from tapereader.storage import typed_path


def files(settings: SourceParams, store: Path, refresh: bool) -> list[Path]:
    """A pinned file cannot change, so `refresh` has nothing to add."""
    if settings.path:
        return [_local_copy(pin, typed_path(settings.path)) for pin in settings.files]
    return [
        _stored(pin, store / VERSION / "url" / pin.sha256[:16].lower()) for pin in settings.files
    ]


def _matches(path: Path, pin: PinnedFile) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == pin.sha256.lower()


def _local_copy(pin: PinnedFile, place: Path) -> Path:
    path = place if place.is_file() else place / pin.name
    require_file(path)
    if not _matches(path, pin):
        raise TapereaderError(
            f"{path} does not have the pinned checksum, so it is not a copy of {pin.url}. "
            "To use it anyway, set `source: file`."
        )
    return path


def _stored(pin: PinnedFile, folder: Path) -> Path:
    path = folder / pin.name
    if not (path.is_file() and _matches(path, pin)):
        try:
            with_retries(partial(_retrieve, pin, folder))
        except TapereaderError as error:
            raise TapereaderError(
                f"{pin.url} could not be downloaded: {error} If you have a copy, give its folder "
                "as the market's `path`."
            ) from None
    return path


def _retrieve(pin: PinnedFile, folder: Path) -> None:
    import pooch

    def download(url: str, draft: str, _: Any) -> None:
        with Path(draft).open("wb") as file:
            file.writelines(reply_chunks(url))

    try:
        pooch.retrieve(pin.url, f"sha256:{pin.sha256}", pin.name, folder, downloader=download)
    except TapereaderError:
        raise
    except ValueError:
        raise TryAgain("what arrived does not have the pinned checksum.") from None


SOURCE = Source(files=files, reads=(*FILE_KEYS, "files"), needs="files")
