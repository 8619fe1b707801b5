"""The shares that a user holds: `AAPL=10,KO=25`, or a file with a symbol and a count a row."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tapereader.errors import TapereaderError, suggest
from tapereader.params.sources import Spelling
from tapereader.spreadsheet import unescape
from tapereader.storage import typed_path

HEADINGS = {
    "symbol": ("symbol", "ticker", "code", "asset", "instrument"),
    "shares": ("shares", "quantity", "qty", "units", "position"),
}


def read_holdings(given: str, symbols: Sequence[str], spelling: Spelling) -> dict[str, float]:
    """Rows of one symbol add up, as tax lots do."""
    is_typed = not given or (re.search(r"[=:]", given) and not os.path.isfile(given))  # noqa: PTH113
    rows = _typed(given) if is_typed else _in_file(typed_path(given), spelling)
    known = {symbol.casefold(): symbol for symbol in symbols} | {s: s for s in symbols}
    held: dict[str, float] = {}
    for name, shares in rows:
        if not (symbol := known.get(name) or known.get(name.casefold())):
            raise TapereaderError(
                f"You hold {name!r}, which this market does not trade. {suggest(name, symbols)} "
                "Leave out other assets, and give cash as --cash."
            )
        if not math.isfinite(shares):
            raise TapereaderError(f"The shares of {symbol} are missing, or not a number.")
        held[symbol] = held.get(symbol, 0.0) + shares
    return held


def _typed(text: str) -> Iterable[tuple[str, float]]:
    for part in filter(None, map(str.strip, re.split(r"[,;]", text))):
        if not (pair := re.fullmatch(r"(.+?)\s*[=:]\s*([-+]?(?:\d+\.?\d*|\.\d+))", part)):
            raise TapereaderError(f"'{part}' is not a holding. Write them as AAPL=10,KO=2500.")
        yield pair[1], float(pair[2])


def _in_file(path: Path, spelling: Spelling) -> Iterable[tuple[str, float]]:
    from tapereader.prices.numbers import parse_numbers
    from tapereader.prices.tables import read_table

    table = read_table(path, spelling.encoding, lambda heading: _field(heading) is not None)
    fields = [_field(heading) for heading in table.header]
    if any(fields.count(field) != 1 for field in HEADINGS):
        raise TapereaderError(f"{path.name} needs one column headed symbol, and one headed shares.")
    names, counts = (table.cells[fields.index(field)] for field in HEADINGS)
    [shares] = parse_numbers([counts], table.name, spelling.decimal, table.separator)
    rows = zip(names.fillna("").astype(str).str.strip(), shares.tolist(), strict=True)
    return [(unescape(name), count) for name, count in rows if name or not math.isnan(count)]


def _field(heading: str) -> str | None:
    plain = heading.strip().casefold()
    return next((field for field, names in HEADINGS.items() if plain in names), None)
