"""Prices for Python callers.

Bars are a long data frame, oldest first: `timestamp` (naive, in the exchange's time where known),
`symbol`, `open`, `high`, `low`, `close`, `volume`, then any extra columns asked for.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.params.sources import SourceParams
from tapereader.prices.clean import clean
from tapereader.prices.findings import Findings
from tapereader.prices.reader import frame_quotes, read_quotes
from tapereader.prices.sources import local_files


def read_prices(
    path: str | Path,
    *,
    symbols: str | Sequence[str] | None = None,
    encoding: str | None = None,
    raw: bool = False,
    adjusted: bool = False,
    extra: Sequence[str] = (),
    **settings: Any,
) -> pd.DataFrame:
    """Checked bars from a file or a folder, adjusted for splits and dividends unless `raw`.

    `adjusted` states that the prices already are. `extra` names columns of your own to keep.
    `settings` are a market's other keys: `start`, `end`, `columns`, `date_format`, `decimal`,
    `splits` and `accept`. Prices that would falsify a result raise `TapereaderError`.
    """
    return inspect_prices(
        path,
        symbols=symbols,
        encoding=encoding,
        raw=raw,
        adjusted=adjusted,
        extra=extra,
        **settings,
    )[0]


def inspect_prices(
    path: str | Path, *, raw: bool = False, extra: Sequence[str] = (), **settings: Any
) -> tuple[pd.DataFrame, Findings]:
    """As `read_prices`, with what was repaired or looks odd."""
    source = _source(str(path), settings)
    return clean(read_quotes(source, local_files(source, Path()), extra), source, raw=raw)


def to_bars(
    frame: pd.DataFrame | pd.Series,
    *,
    adjusted: bool = False,
    extra: Sequence[str] = (),
    **settings: Any,
) -> pd.DataFrame:
    """Checked bars from a data frame in any layout that a file may have. See `read_prices`."""
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("close" if frame.name is None else frame.name)
    if not isinstance(frame, pd.DataFrame):
        raise TapereaderError(f"Prices must be a pandas DataFrame, not {type(frame).__name__}.")
    source = _source("memory", settings | {"adjusted": adjusted})
    return clean(frame_quotes(frame, source, extra), source)[0]


def _source(path: str, settings: dict[str, Any]) -> SourceParams:
    given = {key: value for key, value in settings.items() if value is not None}
    if isinstance(given.get("symbols"), str):
        given["symbols"] = [symbol.strip() for symbol in given["symbols"].split(",")]
    return SourceParams.parse(given | {"source": "file", "path": path})
