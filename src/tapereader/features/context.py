"""Series that are seen and never traded, such as the VIX."""

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError, suggest
from tapereader.features.volatility import bar_volatility
from tapereader.params.sources import SourceParams
from tapereader.prices.dated import as_of
from tapereader.prices.dated_rows import DatedRows
from tapereader.prices.panel import Panel
from tapereader.prices.times import Times
from tapereader.prices.zones import NO_OFFSET

LEVEL_SPAN = 252


def level_and_change(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (bars, 1): its distance from its recent mean, and its last step, in its own deviations.

    Neither depends on its units, on its sign or on where it has drifted to. Only new values count,
    so a daily series reads the same beside minute bars as beside daily ones.
    """
    steps = np.diff(series, axis=0, prepend=np.nan)
    recent = pd.DataFrame(np.where(steps == 0, np.nan, series)).ewm(span=LEVEL_SPAN, ignore_na=True)
    deviation = recent.std().to_numpy()
    level = (series - recent.mean().to_numpy()) / np.where(deviation > 0, deviation, np.nan)
    return level, steps / bar_volatility(np.where(steps == 0, np.nan, steps), least=1)


def set_aside(
    quotes: pd.DataFrame, source: SourceParams
) -> tuple[pd.DataFrame, SourceParams, dict[str, pd.DataFrame]]:
    """The quotes and settings of the traded symbols, and the quotes of each of the others."""
    if not source.untraded_symbols:
        return quotes, source, {}
    spelt = {symbol.casefold(): symbol for symbol in quotes["symbol"].cat.categories}
    seen = {symbol: spelt.get(symbol.casefold()) for symbol in source.untraded_symbols}
    for symbol in (symbol for symbol, own in seen.items() if own is None):
        key = "features.context" if symbol in source.context_symbols else "benchmark"
        raise TapereaderError(
            f"{key}: the prices have no symbol '{symbol}'. "
            f"{suggest(symbol, spelt.values())} A file's name ends as in '{symbol}.csv'."
        )
    names = set(seen.values())
    symbols = tuple(own for own in source.symbols if spelt.get(own.casefold()) not in names)
    if len(names) == len(spelt):
        raise TapereaderError("features.context names every symbol, so none is left to trade.")
    traded = quotes[~quotes["symbol"].isin(names)].reset_index(drop=True)
    return (
        traded.assign(symbol=traded["symbol"].cat.remove_categories(list(names))),
        source.of_benchmark(False).model_copy(update={"symbols": symbols}),
        {symbol: quotes[quotes["symbol"] == own] for symbol, own in seen.items()},
    )


def closes_on(panel: Panel, quotes: pd.DataFrame, timezone: str | None) -> np.ndarray:
    """(bars, 1): one symbol's latest close. It need not look like a price, so none is checked."""
    if "unread" in quotes and len(faults := quotes.dropna(subset="unread")):
        fault = faults.iloc[0]
        raise TapereaderError(f"{fault['file']}, row {fault['row']}: {fault['unread']}.")
    quotes = quotes.dropna(subset=["timestamp", "close"])
    if quotes.empty:
        return np.full((len(panel), 1), np.nan)
    is_adjusted = "adj_close" in quotes and quotes["adj_close"].notna().any()
    closes = quotes[["adj_close" if is_adjusted else "close"]]
    offsets = quotes["utc_offset"].to_numpy() if "utc_offset" in quotes else NO_OFFSET
    times = Times(quotes["timestamp"].to_numpy(), np.broadcast_to(offsets, len(quotes)))
    return as_of(DatedRows(times, closes), panel, timezone, are_bars=True, expire=True).to_numpy()
