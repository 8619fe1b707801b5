"""A table's cells as quotes: one row a bar, in numbers, with its place in the file.

Quotes have `timestamp` (the wall clock as written), `utc_offset` (NaT where the table does not
say), `symbol`, `file`, `row`, `close`, and whichever of these the table gives: the fields of
`_AMOUNTS`, and `extra:NAME`. `unread` describes a cell that
made no sense, so that validation can report it with everything else.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tapereader.errors import TapereaderError
from tapereader.params.sources import SourceParams
from tapereader.prices.columns import CLOSES, SIDES, Fields, find_heading, plain
from tapereader.prices.layout import Layout, confirm_usual_order
from tapereader.prices.long import long_quotes
from tapereader.prices.numbers import as_text, matches, parse_numbers, stripped
from tapereader.prices.panel import PRICES
from tapereader.prices.returns import as_fractions, first_table, refuse_returns
from tapereader.prices.times import Times, table_times
from tapereader.prices.wide import refuse_unnamed_fields

EXTRA = "extra:"
_AMOUNTS = (
    *PRICES, "volume", "adj_open", "adj_high", "adj_low", "adj_close", "adj_volume", "adj_factor",
    "adj_divisor", "reference", "dividend", "capital_gain", "split", "past_split",
)  # fmt: skip
_QUOTED = [f"{side}_{price}" for side in SIDES for price in PRICES]
_HALTED = {"trading": r"^(0(\.0)?|false|停牌.*)$", "suspended": r"^(1(\.0)?|true)$"}
_SIGNED = ("prc", "askhi", "bidlo", "openprc")
"""In CRSP's columns a minus sign marks a quote in place of a trade, and 0 a missing price."""
_UNUSED = ("adj_open", "adj_high", "adj_low")
"""Beside raw prices they add nothing to the adjusted close."""

Columns = dict[str, np.ndarray]


def table_quotes(
    layout: Layout,
    settings: SourceParams,
    extra: Sequence[str],
    own_symbol: str,
    wanted: Callable[[str], bool],
) -> pd.DataFrame:
    """`own_symbol` serves if the table names none. Only `wanted` symbols are kept."""
    is_wide = None not in layout.blocks and not any(layout.labels)
    if is_wide and settings.returns:
        cells = first_table(layout.table, layout.date)
        layout = replace(layout, table=replace(layout.table, cells=cells))
    table = layout.table
    untraded = set(map(str.casefold, settings.untraded_symbols))

    def extra_of(symbol: str | None, fields: Fields) -> Sequence[str]:
        is_untraded = "symbol" not in fields and (symbol or own_symbol).casefold() in untraded
        return () if is_untraded else extra

    blocks = {
        symbol: _positions(layout, symbol, _to_read(fields, settings), extra_of(symbol, fields))
        for symbol, fields in layout.blocks.items()
        if symbol is None or wanted(symbol)
    }
    if not blocks:
        return pd.DataFrame()
    times = table_times(table, layout.date, layout.clock, settings.date_format)
    _require_dates(layout, times)
    dated = ~np.isnat(times.wall)
    positions = sorted({at for block in blocks.values() for own in block.values() for at in own})
    cells = table.cells if dated.all() else table.cells[dated]
    parsed = parse_numbers(
        [cells[at] for at in positions], table.name, settings.decimal, table.separator
    )
    numbers = dict(zip(positions, parsed, strict=True))
    for at in (block["close"][0] for block in blocks.values() if "close" in block):
        if settings.returns:
            numbers[at] = as_fractions(numbers[at], cells[at], settings.returns)
        elif plain(table.header[at]) not in _SIGNED and not settings.context_symbols:
            refuse_returns(table.name, numbers[at])
    if is_wide and len(blocks) > 1:
        if not settings.symbols and not settings.returns:
            closes = {str(name): numbers[block["close"][0]] for name, block in blocks.items()}
            refuse_unnamed_fields(table.name, closes)
        # A column without one number holds remarks, and is no asset.
        numbers = {
            at: own if np.isfinite(own).any() else np.full(len(own), np.nan)
            for at, own in numbers.items()
        }

    shared = {"timestamp": times.wall[dated], "row": cells.index.to_numpy()}
    shared["utc_offset"] = times.offset[dated]
    parts = [
        _with_halts(shared | _values(layout, block, numbers, cells), layout.blocks[symbol], cells)
        for symbol, block in blocks.items()
    ]
    if layout.assumed:
        confirm_usual_order(table.name, parts[0], shared["timestamp"])
    if None in blocks:
        quotes = long_quotes(
            pd.DataFrame(parts[0], copy=False), layout.blocks[None], cells, own_symbol, wanted
        )
    else:
        quotes = _stacked(parts, list(blocks), several=len(layout.blocks) > 1)
    if not dated.all():
        undated = _undated(layout, dated, positions)
        undated["symbol"] = pd.Series(None, undated.index, quotes["symbol"].dtype)
        quotes = pd.concat([quotes, undated], ignore_index=True)
    quotes["file"] = pd.Categorical.from_codes(np.zeros(len(quotes), np.int8), [table.name])
    return quotes


def _to_read(fields: Fields, settings: SourceParams) -> Fields:
    """A trade's price comes before a quote's, and a return is a last resort unless asked for."""
    names: Sequence[str] = _AMOUNTS
    if settings.returns:
        order = ["close"] if settings.columns.close else ["return", *sorted(CLOSES)]
        close = next(fields[name] for name in order if name in fields)
        fields, names = fields | {"close": close}, ("close", "volume")
    elif not fields.keys() & {"close", "adj_close"}:
        if fields.keys() & {"bid_close", "ask_close"}:
            names = (*_AMOUNTS, *_QUOTED)
        else:
            fields = fields | {"close": fields["return"]}
    return {name: fields[name] for name in names if name in fields}


def _positions(layout: Layout, symbol: str | None, fields: Fields, extra: Sequence[str]) -> Fields:
    """The columns to read for one symbol. Only volume keeps more than one candidate."""
    table = layout.table
    block = {}
    for field, (best, *others) in fields.items():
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
    for price in PRICES:
        if sides := [values.pop(name) for side in SIDES if (name := f"{side}_{price}") in values]:
            # A side of 0 means that nobody quoted.
            midpoint = np.where(np.all(sides, axis=0), np.mean(sides, axis=0), np.nan)
            values.setdefault(price, midpoint)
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


def _with_halts(values: Columns, fields: Fields, cells: pd.DataFrame) -> Columns:
    """A bar that the table marks as suspended has no volume, whatever its own column says."""
    for field in fields.keys() & _HALTED:
        halted = matches(as_text(stripped(cells[fields[field][0]]).str.lower()), _HALTED[field])
        values |= {"volume": np.where(halted, 0.0, values.get("volume", np.nan))}
    return values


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
