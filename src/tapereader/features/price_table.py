"""Prices as a user's function gets them, and its answer as a table on the same bars."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.prices.findings import moment
from tapereader.prices.panel import PRICES, Panel


def price_table(panel: Panel) -> pd.DataFrame:
    """A row for each bar, and columns by field and then symbol, as in `prices["close"]["KO"]`.

    On a holiday or in a halt, prices stand at the last close. They are NaN while not listed.
    """
    standing = np.where(panel.listed, panel.marks, np.nan)
    fields = {
        name: np.where(panel.quoted, values, standing) if name in PRICES else values
        for name, values in panel.columns.items()
    }
    columns = pd.MultiIndex.from_product([list(fields), panel.symbols], names=["field", "symbol"])
    return pd.DataFrame(np.hstack(list(fields.values())), panel.dating, columns, copy=False)


def shuffled(panel: Panel) -> Panel:
    """The same bars in a random order, joined into prices that say nothing of the real ones."""
    order = np.random.default_rng(0).permutation(len(panel))
    steps = np.nan_to_num(np.diff(np.log(panel.marks), axis=0, prepend=np.nan))
    factor = np.exp((steps[order] - steps).cumsum(axis=0))
    columns = {
        name: values * factor if name in PRICES else values[order]
        for name, values in panel.columns.items()
    }
    return replace(panel, columns=columns)


def as_table(answer: Any, prices: pd.DataFrame) -> pd.DataFrame:
    """A function's answer as floats, oldest first. Its rows may be fewer than the bars."""
    symbols = prices["close"].columns
    if isinstance(answer, np.ndarray) and answer.shape[:1] == (len(prices),) and answer.ndim < 3:
        is_wide = answer.shape[1:] == (len(symbols),)
        answer = pd.DataFrame(answer, prices.index, symbols if is_wide else None)
    if isinstance(answer, pd.Series):
        answer = answer.to_frame()
    if not isinstance(answer, pd.DataFrame) or not isinstance(answer.index, pd.DatetimeIndex):
        what = (
            "a table with no dates" if isinstance(answer, pd.DataFrame) else type(answer).__name__
        )
        raise TapereaderError(
            f'it returned {what}. Return a data frame like prices["close"], with a row for each '
            "date and a column for each symbol."
        )
    if (answer.index.tz is None) != (prices.index.tz is None):
        raise TapereaderError("it changed the time zone of the prices' index. Keep that index.")
    if answer.index.hasnans:
        raise TapereaderError("it returned a row with no date.")
    if answer.index.has_duplicates:
        twice = answer.index[answer.index.duplicated()][0]
        raise TapereaderError(f"it returned two rows for {moment(twice)}.")
    try:
        values = answer.to_numpy(float, na_value=np.nan)
    except TypeError, ValueError:
        raise TapereaderError("it returned values that are not numbers.") from None
    columns = answer.columns.get_level_values(-1).astype(str)
    if columns.has_duplicates:
        raise TapereaderError(f"it returned two columns for {columns[columns.duplicated()][0]}.")
    return pd.DataFrame(values, answer.index, columns, copy=False).sort_index()


def on_bars(table: pd.DataFrame, bars: pd.DatetimeIndex) -> pd.DataFrame:
    """A row that is dated between bars, as a month's end may be, counts from the next bar."""
    if table.index.equals(bars):
        return table
    table = table.loc[: bars[-1]].dropna(how="all")
    table = table.set_axis(bars[bars.searchsorted(table.index)])
    return table[~table.index.duplicated(keep="last")].reindex(bars)
