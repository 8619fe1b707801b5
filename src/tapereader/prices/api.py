"""Prices for Python callers.

Bars are a long data frame, oldest first: `timestamp` (naive, in the exchange's time where known),
`symbol`, `open`, `high`, `low`, `close`, `volume`, then any extra columns asked for. Intraday
bars in a known zone other than UTC end with `utc_offset`, in minutes.
"""

import datetime as dt
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.params.idle import refuse_idle
from tapereader.params.sources import Move, SourceParams
from tapereader.prices.bars import SETTINGS
from tapereader.prices.clean import clean
from tapereader.prices.findings import Findings, PricesRefused
from tapereader.prices.panel import CLOCK, VALUE_FACTORS
from tapereader.prices.reader import frame_quotes
from tapereader.prices.sources import load_quotes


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
    `returns`, `timezone`, `exchange`, `splits`, `accept` and `resample`. Prices that would falsify
    a result raise `TapereaderError`.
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
    path: str | Path,
    *,
    raw: bool = False,
    extra: Sequence[str] = (),
    **settings: Any,
) -> tuple[pd.DataFrame, Findings]:
    """As `read_prices`, with what was repaired or looks odd."""
    source = _source(str(path), settings)
    quotes = load_quotes(source, Path(), extra)
    return check_quotes(quotes, source, raw=raw)


def to_bars(frame: pd.DataFrame | pd.Series, **settings: Any) -> pd.DataFrame:
    return inspect_frame(frame, **settings)[0]


def inspect_frame(
    frame: pd.DataFrame | pd.Series,
    *,
    adjusted: bool | None = None,
    extra: Sequence[str] = (),
    **settings: Any,
) -> tuple[pd.DataFrame, Findings]:
    """Checked bars from a data frame in any layout that a file may have. See `inspect_prices`.

    A frame from `read_prices` carries what was settled about it, which need not be said again.
    """
    source = _source("memory", settings | {"adjusted": adjusted})
    quotes, source = quotes_in(frame, source, extra)
    return check_quotes(quotes, source, frame.attrs)


def quotes_in(
    frame: pd.DataFrame | pd.Series, source: SourceParams, extra: Sequence[str]
) -> tuple[pd.DataFrame, SourceParams]:
    """A frame's quotes, and `source` with the settings that the frame carries."""
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("close" if frame.name is None else frame.name)
    if not isinstance(frame, pd.DataFrame):
        raise TapereaderError(f"Prices must be a pandas DataFrame, not {type(frame).__name__}.")
    carried = _source("memory", frame.attrs.get(SETTINGS, {}))
    unsaid = carried.model_fields_set - source.model_fields_set - {"accept"}
    source = source.model_copy(update={key: getattr(carried, key) for key in {*unsaid, "path"}})
    quotes = frame_quotes(frame, source.with_untraded(), extra)
    held = set(map(str.casefold, source.benchmark_symbols))
    unchecked = [symbol for symbol in source.context_symbols if symbol.casefold() not in held]
    symbols = quotes["symbol"].array.categories.difference(unchecked)
    accept = (*source.accept, *_of_symbols(carried.accept, symbols))
    return quotes, source.model_copy(update={"accept": accept})


def check_quotes(
    quotes: pd.DataFrame,
    source: SourceParams,
    attrs: Mapping[Any, Any] = {},
    *,
    history: bool = False,
    raw: bool = False,
    price_limit: float | None = None,
) -> tuple[pd.DataFrame, Findings]:
    """`attrs` are those of the frame that the quotes came from.

    With `history`, bars before `start` are kept too, back to the last fault among them.
    """
    bars, findings = (
        _with_history(quotes, source)
        if history
        else clean(quotes, source, raw=raw, price_limit=price_limit)
    )
    # Weights may still be stamped as the file was, before its bars got their dates.
    for leads in ("wall_leads", "utc_leads"):
        bars.attrs[CLOCK][leads] += tuple(attrs.get(CLOCK, {}).get(leads, ()))
    if VALUE_FACTORS in attrs:
        bars.attrs.setdefault(VALUE_FACTORS, attrs[VALUE_FACTORS])
    return bars, findings


def _of_symbols(moves: Sequence[Move], symbols: pd.Index) -> list[Move]:
    """The frame may have lost symbols since it was read."""
    present = {symbol.casefold() for symbol in symbols}
    return [
        move
        for move in moves
        if (move.symbol.casefold() in present if move.symbol else len(symbols) == 1)
    ]


def _with_history(quotes: pd.DataFrame, source: SourceParams) -> tuple[pd.DataFrame, Findings]:
    """A fault before `start` shortens the history, and stops nothing."""
    first = None
    while True:
        try:
            bars, findings = clean(quotes, source.model_copy(update={"start": first}))
        except PricesRefused as refusal:
            if not source.start or first == source.start:
                raise
            days = [each.timestamp[:10] for each in refusal.findings.fatal if each.timestamp]
            after = str(pd.Timestamp(max(days)).date() + dt.timedelta(days=1)) if days else None
            # The second try that fails goes straight to `start`, so there are three at most.
            first = min(after, source.start) if after and not first else source.start
        else:
            if first:
                message = f"bars before {first} have faults, and were left out of the history."
                findings.note("warning", "history", message)
            return bars, findings


def _source(path: str, settings: dict[str, Any]) -> SourceParams:
    given = {key: value for key, value in settings.items() if value is not None}
    if isinstance(given.get("symbols"), str):
        given["symbols"] = [symbol.strip() for symbol in given["symbols"].split(",")]
    source = SourceParams.parse(given | {"source": "file", "path": path})
    refuse_idle(source)
    return source
