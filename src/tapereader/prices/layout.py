"""Which of a table's columns belong to which symbol: one symbol, long, wide or two-level."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import filterfalse

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.params.sources import Columns
from tapereader.prices.columns import field_of, find_fields, plain, split_heading
from tapereader.prices.dates import looks_like_date
from tapereader.prices.numbers import as_text, matches
from tapereader.prices.panel import PRICES
from tapereader.prices.tables import Table
from tapereader.spreadsheet import unescape

Fields = dict[str, list[int]]
MEND = "Say which column holds what, as in `columns: {close: Kurs}` or --column close=Kurs."
_CLOSES = {"close", "adj_close"}
_VALUES = {*PRICES, *_CLOSES, "volume"}
_PROOF_OF_BARS = {*_CLOSES, "high", "volume"}
_TICKERS_LIKE_PRICES = ("NAV", "MAX", "HIGH")
_TICKERS_LIKE_TIMES = ("TIME", "DAY", "DT", "DATA")
_NUMBER = re.compile(r"[\d.,]+")
_TICKER = re.compile(r"[A-Z\d.^=-]+")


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


def find_layout(table: Table, stated: Columns) -> Layout:
    assumed = not table.header and stated.close is None
    if not table.header:
        numbered = [str(at + 1) for at in range(table.cells.shape[1])]
        table = replace(table, header=_usual_header(table) if assumed else numbered)
    table, labels = _symbol_level(table)
    fields = find_fields(table.header, stated, table.name)
    if not labels and stated.close is None:
        fields = _without_tickers(table, fields)
    date, clock = _time_columns(table, fields)
    others = [at for at in range(len(table.header)) if at not in (date, clock)]
    fields = {
        field: own for field, every in fields.items() if (own := [at for at in every if at != date])
    }

    blocks: dict[str | None, Fields] = {}
    if labels:
        for field, positions in fields.items():
            for at in positions:
                if labels[at] and at in others:
                    blocks.setdefault(labels[at], {}).setdefault(field, []).append(at)
    elif _is_wide(table, fields, others):
        for at in filter(lambda at: _names_a_symbol(table.header[at]), others):
            if blocks.setdefault(table.header[at], {"close": [at]}) != {"close": [at]}:
                raise TapereaderError(f"{table.name} has two columns named '{table.header[at]}'.")
    else:
        blocks = {None: fields}
    if not blocks or not all(_CLOSES & own.keys() for own in blocks.values()):
        raise TapereaderError(
            f"{table.name} has no column of closes among {_listed(table)}. {MEND}"
        )
    return Layout(table, date, clock, blocks, labels or [None] * len(table.header), assumed)


def refuse_unnamed_bars(name: str, closes: dict[str, np.ndarray]) -> None:
    """Open, high, low and close under unknown headings would pass for four assets."""
    if not 4 <= len(closes) <= 16:
        return
    names, values = list(closes), np.array(list(closes.values()))[:, :1000]
    values = values[:, np.isfinite(values).sum(axis=0) >= 4]
    if values.shape[1] < 10:
        return
    at_least = (values[:, None] >= values).mean(axis=2) > 0.98
    touches = (values[:, None] <= 1.005 * values).mean(axis=2) > 0.03
    for high, low in np.argwhere(at_least & ~at_least.T):
        between = at_least[high] & at_least[:, low] & touches[high] & touches[:, low]
        between &= ~at_least[:, high] & ~at_least[low]
        if between.sum() >= 2:
            raise TapereaderError(
                f"{name}: '{names[high]}' and '{names[low]}' look like one asset's high and low, "
                f"but the headings are not known. {MEND}"
            )


def confirm_usual_order(name: str, values: dict[str, np.ndarray], times: np.ndarray) -> None:
    """With no header, the prices themselves must bear out open, high, low, close."""
    prices = np.array([values[price] for price in PRICES])[:, np.argsort(times)]
    prices = prices[:, np.isfinite(prices).all(axis=0)]
    open_, high, low, close = prices
    ranged = ((high == prices.max(axis=0)) & (low == prices.min(axis=0))).sum()
    later, earlier = np.abs(open_[1:] - close[:-1]).sum(), np.abs(open_[:-1] - close[1:]).sum()
    if ranged < 0.95 * len(close) or later > earlier:
        raise _no_header(name)


def _no_header(name: str) -> TapereaderError:
    return TapereaderError(
        f"{name} has no header, and its columns are not date, open, high, low, close. "
        'Add a header, or number them, as in `columns: {timestamp: "1", close: "2"}`.'
    )


def _usual_header(table: Table) -> list[str]:
    width = table.cells.shape[1]
    timed = table.cells[1].head(20).str.fullmatch(r"\s*\d\d?:\d\d(:\d\d)?\s*").any()
    header = ["date", *["time"] * bool(timed), *PRICES]
    if width < len(header):
        raise _no_header(table.name)
    return (header + ["volume"] + [""] * width)[:width]


def _symbol_level(table: Table) -> tuple[Table, list[str | None]]:
    """Find each column's symbol in a second header row, as yfinance writes, or in its heading."""
    if "symbol" in map(field_of, table.header[1:]):
        return table, []
    for headings, symbols, cells in _second_levels(table):
        fields = [field_of(heading) for heading in headings]
        priced = {symbols[at] for at, field in enumerate(fields) if field in _VALUES}
        closed = {symbols[at] for at, field in enumerate(fields) if field in _CLOSES}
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
    if not _CLOSES & set(map(field_of, header)):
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


def _without_tickers(table: Table, fields: Fields) -> Fields:
    """Among other tickers, NAV is an asset and not the close, nor TIME a clock."""
    known = {at for positions in fields.values() for at in positions}
    unknown = [h for at, h in enumerate(table.header) if at not in known and _names_a_symbol(h)]
    if sum(bool(_TICKER.fullmatch(heading)) for heading in unknown) < max(2, 0.8 * len(unknown)):
        return fields

    def is_ticker(at: int) -> bool:
        if at and table.header[at] in _TICKERS_LIKE_TIMES:
            return bool(matches(as_text(table.cells[at]), r"^\s*\d+[.,]\d+\s*$").any())
        return table.header[at] in _TICKERS_LIKE_PRICES

    rest = {f: own for f, every in fields.items() if (own := [*filterfalse(is_ticker, every)])}
    return fields if _PROOF_OF_BARS & rest.keys() else rest


def _time_columns(table: Table, fields: Fields) -> tuple[int, int | None]:
    dates, clocks = fields.get("timestamp", []), fields.get("time", [])
    unnamed = range(min(table.cells.shape[1], 3))
    for at in (*dates[:1], *clocks, *dates[1:]):
        if _holds_dates(table.cells[at]):
            is_day = clocks and at != clocks[0] and not _holds_dates(table.cells[clocks[0]])
            return at, clocks[0] if is_day else None
    if dates or clocks:
        return [*dates, *clocks][0], clocks[0] if dates and clocks else None
    for at in unnamed:
        # yfinance leaves the name of a header level, `Price`, over the dates.
        is_value = field_of(table.header[at]) in _VALUES and (
            at or plain(table.header[0]) != "price"
        )
        if not is_value and _holds_dates(table.cells[at]):
            return at, None
    raise TapereaderError(
        f"{table.name} has no column of dates among {_listed(table)}. "
        "Name it, as in `columns: {timestamp: Day}` or --column timestamp=Day."
    )


def _holds_dates(column: pd.Series) -> bool:
    return any(looks_like_date(str(cell).strip()) for cell in column.head(20))


def _is_wide(table: Table, fields: Fields, others: list[int]) -> bool:
    """Whether the headings are symbols. LOW and OPEN are tickers too."""
    if _PROOF_OF_BARS & fields.keys():
        return False
    if any(not table.header[at].isupper() for at in fields.get("symbol", [])):
        return False
    known = sum(len(fields.get(price, [])) for price in PRICES)
    return 2 * known <= len(others)


def _names_a_symbol(heading: str) -> bool:
    return bool(heading) and not heading.startswith("Unnamed: ") and heading != "index"


def _listed(table: Table) -> str:
    return ", ".join(repr(heading[:30]) for heading in table.header[:12])
