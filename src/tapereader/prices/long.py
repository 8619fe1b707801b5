"""The symbol of each row, in a table with one row for each bar."""

from collections.abc import Callable
from unicodedata import normalize

import numpy as np
import pandas as pd

from tapereader.prices.columns import Fields
from tapereader.prices.numbers import as_text, stripped
from tapereader.spreadsheet import unescape

EQUITY_SERIES = ("EQ", "BE", "BZ")


def long_quotes(
    quotes: pd.DataFrame,
    fields: Fields,
    cells: pd.DataFrame,
    own_symbol: str,
    wanted: Callable[[str], bool],
) -> pd.DataFrame:
    """The `wanted` of `quotes`, with their symbols. `own_symbol` serves if no row names one."""
    codes, names = np.zeros(len(quotes), np.int8), [""]
    if naming := [cells[fields[field][0]] for field in ("symbol", "permno") if field in fields]:
        column = naming[0] if len(naming) == 1 else _last_tickers(quotes["timestamp"], *naming)
        coded = as_text(column).dictionary_encode()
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


def _last_tickers(times: pd.Series, tickers: pd.Series, permnos: pd.Series) -> pd.Series:
    """CRSP's number stays with a share, while tickers change and pass to other companies."""
    permnos, tickers = stripped(permnos), stripped(tickers)
    rows = pd.DataFrame({"permno": permnos, "ticker": tickers.mask(tickers == "")})
    last = rows.iloc[times.argsort().to_numpy()].groupby("permno")["ticker"].last()
    numbers = last.index.to_series()
    return permnos.map(last.mask(last.duplicated(keep=False), last + "-" + numbers).fillna(numbers))
