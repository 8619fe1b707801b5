"""The decisions file: `timestamp`, then each symbol's target weight at that bar's close.

The rest is cash, and a row of empty cells is no order.
"""

import csv
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import WriteOptions, write_csv

from tapereader.errors import TapereaderError, suggest
from tapereader.params.sources import Spelling
from tapereader.prices.findings import moment
from tapereader.spreadsheet import escape, unescape
from tapereader.storage import replacing

DECIMALS = 12
"""Enough to rebuild wealth to the cent over a million bars."""
ROUNDING = 0.005
"""How far over 1 a row may sum and still be taken as rounded, not as leverage."""
_PLAIN_HEADINGS = ("weight", "weights", "position", "target", "signal")

Weights: TypeAlias = str | PathLike[str] | pd.DataFrame | pd.Series


def write_decisions(
    path: Path, timestamps: pd.DatetimeIndex, symbols: Sequence[str], weights: np.ndarray
) -> None:
    times = timestamps.to_numpy()
    unit = next(u for u in ("D", "s", "us") if (times.astype(f"datetime64[{u}]") == times).all())
    rounded = np.asarray(weights, float).round(DECIMALS) + 0.0  # Adding zero turns -0 into 0.
    columns = [times.astype(f"datetime64[{unit}]").astype(str), *rounded.T]
    table = pa.table({str(k): pa.array(v, from_pandas=True) for k, v in enumerate(columns)})
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(["timestamp", *map(escape, symbols)])
        file.flush()
        write_csv(table, file.buffer, WriteOptions(include_header=False, quoting_style="none"))


def read_weights(
    source: Weights, symbols: Sequence[str], spelling: Spelling | None = None
) -> pd.DataFrame:
    """Checked weights by timestamp, oldest first, for those of `symbols` that `source` names."""
    name = Path(source).name if isinstance(source, str | PathLike) else "The weights"
    try:
        table = _as_numbers(source, spelling or Spelling())
        return _checked(_by_symbol(table, symbols))
    except TapereaderError as error:
        raise TapereaderError(f"{name}: {error}") from None


def _as_numbers(source: Weights, spelling: Spelling) -> pd.DataFrame:
    if isinstance(source, pd.Series):
        source = source.to_frame("weight" if source.name is None else source.name)
    if isinstance(source, str | PathLike):
        source = pd.read_csv(source, index_col=0, parse_dates=True)
    if not isinstance(source, pd.DataFrame):
        raise TapereaderError(f"give a file or a pandas DataFrame, not {type(source).__name__}.")
    return source.astype(float).set_axis(pd.DatetimeIndex(source.index).as_unit("us"))


def _by_symbol(table: pd.DataFrame, symbols: Sequence[str]) -> pd.DataFrame:
    """Columns under the prices' own symbols and in their order, less any column of cash."""
    known = {symbol.casefold(): symbol for symbol in symbols} | dict(
        zip(symbols, symbols, strict=True)
    )
    if len(symbols) == 1:
        known = dict.fromkeys(_PLAIN_HEADINGS, symbols[0]) | known
    columns: dict[str | None, pd.Series] = {}
    for label, values in table.items():
        heading = unescape(str(label).strip())
        symbol = known.get(heading) or known.get(heading.casefold())
        if symbol is None and heading.casefold() != "cash":
            raise TapereaderError(
                f"the prices have no symbol '{heading}'. {suggest(heading, symbols)}"
            )
        if columns.setdefault(symbol, values) is not values:
            raise TapereaderError(f"{symbol or heading} is named twice.")
    cash = columns.pop(None, None)
    if not columns or table.empty:
        raise TapereaderError("there are no weights. Give a timestamp, then a column a symbol.")
    weights = pd.DataFrame({s: columns[s].to_numpy() for s in symbols if s in columns}, table.index)
    is_order = table.notna().any(axis=1).to_numpy()
    weights.loc[is_order] = weights.loc[is_order].fillna(0)
    if cash is not None:
        total = weights.sum(axis=1) + cash.to_numpy()
        _refuse(total[abs(total - 1) > ROUNDING], "with cash, the weights sum to {:g} and not 1.")
    return weights


def _checked(weights: pd.DataFrame) -> pd.DataFrame:
    weights = weights[~weights.reset_index(names=["\0"]).duplicated().to_numpy()].sort_index()
    _refuse(weights.iloc[:, 0][weights.index.duplicated()], "there are two rows, and they differ.")
    weights = weights.mask(weights.abs() < 1e-9, 0.0)  # An optimiser's -1e-10 is no short.
    total = weights.abs().sum(axis=1)
    _refuse(
        total[total > 1 + ROUNDING],
        "the positions come to {:g} times wealth. Weights are shares of it, such as 0.25 for a "
        "quarter, and there is no leverage.",
    )
    return weights.div(total.clip(lower=1).to_numpy(), axis=0)


def _refuse(faulty: pd.Series, message: str) -> None:
    if len(faulty):
        raise TapereaderError(f"at {moment(faulty.index[0])}, {message.format(faulty.iloc[0])}")
