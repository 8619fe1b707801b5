"""Which of a table's columns belong to which symbol: one symbol, long, wide or two-level."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.params.sources import Columns
from tapereader.prices.columns import (
    CLOSES,
    VALUES,
    Fields,
    field_of,
    find_fields,
    plain,
    split_heading,
)
from tapereader.prices.dates import looks_like_date
from tapereader.prices.names import tickers_in
from tapereader.prices.numbers import stripped
from tapereader.prices.panel import PRICES
from tapereader.prices.tables import Table
from tapereader.prices.wide import asset_columns, remedies, unknown_numbers
from tapereader.spreadsheet import unescape

LEADING_COLUMNS = 3
"""Dates under an unknown heading are looked for among this many columns."""
SAMPLE_ROWS = 20_000
WITHIN_RANGE = 0.95
"""With no header, this share of bars must have their highest price second and lowest third."""
_NUMBER = re.compile(r"[\d.,]+")


@dataclass(frozen=True)
class Layout:
    table: Table
    date: int
    clock: int | None
    blocks: dict[str | None, Fields]
    """Each symbol's columns. The one key is None where headings name no symbol."""
    labels: list[str | None]
    """The symbol over each column."""
    assumed: bool = False
    """There was no header, so the usual order of columns was assumed."""


def find_layout(table: Table, stated: Columns, symbols: Sequence[str] = ()) -> Layout:
    """A heading that is one of `symbols` is an asset, unless the table has a column of closes."""
    assumed = not table.header and stated.close is None
    if not table.header:
        numbered = [str(at + 1) for at in range(table.cells.shape[1])]
        table = replace(table, header=_usual_header(table) if assumed else numbered)
    table, labels = _symbol_level(table)
    fields = find_fields(table.header, stated, table.name)
    is_open = not labels and stated.close is None and stated.adj_close is None
    assets = asset_columns(table, fields, symbols) if is_open else []
    if stated.symbol:
        fields.pop("permno", None)
    date, clock = _time_columns(table, _without(fields, assets), stated)
    fields = _without(fields, [date]) | {"timestamp": [date]}

    blocks: dict[str | None, Fields] = {}
    if labels:
        for field, positions in _without(fields, [date, clock]).items():
            for at in filter(labels.__getitem__, positions):
                blocks.setdefault(labels[at], {}).setdefault(field, []).append(at)
    elif assets:
        for at in assets:
            if at != date and blocks.setdefault(table.header[at], {"close": [at]})["close"] != [at]:
                raise TapereaderError(f"{table.name} has two columns named '{table.header[at]}'.")
    else:
        blocks = {None: fields}
    if not blocks or not all(CLOSES & own.keys() for own in blocks.values()):
        unknown = unknown_numbers(table, fields)
        mend = remedies(unknown[0] if len(unknown) == 1 else None, unknown * (len(unknown) > 1))
        raise TapereaderError(
            f"{table.name} has no column of closes among {_listed(table)}. {mend}"
        )
    return Layout(table, date, clock, blocks, labels or [None] * len(table.header), assumed)


def _without(fields: Fields, positions: Sequence[int | None]) -> Fields:
    rest = {field: [at for at in own if at not in positions] for field, own in fields.items()}
    return {field: own for field, own in rest.items() if own}


def confirm_usual_order(name: str, values: dict[str, np.ndarray], times: np.ndarray) -> None:
    """With no header, the prices themselves must bear out open, high, low, close."""
    if not values.keys() >= set(PRICES):
        raise _no_header(name)
    prices = np.array([values[price] for price in PRICES])[:, np.argsort(times)]
    prices = prices[:, np.isfinite(prices).all(axis=0)]
    open_, high, low, close = prices
    ranged = ((high == prices.max(axis=0)) & (low == prices.min(axis=0))).sum()
    later, earlier = np.abs(open_[1:] - close[:-1]).sum(), np.abs(open_[:-1] - close[1:]).sum()
    if ranged < WITHIN_RANGE * len(close) or later > earlier:
        raise _no_header(name)


def _no_header(name: str) -> TapereaderError:
    return TapereaderError(
        f"{name} has no header, and its columns are not date, open, high, low, close. "
        'Add a header, or number them, as in `columns: {timestamp: "1", close: "2"}`.'
    )


def _usual_header(table: Table) -> list[str]:
    width = table.cells.shape[1]
    timed = stripped(table.cells[1].head(20)).str.fullmatch(r"\s*\d\d?:\d\d(:\d\d)?\s*").any()
    header = ["date", *["time"] * bool(timed), *PRICES]
    if width < len(header):
        raise _no_header(table.name)
    return (header + ["volume"] + [""] * width)[:width]


def _symbol_level(table: Table) -> tuple[Table, list[str | None]]:
    """Find each column's symbol in a second header row, as yfinance writes, or in its heading."""
    if "symbol" in map(field_of, table.header[1:]):
        return table, []
    for headings, symbols, cells in _second_levels(table):
        joined = [heading + symbol for heading, symbol in zip(headings, symbols, strict=True)]
        if {"bid_close", "ask_close"} <= set(map(field_of, joined)):
            return replace(table, header=joined, cells=cells), []
        fields = [field_of(heading) for heading in headings]
        priced = {symbols[at] for at, field in enumerate(fields) if field in VALUES}
        closed = {symbols[at] for at, field in enumerate(fields) if field in CLOSES}
        if closed and closed == priced and all(map(plain, closed)):
            labels = [symbol if symbol in closed else None for symbol in symbols]
            return replace(table, header=headings, cells=cells), labels
    return table, []


def _second_levels(table: Table) -> Iterator[tuple[list[str], list[str], pd.DataFrame]]:
    header, cells = table.header, table.cells
    above = [*table.above, *[""] * len(header)][: len(header)]
    if not table.separator:
        yield header, above, cells
    elif len(cells):
        below = [unescape(str(cell).strip()) for cell in cells.iloc[0]]
        # The first cell of each row is that level's name, such as `Price` or `Ticker`.
        unlabelled = ["" if plain(header[0]) == "price" else header[0], *header[1:]]
        is_text = not any(looks_like_date(cell) or _NUMBER.fullmatch(cell) for cell in below)
        if field_of(below[0]) == "symbol" or (is_text and not (below[0] and unlabelled[0])):
            yield _filled(unlabelled, below), below, _without_index_name(cells.iloc[1:])
        if not unlabelled[0] and (not above[0] or field_of(above[0]) == "symbol"):
            yield unlabelled, _filled(above, header), _without_index_name(cells)
        elif len(set(closes := [h for h in header if field_of(h) == "close"])) < len(closes):
            yield header, tickers_in(_filled(above, header)), cells
    if not {"close", "adj_close"} & set(map(field_of, header)):
        pairs = [split_heading(heading) or (heading, "") for heading in header]
        yield [field for field, _ in pairs], [symbol for _, symbol in pairs], cells


def _without_index_name(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.iloc[1:] if len(cells) and field_of(str(cells.iat[0, 0])) == "timestamp" else cells


def _filled(row: list[str], lower: list[str]) -> list[str]:
    """A spreadsheet merges an upper row's repeats, which leaves only the first of each."""
    filled = row[:2]
    for cell, under in zip(row[2:], lower[2:], strict=True):
        filled.append(cell or (under and filled[-1]))
    return filled


def _time_columns(table: Table, fields: Fields, stated: Columns) -> tuple[int, int | None]:
    dates, clocks = fields.get("timestamp", []), fields.get("time", [])
    if dated := [at for at in (*dates[:1], *clocks, *dates[1:]) if at in table.dated]:
        if clocks and clocks[0] not in dated:
            return dated[0], clocks[0]
        # Beside a column of days, another may have the whole timestamp.
        if len(dated) > 1 and stated.timestamp is None and _repeats(table, fields, dated[0]):
            return max(dated, key=lambda at: table.cells[at].nunique()), None
        return dated[0], None
    if dates or clocks:
        return [*dates, *clocks][0], clocks[0] if dates and clocks else None
    for at in filter(range(LEADING_COLUMNS).__contains__, table.dated):
        # yfinance leaves the name of a header level, `Price`, over the dates.
        if field_of(table.header[at]) not in VALUES or (at, plain(table.header[0])) == (0, "price"):
            return at, None
    raise TapereaderError(
        f"{table.name} has no column of dates among {_listed(table)}. "
        "Name it, as in `columns: {timestamp: Day}` or --column timestamp=Day."
    )


def _repeats(table: Table, fields: Fields, date: int) -> bool:
    """Whether one asset has several rows under one of these dates."""
    rows = table.cells[[date, *fields.get("symbol", [])[:1]]]
    return rows.head(SAMPLE_ROWS).astype(str).duplicated().any()


def _listed(table: Table) -> str:
    return ", ".join(repr(heading[:30]) for heading in table.header[:12])
