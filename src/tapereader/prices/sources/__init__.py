"""Where prices come from: one file for each `source` of params, under the same name.

A source defines `files(settings, store, refresh)` if its prices are files on disk, and
`quotes(settings, files, extra)` unless the file reader serves. Sources import pandas and their
clients only inside functions, because every `dvc repro` asks for the files.
"""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from tapereader.params.sources import SourceParams

if TYPE_CHECKING:
    import pandas as pd


def local_files(settings: SourceParams, store: Path, *, refresh: bool = False) -> list[Path]:
    """The files behind a market, after downloading those missing, or all with `refresh`."""
    if settings.source == "cartpole":
        return []
    source = import_module(f"{__name__}.{settings.source}")
    return source.files(settings, store, refresh) if hasattr(source, "files") else []


def load_quotes(settings: SourceParams, store: Path, extra: Sequence[str] = ()) -> "pd.DataFrame":
    """A market's rows as its source gives them, not yet checked."""
    from tapereader.prices.reader import read_quotes

    source = import_module(f"{__name__}.{settings.source}")
    return getattr(source, "quotes", read_quotes)(settings, local_files(settings, store), extra)
