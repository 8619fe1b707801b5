"""From files and data frames to the quotes of one market, not yet checked."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from tapereader.errors import TapereaderError, suggest
from tapereader.params.baselines import BASELINES
from tapereader.params.sources import SourceParams
from tapereader.prices import limits
from tapereader.prices.columns import is_known, plain
from tapereader.prices.layout import find_layout
from tapereader.prices.names import stem, symbol_in_name
from tapereader.prices.quotes import table_quotes
from tapereader.prices.returns import compounded
from tapereader.prices.series import Piece, series_symbols
from tapereader.prices.side_by_side import side_by_side
from tapereader.prices.tables import Table, frame_table, read_tables

_LABELS = ("symbol", "file")


def read_quotes(
    settings: SourceParams,
    paths: Sequence[Path],
    extra: Sequence[str] = (),
    rename: Callable[[str], str] = str,
) -> pd.DataFrame:
    """A table that names no symbol takes its file's name, passed through `rename`."""
    stated = set(map(plain, settings.columns.model_dump(exclude_none=True).values()))

    def known(heading: str) -> bool:
        return is_known(heading) or (plain(heading) in stated and not heading.isdigit())

    def own_symbol(table: Table, folder: str) -> str:
        name = rename(stem(table.name))
        # `data.csv` may be given any symbol, but `MSFT.csv` is not AAPL, and nor is a folder.
        is_alone = settings.source == "file" and [Path(str(settings.path))] == list(paths)
        if (
            is_alone
            and len(settings.symbols) == 1
            and table.name == paths[0].name
            and not name.isupper()
        ):
            return settings.symbols[0]
        return symbol_in_name(table.name, settings.symbols, folder) or name

    tables = (
        (table, path.name if path.suffix.lower() == ".zip" else path.absolute().parent.name)
        for path in paths
        for table in read_tables(path, settings.encoding, known, settings.symbols)
    )
    return _gather(tables, settings, extra, own_symbol)


def frame_quotes(
    frame: pd.DataFrame, settings: SourceParams, extra: Sequence[str] = (), name: str = "the frame"
) -> pd.DataFrame:
    symbol = settings.symbols[0] if len(settings.symbols) == 1 else "ASSET"
    return _gather([(frame_table(frame, name), "")], settings, extra, lambda *place: symbol)


def _gather(
    tables: Iterable[tuple[Table, str]],
    settings: SourceParams,
    extra: Sequence[str],
    own_symbol: Callable[[Table, str], str],
) -> pd.DataFrame:
    """`tables` come with the name of the folder or archive that each is in."""
    asked = {symbol.casefold(): symbol for symbol in settings.symbols}
    seen: dict[str, str] = {}

    def wanted(symbol: str) -> bool:
        seen.setdefault(symbol.casefold(), symbol)
        return not asked or symbol.casefold() in asked

    parts, pieces, rows = [], [], 0
    for whole, folder in tables:
        for table, title in side_by_side(whole):
            layout = find_layout(table, settings.columns, settings.symbols)
            symbol = title or own_symbol(table, folder)
            part = table_quotes(layout, settings, extra, symbol, wanted)
            if len(part) and (not asked or part["symbol"].notna().any()):
                parts.append(part)
                if not title and list(part["symbol"].cat.categories) == [symbol]:
                    pieces.append(Piece(symbol, table.name, folder, part))
            rows += len(part)
        if rows > limits.MAX_BARS:
            raise TapereaderError(f"These prices are over the limit of {limits.MAX_BARS:,} bars.")
    if not asked:
        for piece, symbol in zip(pieces, series_symbols(pieces), strict=True):
            if symbol != piece.symbol and wanted(symbol):
                piece.quotes["symbol"] = piece.quotes["symbol"].cat.rename_categories([symbol])
    if unknown := [symbol for key, symbol in asked.items() if key not in seen]:
        hints = (_no_such(each, seen.values(), settings) for each in unknown[:10])
        raise TapereaderError("\n".join(hints))
    if not parts:
        raise TapereaderError("There are no rows of prices.")
    quotes = _joined(parts, seen | asked)
    return compounded(quotes) if settings.returns else quotes


def _no_such(symbol: str, known: Iterable[str], settings: SourceParams) -> str:
    if symbol not in settings.benchmark_symbols:
        return f"There is no symbol '{symbol}'. {suggest(symbol, known)}"
    hint = suggest(symbol, [*known, *BASELINES])
    return f"benchmark: '{symbol}' is neither a baseline nor a symbol of these prices. {hint}"


def _joined(parts: list[pd.DataFrame], spellings: dict[str, str]) -> pd.DataFrame:
    """One frame, in which `aapl` and `AAPL` are one symbol."""
    labels = {
        label: union_categoricals([_of_text(part.pop(label)) for part in parts])
        for label in _LABELS
    }
    quotes = pd.concat(parts, ignore_index=True)
    symbol = labels["symbol"]
    codes, names = pd.factorize(
        pd.Index([spellings[name.casefold()] for name in symbol.categories], dtype="str"), sort=True
    )
    quotes["symbol"] = pd.Categorical.from_codes(
        np.array([*codes, -1], symbol.codes.dtype).take(symbol.codes), names
    )
    quotes["file"] = labels["file"]
    if "unread" in quotes:
        quotes["unread"] = quotes["unread"].astype("str")
    return quotes


def _of_text(labels: pd.Series) -> pd.Categorical:
    return pd.Categorical.from_codes(labels.cat.codes, labels.cat.categories.astype("str"))
