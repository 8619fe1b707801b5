"""A table's cells as quotes: one row a bar, in numbers, with its place in the file.

Quotes have `timestamp` (the wall clock as written), `utc_offset` (NaT where the table does not
say), `symbol`, `file`, `row`, `close`, and whichever of these the table gives: the numeric fields
of `columns.HEADINGS`, and `extra:NAME`. `unread` describes a cell that
made no sense, so that validation can report it with everything else.
"""

from collections.abc import Callable, Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tapereader.errors import TapereaderError
from tapereader.params.sources import Spelling
from tapereader.prices.columns import HEADINGS, find_heading, plain
from tapereader.prices.layout import Fields, Layout, confirm_usual_order, refuse_unnamed_bars
from tapereader.prices.numbers import as_text, matches, parse_numbers, stripped
from tapereader.prices.panel import PRICES
from tapereader.prices.times import Times, table_times
from tapereader.spreadsheet import unescape

EXTRA = "extra:"
EQUITY_SERIES = ("EQ", "BE", "BZ")
_NOT_AMOUNTS = ("timestamp", "time", "utc_offset", "symbol", "series")
_NUMERIC = [field for field in HEADINGS if field not in _NOT_AMOUNTS]
_SIGNED = ("prc", "askhi", "bidlo", "openprc")
"""In CRSP's columns a minus sign marks a quote in place of a trade, and 0 a missing price."""
_UNUSED = ("adj_open", "adj_high", "adj_low")
"""Beside raw prices they add nothing to the adjusted close."""

Columns = dict[str, np.ndarray]


def table_quotes(
    layout: Layout,
    spelling: Spelling,
    extra: Sequence[str],
    own_symbol: str,
    wanted: Callable[[str], bool],
) -> pd.DataFrame:
    """`own_symbol` serves if the table names none. Only `wanted` symbols are kept."""
    table = layout.table
    blocks = {
        symbol: _positions(layout, symbol, fields, extra)
        for symbol, fields in layout.blocks.items()
        if symbol is None or wanted(symbol)
    }
    if not blocks:
        return pd.DataFrame()
    times = table_times(table, layout.date, layout.clock, spelling.date_format)
    _require_dates(layout, times)
    dated = ~np.isnat(times.wall)
    positions = sorted({at for block in blocks.values() for own in block.values() for at in own})
    cells = table.cells if dated.all() else table.cells[dated]
    parsed = parse_numbers(
        [cells[at] for at in positions], table.name, spelling.decimal, table.separator
    )
    numbers = dict(zip(positions, parsed, strict=True))
    if len(blocks) > 1 and not any(layout.labels):
        closes = {str(symbol): numbers[block["close"][0]] for symbol, block in blocks.items()}
        refuse_unnamed_bars(table.name, closes)
        # A column without one number holds remarks, and is no asset.
        numbers = {
            at: own if np.isfinite(own).any() else np.full(len(own), np.nan)
            for at, own in numbers.items()
        }

    shared = {"timestamp": times.wall[dated], "row": cells.index.to_numpy()}
    shared["utc_offset"] = times.offset[dated]
    parts = [shared | _values(layout, block, numbers, cells) for block in blocks.values()]
    if layout.assumed:
        confirm_usual_order(table.name, parts[0], shared["timestamp"])
    if None in blocks:
        quotes = _long(parts[0], layout.blocks[None], cells, own_symbol, wanted)
    else:
        quotes = _stacked(parts, list(blocks), several=len(layout.blocks) > 1)
    if not dated.all():
        undated = _undated(layout, dated, positions)
        undated["symbol"] = pd.Series(None, undated.index, quotes["symbol"].dtype)
        quotes = pd.concat([quotes, undated], ignore_index=True)
    quotes["file"] = pd.Categorical.from_codes(np.zeros(len(quotes), np.int8), [table.name])
    return quotes


def _positions(layout: Layout, symbol: str | None, fields: Fields, extra: Sequence[str]) -> Fields:
    """The columns to read for one symbol. Only volume keeps more than one candidate."""
    table = layout.table
    block = {}
    for field in filter(fields.__contains__, _NUMERIC):
        best, *others = fields[field]
        for at in others:
            is_twin = table.header[at].casefold() == table.header[best].casefold()
            if is_twin and not table.cells[at].equals(table.cells[best]):
                raise TapereaderError(f"{table.name} has two columns named '{table.header[at]}'.")
        block[field] = fields[field] if field == "volume" else [best]
    own = [
        heading if label in (symbol, None) else ""
        for heading, label in zip(table.header, layout.labels, strict=True)
    ]
    for name in extra:
        if name in (*PRICES, "volume", "timestamp", "symbol"):
            raise TapereaderError(f"'{name}' is in every bar, so it cannot be an extra column.")
        block[EXTRA + name] = [find_heading(name, own, table.name)]
    return block


def _require_dates(layout: Layout, times: Times) -> None:
    if not np.isnat(times.wall).all():
        return
    column = stripped(layout.table.cells[layout.date])
    if (filled := column[column != ""]).empty:
        raise TapereaderError(f"{layout.table.name} has no rows of prices.")
    raise TapereaderError(
        f"{layout.table.name}, row {filled.index[0]}: '{filled.iloc[0][:40]}' is not a date that "
        "can be read. Give its pattern, such as %d/%m/%Y, as --date-format or `date_format`."
    )


def _values(
    layout: Layout, block: Fields, numbers: dict[int, np.ndarray], cells: pd.DataFrame
) -> Columns:
    values: Columns = {}
    for field, candidates in block.items():
        # MetaTrader has two volumes, and the one that the broker lacks is all zero.
        at = next((at for at in candidates if (numbers[at] > 0).any()), candidates[0])
        values[field] = numbers[at]
        if field in ("split", "past_split"):
            values[field] = _with_ratios(numbers[at], cells[at])
        if (bad := np.isinf(values[field])).any():
            unread = values.setdefault("unread", np.full(len(bad), None))
            heading = layout.table.header[at]
            unread[bad] = [
                f"{heading} '{str(cell)[:40]}' is not a number" for cell in cells[at][bad]
            ]
            values[field] = np.where(bad, np.nan, values[field])
        if not field.startswith(EXTRA) and plain(layout.table.header[at]) in _SIGNED:
            values[field] = np.where(values[field] == 0, np.nan, np.abs(values[field]))
    if (divisor := values.pop("adj_divisor", None)) is not None:
        values.setdefault("adj_factor", 1 / np.where(divisor == 0, np.nan, divisor))
    if "close" not in values:
        values["close"] = values["adj_close"]
        values |= {
            p: values[f"adj_{p}"] for p in PRICES if f"adj_{p}" in values and p not in values
        }
    return {field: column for field, column in values.items() if field not in _UNUSED}


def _with_ratios(numbers: np.ndarray, column: pd.Series) -> np.ndarray:
    if not np.isinf(numbers).any():
        return numbers
    parts = stripped(column).str.extract(r"^\s*([1-9][0-9]*)\s*[:/]\s*([1-9][0-9]*)\s*$")
    ratios = (parts[0].astype(float) / parts[1].astype(float)).to_numpy()
    return np.where(np.isnan(ratios), numbers, ratios)


def _long(
    values: Columns,
    fields: Fields,
    cells: pd.DataFrame,
    own_symbol: str,
    wanted: Callable[[str], bool],
) -> pd.DataFrame:
    quotes = pd.DataFrame(values, copy=False)
    codes, names = np.zeros(len(quotes), np.int8), [""]
    if "symbol" in fields:
        coded = as_text(cells[fields["symbol"][0]]).dictionary_encode()
        codes = np.asarray(coded.indices)
        names = [
            unescape(normalize("NFKC", name).strip(' \t"')) for name in coded.dictionary.to_pylist()
        ]
    if len(named := set(names) - {""}) < 2:
        names = [min(named, default=own_symbol)] * len(names)
    merged, symbols = pd.factorize(np.array([name or None for name in names], object))
    places = merged.astype(np.min_scalar_type(-len(names) - 1)).take(codes)
    quotes["symbol"] = pd.Categorical.from_codes(places, symbols)
    if (nameless := places < 0).any():
        quotes.loc[nameless & quotes["close"].notna(), "unread"] = "the symbol is missing"

    keep = np.array([not name or wanted(name) for name in names]).take(codes)
    if "series" in fields:  # India's NSE lists block deals and bonds under the share's symbol.
        equity = stripped(cells[fields["series"][0]]).str.upper().isin(EQUITY_SERIES)
        keep &= (
            equity.to_numpy()
            | ~quotes["symbol"].isin(quotes["symbol"][equity.to_numpy()].unique()).to_numpy()
        )
    if keep.all():
        return quotes
    return quotes[keep].assign(symbol=lambda kept: kept["symbol"].cat.remove_unused_categories())


def _stacked(parts: list[Columns], symbols: list[str | None], several: bool) -> pd.DataFrame:
    rows = len(parts[0]["row"])
    fields = dict.fromkeys(field for part in parts for field in part)
    absent = {field: np.full(rows, None if field == "unread" else np.nan) for field in fields}
    quotes = pd.DataFrame(
        {
            field: np.concatenate([part.get(field, absent[field]) for part in parts])
            for field in fields
        },
        copy=False,
    )
    quotes["symbol"] = pd.Categorical.from_codes(np.arange(len(parts)).repeat(rows), symbols)
    # Beside other symbols, an empty cell only says that this one had no bar then.
    return (
        quotes.dropna(subset=quotes.columns.intersection(["close", "unread"]), how="all")
        if several
        else quotes
    )


def _undated(layout: Layout, dated: np.ndarray, positions: list[int]) -> pd.DataFrame:
    """Rows with no date: blank ones are left out, and those with prices are faults."""
    cells = layout.table.cells[~dated]
    texts = {at: pc.utf8_trim_whitespace(as_text(cells[at])) for at in (layout.date, *positions)}
    date = texts.pop(layout.date)
    filled = np.any([matches(text, ".") for text in (date, *texts.values())], axis=0)
    priced = np.any([matches(text, r"^\W{0,3}\d[\d.,]*\w?$") for text in texts.values()], axis=0)
    is_total = matches(date, r"^\D*$") & (cells.index > layout.table.cells.index[dated].max())
    when = pd.Series(date.to_pylist(), dtype="str").str[:40]
    if layout.clock is not None:
        when += " " + stripped(cells[layout.clock]).str[:40].to_numpy()
    unread = ("'" + when + "' is not a date").where(priced & ~is_total)
    rows = pd.DataFrame({"row": cells.index, "unread": unread})[filled]
    return rows.dropna(axis=1, how="all") if len(rows) else rows[["row"]]
