"""The user's own file, or a folder of them."""

from pathlib import Path

from tapereader.errors import TapereaderError
from tapereader.params.sources import FILE_KEYS, Source, SourceParams
from tapereader.prices.files import price_files
from tapereader.storage import typed_path


def files(settings: SourceParams, store: Path, refresh: bool) -> list[Path]:
    found = price_files(typed_path(str(settings.path)), settings.symbols)
    by_name = {file.name.partition(".")[0].lower(): file for file in found}
    if "instruments" in by_name and (closes := by_name.get("closes")):
        raise TapereaderError(
            f"{settings.path} is laid out for `init --study futures`, and only one of its files "
            f"holds prices. Give {closes}, and {by_name['instruments']} as `instruments`."
        )
    return found


SOURCE = Source(files=files, reads=FILE_KEYS, needs="path", live=True)
