"""From files and data frames to the quotes of one market, not yet checked."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from tapereader.errors import TapereaderError, suggest
from tapereader.params.sources import SourceParams
from tapereader.prices import limits
from tapereader.prices.columns import is_known, plain
from tapereader.prices.files import stem, symbol_in_name
from tapereader.prices.layout import find_layout
from tapereader.prices.quotes import table_quotes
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

    def own_symbol(table: Table) -> str:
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
        return symbol_in_name(table.name, settings.symbols) or name

    tables = (
        table
        for path in paths
        for table in read_tables(path, settings.encoding, known, settings.symbols)
    )
    return _gather(tables, settings, extra, own_symbol)


def frame_quotes(
    frame: pd.DataFrame, settings: SourceParams, extra: Sequence[str] = (), name: str = "the frame"
) -> pd.DataFrame:
    symbol = settings.symbols[0] if len(settings.symbols) == 1 else "ASSET"
    return _gather([frame_table(frame, name)], settings, extra, lambda table: symbol)


def _gather(
    tables: Iterable[Table],
    settings: SourceParams,
    extra: Sequence[str],
    own_symbol: Callable[[Table], str],
) -> pd.DataFrame:
    asked = {symbol.casefold(): symbol for symbol in settings.symbols}
    seen: dict[str, str] = {}

    def wanted(symbol: str) -> bool:
        seen.setdefault(symbol.casefold(), symbol)
        return not asked or symbol.casefold() in asked

    parts, rows = [], 0
    for table in tables:
        layout = find_layout(table, settings.columns)
        part = table_quotes(layout, settings, extra, own_symbol(table), wanted)
        if len(part) and (not asked or part["symbol"].notna().any()):
            parts.append(part)
        if (rows := rows + len(part)) > limits.MAX_BARS:
            raise TapereaderError(f"These prices are over the limit of {limits.MAX_BARS:,} bars.")
    if unknown := [symbol for key, symbol in asked.items() if key not in seen]:
        hints = (
            f"There is no symbol '{each}'. {suggest(each, seen.values())}" for each in unknown[:10]
        )
        raise TapereaderError("\n".join(hints))
    if not parts:
        raise TapereaderError("There are no rows of prices.")
    return _joined(parts, seen | asked)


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
