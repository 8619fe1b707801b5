"""The user's own file, or a folder of them."""

from pathlib import Path

from tapereader.params.sources import FILE_KEYS, Source, SourceParams
from tapereader.prices.files import price_files
from tapereader.storage import typed_path


def files(settings: SourceParams, store: Path, refresh: bool) -> list[Path]:
    return price_files(typed_path(str(settings.path)), settings.symbols)


SOURCE = Source(files=files, reads=FILE_KEYS, needs="path", live=True)
