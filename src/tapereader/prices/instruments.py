"""What a user states of each asset: its costs and its group."""

import re

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError, about, nearest, suggest
from tapereader.params.markets import Rules
from tapereader.params.units import UNITS, stated_unit
from tapereader.prices.columns import HEADINGS, plain
from tapereader.prices.numbers import parse_numbers, stripped
from tapereader.prices.side_tables import has_percent_sign, without_spelling_options
from tapereader.prices.tables import Table, frame_table, read_table
from tapereader.spreadsheet import unescape
from tapereader.storage import typed_path

FIELDS = ("cost", "holding_cost", "group")
DOUBTFUL = {"cost": 0.05, "holding_cost": 0.25}
"""From here up, a number with no unit is more likely a percentage than a fraction."""
IMPOSSIBLE = {"cost": 0.5, "holding_cost": 1.0}
_SYMBOLS = HEADINGS["symbol"].split()
_LIKE_A_COST = re.compile("cost|fee|commission|spread|slippage")
_LAYOUT = "Give a column `symbol`, and any of `cost`, `holding_cost` and `group`."


def read_instruments(rules: Rules, symbols: tuple[str, ...]) -> pd.DataFrame:
    """A row for each symbol, with `cost`, `holding_cost` and `group`, defaults filled in."""
    stated = pd.DataFrame()
    if rules.instruments is not None:
        with about("instruments"), without_spelling_options():
            table = _table_of(rules.instruments)
            stated = _for_symbols(_rows(table), symbols, table.name)
    full = stated.reindex(index=list(symbols), columns=list(FIELDS)).astype({"group": object})
    return full.fillna({"cost": rules.cost, "holding_cost": 0.0, "group": ""})


def _table_of(source: str | dict[str, dict[str, float | str]]) -> Table:
    if isinstance(source, str):
        return read_table(typed_path(source), known=lambda heading: bool(_field(heading)))
    rows = pd.DataFrame(list(source.values()), pd.Index(source, name="symbol"), dtype=object)
    return frame_table(rows, "the table")


def _field(heading: str) -> str | None:
    """A heading may add a unit, as in `Cost (bps)`."""
    bare = plain(re.sub("|".join(UNITS), "", heading.lower()))
    return "symbol" if bare in _SYMBOLS else {plain(name): name for name in FIELDS}.get(bare)


def _positions(table: Table) -> dict[str, int]:
    """Other columns, such as a currency, are passed over unless they may be a misnamed field."""
    header, fields = table.header, list(map(_field, table.header))
    found = {field: fields.index(field) for field in FIELDS if field in fields}
    for heading, field in zip(header, fields, strict=True):
        if field in found and fields.count(field) > 1:
            raise TapereaderError(f"{table.name} has two columns of `{field}`.")
        missing = [name for name in FIELDS if name not in found]
        near = nearest(heading, missing) if heading and not field else None
        if not field and not near and _LIKE_A_COST.search(plain(heading)):
            near = next((name for name in missing if name in DOUBTFUL), None)
        if near:
            raise TapereaderError(
                f"{table.name} has a column '{heading}', which is not read. Did you mean '{near}'? "
                f"If not, remove it, or add an empty column '{near}'."
            )
    # Beside `symbol`, a `name` is a description. pandas writes its index under no heading.
    keys = list(map(plain, header))
    symbol = next((keys.index(name) for name in [*_SYMBOLS, ""] if name in keys), None)
    if symbol is None or not found:
        lacking = "`symbol`" if symbol is None else "of costs or groups"
        raise TapereaderError(f"{table.name} has no column {lacking}. {_LAYOUT}")
    return found | {"symbol": symbol}


def _rows(table: Table) -> pd.DataFrame:
    """Checked, and indexed by the symbols as they are written."""
    positions = _positions(table)
    symbols = stripped(table.cells[positions["symbol"]]).map(unescape)
    # Codes such as 7203 may have been read as numbers, and the header may be repeated.
    symbols = symbols.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    cells = table.cells[symbols != (table.header[positions["symbol"]] or None)]
    costs = [name for name in DOUBTFUL if name in positions]
    columns = [cells[positions[name]] for name in costs]
    numbers = parse_numbers(columns, table.name, None, table.separator)
    rows = pd.DataFrame(index=cells.index)
    for name, column, values in zip(costs, columns, numbers, strict=True):
        rows[name] = _as_fractions(table, name, positions[name], column, values)
    if "group" in positions:
        rows["group"] = stripped(cells[positions["group"]]).replace("", None)
    symbols = symbols[rows.index]
    if (nameless := (symbols == "") & rows.notna().any(axis=1)).any():
        raise TapereaderError(f"{table.name}, row {nameless.idxmax()} has no symbol.")
    return rows.set_axis(symbols)[(symbols != "").to_numpy()]


def _as_fractions(
    table: Table, field: str, at: int, cells: pd.Series, values: np.ndarray
) -> np.ndarray:
    unit, signed = stated_unit(table.header[at]), has_percent_sign(cells)
    values = np.where(signed, values, values * (unit or 1))
    faults = {
        "is not a number.": np.isinf(values),
        "is negative.": values < 0,
        "would be {value:.0%}. Write 0.1% as 0.001 or as 0.1%, or put `%` or `bps` in the "
        "heading.": (values >= DOUBTFUL[field]) & ~signed & (unit is None),
        "would be {value:.0%}, which nothing costs.": values >= IMPOSSIBLE[field],
    }
    for fault, wrong in faults.items():
        if wrong.any():
            row = int(wrong.argmax())
            raise TapereaderError(
                f"{table.name}, row {cells.index[row]}: the {field} '{str(cells.iloc[row])[:40]}' "
                + fault.format(value=values[row])
            )
    return values


def _key(symbol: str) -> str:
    """A spreadsheet drops the zeros of 000001."""
    return symbol.lstrip("0") if symbol.isdigit() else symbol.casefold()


def _for_symbols(rows: pd.DataFrame, symbols: tuple[str, ...], name: str) -> pd.DataFrame:
    """The table may list more assets than the market has, and fewer."""
    keys, ours = rows.index.map(_key), list(map(_key, symbols))
    if keys.has_duplicates:
        raise TapereaderError(f"{name} lists {rows.index[keys.duplicated()][0]} twice.")
    strangers = rows.index[~keys.isin(ours)]
    spellings = dict(zip(strangers.str.casefold(), strangers, strict=True))
    unlisted = [symbol for symbol, key in zip(symbols, ours, strict=True) if key not in keys]
    for symbol in unlisted if len(strangers) else ():
        stem = symbol.casefold().partition(".")[0]  # Without its exchange's suffix.
        if near := nearest(symbol, strangers) or spellings.get(stem):
            raise TapereaderError(
                f"{name} lists {near}, which the prices lack, and not {symbol}, which they have. "
                f"Mend the spelling, or add a row for {symbol}. Blank cells take the market's cost."
            )
    if len(unlisted) == len(symbols):
        hint = suggest(strangers[0], symbols) if len(strangers) else _LAYOUT
        raise TapereaderError(f"{name} lists none of the prices' symbols. {hint}")
    return rows.set_axis(keys).reindex(ours).set_axis(list(symbols))
