"""Where prices come from. Each file's `SOURCE` is listed in `params.sources.SOURCES`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tapereader.params.sources import SourceParams

if TYPE_CHECKING:
    import pandas as pd


def local_files(settings: SourceParams, store: Path, *, refresh: bool = False) -> list[Path]:
    """The files behind a market, after downloading those missing, or all with `refresh`."""
    files = settings.provider.files
    return files(settings.with_untraded(), store, refresh) if files else []


def load_quotes(settings: SourceParams, store: Path, extra: Sequence[str] = ()) -> pd.DataFrame:
    """A market's rows as its source gives them, not yet checked."""
    from tapereader.prices.reader import read_quotes

    settings = settings.with_untraded()
    if quotes := settings.provider.quotes:
        return quotes(settings, extra)
    return read_quotes(settings, local_files(settings, store), extra)
