"""An amount for each symbol, such as the shares held: `AAPL=10,KO=-25`, or a file of them."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tapereader.errors import TapereaderError, suggest
from tapereader.params.sources import Spelling
from tapereader.spreadsheet import unescape
from tapereader.storage import typed_path

SYMBOL = ("symbol", "ticker", "code", "asset", "instrument")
TOTALS = ("total", "totals", "sum")
SIDE = ("side", "direction", "long/short")
SIDES = {"long": 1, "l": 1, "buy": 1, "b": 1, "": 1, "short": -1, "s": -1, "sell": -1}
SHARES = ("shares", "quantity", "qty", "units", "position")
CONTRACTS = ("contracts", "lots", *SHARES)
NOTIONAL = ("notional", "notional value", "value", "exposure")
CONTRACT_VALUE = ("contract value",)


def read_holdings(
    given: str, symbols: Sequence[str], spelling: Spelling, amount: Sequence[str] = SHARES
) -> dict[str, float]:
    """Rows of one symbol add up, as tax lots do. `amount` has the headings of their column."""
    held: dict[str, float] = {}
    for symbol, number in _rows(given, symbols, spelling, amount):
        held[symbol] = held.get(symbol, 0.0) + number
    return held


def read_contract_values(
    given: str, symbols: Sequence[str], spelling: Spelling
) -> dict[str, float]:
    values: dict[str, float] = {}
    for symbol, value in _rows(given, symbols, spelling, CONTRACT_VALUE):
        if values.setdefault(symbol, value) != value:
            raise TapereaderError(f"{symbol} has two contract values, and they differ.")
    return values


def _rows(
    given: str, symbols: Sequence[str], spelling: Spelling, amount: Sequence[str]
) -> Iterable[tuple[str, float]]:
    is_typed = not given or (re.search(r"[=:]", given) and not os.path.isfile(given))  # noqa: PTH113
    rows = _typed(given) if is_typed else _in_file(typed_path(given), spelling, amount)
    known = {symbol.casefold(): symbol for symbol in symbols} | {s: s for s in symbols}
    for name, number in rows:
        if not (symbol := known.get(name) or known.get(name.casefold())):
            if name.casefold() in TOTALS:
                continue
            raise TapereaderError(
                f"You name {name!r}, which this market does not trade. {suggest(name, symbols)} "
                "Leave out other assets, and give cash as --cash."
            )
        if not math.isfinite(number):
            raise TapereaderError(f"The amount for {symbol} is missing, or not a number.")
        yield symbol, number


def _typed(text: str) -> Iterable[tuple[str, float]]:
    for part in filter(None, map(str.strip, re.split(r"[,;]", text))):
        if not (pair := re.fullmatch(r"(.+?)\s*[=:]\s*([-+]?(?:\d+\.?\d*|\.\d+))", part)):
            raise TapereaderError(f"'{part}' is not a holding. Write them as AAPL=10,KO=2500.")
        yield pair[1], float(pair[2])


def _in_file(path: Path, spelling: Spelling, amount: Sequence[str]) -> Iterable[tuple[str, float]]:
    from tapereader.prices.numbers import parse_numbers
    from tapereader.prices.tables import read_table

    table = read_table(path, spelling.encoding, lambda one: _plain(one) in (*SYMBOL, *amount))
    names, counts, sides = (
        [table.cells[at] for at, heading in enumerate(table.header) if _plain(heading) in headings]
        for headings in (SYMBOL, amount, SIDE)
    )
    if len(names) != 1 or len(counts) != 1:
        hint = " For numbers of contracts, add --contract-values." * (amount == NOTIONAL)
        raise TapereaderError(
            f"{path.name} needs one column headed symbol, and one headed {amount[0]}.{hint}"
        )
    [numbers] = parse_numbers(counts, table.name, spelling.decimal, table.separator)
    texts = [column.fillna("").astype(str).str.strip() for column in (*names, *sides)]
    for number, name, *side in zip(numbers.tolist(), *texts, strict=True):
        # Some brokers write a short as a positive number, beside its side.
        if side and amount != CONTRACT_VALUE:
            if (sign := SIDES.get(side[0].casefold())) is None:
                raise TapereaderError(f"{path.name}: {name} is '{side[0]}', not long or short.")
            number = number if sign > 0 else -abs(number)
        if name or not math.isnan(number):
            yield unescape(name), number


def _plain(heading: str) -> str:
    return re.sub(r"[\s_]+", " ", heading).strip().casefold()
