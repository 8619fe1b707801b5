"""A user's file of dated values, such as carry or interest rates, set against a market's bars."""

from pathlib import Path

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError, about
from tapereader.params.sources import Spelling
from tapereader.prices.columns import field_of, is_known, is_label, is_other_field
from tapereader.prices.dated_rows import DatedRows, dated_rows
from tapereader.prices.findings import moment
from tapereader.prices.joining import known_from
from tapereader.prices.numbers import stripped
from tapereader.prices.panel import PRICES, Panel
from tapereader.prices.tables import Table, frame_table, read_table
from tapereader.prices.times import Times
from tapereader.spreadsheet import unescape

STALE_GAPS, STALE_TIME = 10, np.timedelta64(31, "D")
"""A value is stale once it is older than both so many of its series' mean gaps, and this."""
_LAYOUT = "Give a column of dates, then a column for each series or symbol."
_CLOSES = ("adj_close", "close")

type DatedSource = Path | pd.DataFrame | pd.Series


def read_dated(
    source: DatedSource, panel: Panel, spelling: Spelling | None = None, *, expire: bool = False
) -> pd.DataFrame:
    """The table's columns, with a row for each bar: the latest values known at its close, or NaN.

    A table with a column of symbols gives two levels of columns: heading, then symbol. Of a table
    of bars, no price but the close is read.
    `spelling` is the market's. `expire` makes stale values NaN.
    """
    spelling = spelling or Spelling()
    try:
        name, rows, are_bars = _read(source, panel, Spelling())
    except TapereaderError:  # The market's spelling is that of its prices, so it comes second.
        if not (spelling.encoding or spelling.date_format or spelling.decimal):
            raise
        name, rows, are_bars = _read(source, panel, spelling)
    with about(name):
        return as_of(rows, panel, spelling.timezone, are_bars=are_bars, expire=expire)


def as_of(
    rows: DatedRows, panel: Panel, timezone: str | None, *, are_bars: bool, expire: bool
) -> pd.DataFrame:
    """Each column's latest value at each bar. An empty cell leaves the one before it standing."""
    wall, offsets = rows.times
    written = np.where(np.isnat(offsets), wall, wall - offsets)
    known = known_from(panel, timezone, rows.times, are_bars)
    order, bars = np.lexsort((written, known)), panel.instants.to_numpy()
    written, known = written[order], known[order]
    values = np.full((len(bars), rows.values.shape[1]), np.nan)
    for at, (heading, column) in enumerate(rows.values.items()):
        own = column.to_numpy()[order]
        filled = ~np.isnan(own)
        own, since, stamps = own[filled], known[filled], written[filled]
        if (twice := (stamps[1:] == stamps[:-1]) & (own[1:] != own[:-1])).any():
            when = moment(pd.Timestamp(wall[order][filled][twice.argmax()]))
            raise TapereaderError(f"there are two values of {heading} at {when}, and they differ.")
        latest = since.searchsorted(bars, side="right") - 1
        usable = latest >= 0
        if expire and usable.any():
            usable &= ~_are_stale(np.unique(since), bars)
        values[usable, at] = own[latest[usable]]
    return pd.DataFrame(values, panel.instants, rows.values.columns, copy=False)


def _are_stale(updates: np.ndarray, bars: np.ndarray) -> np.ndarray:
    """Going by the gaps so far, so that later rows change nothing."""
    gaps = (updates.searchsorted(bars, side="right") - 1).clip(0)
    age, usual = bars - updates[gaps], (updates[gaps] - updates[0]) / np.maximum(gaps, 1)
    return (gaps > 0) & (age > np.maximum(STALE_GAPS * usual, STALE_TIME))


def _read(source: DatedSource, panel: Panel, spelling: Spelling) -> tuple[str, DatedRows, bool]:
    symbols = set(map(str.casefold, panel.symbols))
    table = _table_of(source, symbols, spelling)
    fields = [None if text.casefold() in symbols else field_of(text) for text in table.header]
    column = fields.index("symbol") if "symbol" in fields else None
    labels = [
        at
        for at, text in enumerate(table.header)
        if at == column or (is_label(text) and text.casefold() not in symbols)
    ]
    close = next((field for field in _CLOSES if field in fields), None)
    # Beside the market's symbols, LOW and OPEN are tickers too.
    are_bars = close is not None and symbols.isdisjoint(map(str.casefold, table.header))
    if are_bars and len({*fields} & {*PRICES, *_CLOSES, "volume"}) > 1:
        others = (at for at, text in enumerate(table.header) if fields[at] or is_other_field(text))
        labels += [at for at in others if at != fields.index(close)]
    rows = dated_rows(table, panel.symbols, spelling, "number", _LAYOUT, labels=labels)
    if (twice := rows.values.columns.str.casefold().duplicated()).any():
        raise TapereaderError(f"{table.name} has two columns '{rows.values.columns[twice][0]}'.")
    if rows.values.isna().all(axis=None):
        raise TapereaderError(f"{table.name} has no numbers. {_LAYOUT}")
    if column is not None:
        with about(table.name):
            rows = _widened(rows, stripped(table.cells[column]).loc[rows.values.index])
    return table.name, rows, are_bars


def _table_of(source: DatedSource, symbols: set[str], spelling: Spelling) -> Table:
    if isinstance(source, pd.Series):
        source = source.to_frame("value" if source.name is None else source.name)
    if isinstance(source, pd.DataFrame):
        return frame_table(source, "the data frame")

    def known(heading: str) -> bool:
        return is_known(heading) or unescape(heading).casefold() in symbols

    table = read_table(source, spelling.encoding, known)
    if not table.header and table.cells.shape[1] == 2:
        return Table(table.name, ["date", "value"], table.cells, separator=table.separator)
    return table


def _widened(rows: DatedRows, symbols: pd.Series) -> DatedRows:
    """From a row for each time and symbol, to a column for each heading and symbol."""
    if (nameless := (symbols == "") & rows.values.notna().any(axis=1)).any():
        raise TapereaderError(f"row {nameless.idxmax()} has no symbol.")
    wall, offsets = rows.times
    asset, _ = pd.factorize(symbols.str.casefold())
    names = symbols.iloc[np.unique(asset, return_index=True)[1]].map(unescape)
    keys = pd.DataFrame({"wall": wall.astype(int), "offset": offsets.astype(int), "asset": asset})
    # A repeated row stays a row of its own, for `as_of` to compare with the first.
    keys["repeat"] = keys.groupby(["wall", "offset", "asset"]).cumcount()
    row = keys.groupby(["wall", "offset", "repeat"]).ngroup().to_numpy()
    first = np.unique(row, return_index=True)[1]
    values = np.full((len(first), rows.values.shape[1], len(names)), np.nan)
    values[row, :, asset] = rows.values.to_numpy()
    columns = pd.MultiIndex.from_product([rows.values.columns, names])
    wide = pd.DataFrame(values.reshape(len(first), -1), columns=columns, copy=False)
    return DatedRows(
        Times(wall[first], offsets[first]), wide.drop(columns="", level=1, errors="ignore")
    )
