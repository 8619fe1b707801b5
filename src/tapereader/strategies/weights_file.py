"""The decisions file: `timestamp`, then each symbol's target weight at that bar's close.

The rest is cash, and a row of empty cells is no order.
"""

import csv
import re
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import WriteOptions, write_csv

from tapereader.errors import TapereaderError, about, suggest
from tapereader.params.markets import Rules
from tapereader.params.sources import Spelling
from tapereader.prices.columns import field_of
from tapereader.prices.dated_rows import TIME_FIELDS, dated_rows
from tapereader.prices.dates import in_coarsest_unit
from tapereader.prices.findings import Finding, Findings, moment
from tapereader.prices.tables import Table, frame_table, read_table
from tapereader.prices.times import Times
from tapereader.spreadsheet import escape, unescape
from tapereader.storage import replacing

DECIMALS = 12
"""Enough to rebuild wealth to the cent over a million bars."""
ROUNDING = 0.005
"""Weights that pass a limit by less than this share of it were rounded."""
_PLAIN_HEADINGS = ("weight", "weights", "position", "target", "signal")
_EXPOSURE = re.compile(r"(net|gross)([ _]exposure)?|leverage", re.IGNORECASE)
_SHARES = "Weights are shares of wealth: write a quarter as 0.25 or 25%."
_LAYOUT = "Give a column of timestamps, then a column for each symbol."

type WeightsSource = str | PathLike[str] | pd.DataFrame | pd.Series


def write_decisions(
    path: Path, timestamps: pd.DatetimeIndex, symbols: Sequence[str], weights: np.ndarray
) -> None:
    rounded = np.asarray(weights, float).round(DECIMALS) + 0.0  # Adding zero turns -0 into 0.
    times = in_coarsest_unit(timestamps.tz_localize(None).to_numpy())
    columns = [
        np.datetime_as_string(times, timezone="UTC" if timestamps.tz else "naive"),
        *rounded.T,
    ]
    table = pa.table({str(k): pa.array(v, from_pandas=True) for k, v in enumerate(columns)})
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(["timestamp", *map(escape, symbols)])
        file.flush()
        write_csv(table, file.buffer, WriteOptions(include_header=False, quoting_style="none"))


def read_decisions(path: Path) -> np.ndarray:
    """The weights that `write_decisions` wrote."""
    return pd.read_csv(path, index_col=0).to_numpy(float)


def read_weights(
    source: WeightsSource,
    symbols: Sequence[str],
    spelling: Spelling | None = None,
    on_findings: Callable[[Findings], None] = lambda findings: None,
    dating: Callable[[Times], np.ndarray] = lambda times: times.wall,
    rules: Rules | None = None,
) -> pd.DataFrame:
    """Checked weights, oldest first, for those of `symbols` that `source` names.

    `dating` gives the rows their timestamps, from the times as they are written.
    """
    spelling = spelling or Spelling()
    table = _table_of(source, symbols, spelling)
    numbers = _as_numbers(table, symbols, spelling, dating)
    empty = numbers.isna()
    if (partial := empty.any(axis=1) & ~empty.all(axis=1)).any():
        message = "an empty cell beside other weights is read as 0, here and in any later row."
        when = moment(partial.idxmax())
        on_findings(Findings([Finding("warning", "empty", table.name, None, None, when, message)]))
    with about(table.name):
        weights = checked_weights(numbers, symbols, rules or Rules())
        _refuse_percentages(weights, rules or Rules())
    return weights


def checked_weights(table: pd.DataFrame, symbols: Sequence[str], rules: Rules) -> pd.DataFrame:
    """Dated numbers as target weights, under the prices' own symbols."""
    weights = _one_row_a_date(_by_symbol(table, symbols, rules.futures))
    weights = weights.mask(weights.abs() < 1e-9, 0.0)  # An optimiser's -1e-10 is no short.
    return weights if rules.sizes_positions else _unlevered(weights)


def _table_of(source: WeightsSource, symbols: Sequence[str], spelling: Spelling) -> Table:
    if isinstance(source, pd.Series):
        source = source.to_frame("weight" if source.name is None else source.name)
    if isinstance(source, pd.DataFrame):
        return frame_table(source, "weights")
    if not isinstance(source, str | PathLike):
        raise TapereaderError(f"Weights are a file or a DataFrame, not {type(source).__name__}.")
    expected = {*map(str.casefold, symbols), *_PLAIN_HEADINGS}

    def known(heading: str) -> bool:
        return unescape(heading).casefold() in expected or field_of(heading) in TIME_FIELDS

    return read_table(Path(source), spelling.encoding, known)


def _as_numbers(
    table: Table, symbols: Sequence[str], spelling: Spelling, dating: Callable[[Times], np.ndarray]
) -> pd.DataFrame:
    """The table's numbers under their headings, by timestamp."""
    rows = dated_rows(table, symbols, spelling, "weight", _LAYOUT, _PLAIN_HEADINGS)
    with about(table.name):
        return rows.values.set_axis(dating(rows.times))


def _by_symbol(table: pd.DataFrame, symbols: Sequence[str], futures: bool) -> pd.DataFrame:
    """Columns under the prices' own symbols and in their order, less cash and exposures."""
    known = {symbol.casefold(): symbol for symbol in symbols} | {s: s for s in symbols}
    if len(symbols) == 1:
        known = dict.fromkeys(_PLAIN_HEADINGS, symbols[0]) | known
    columns: dict[str | None, pd.Series] = {}
    exposures = {}
    for heading, values in table.items():
        symbol = known.get(heading) or known.get(heading.casefold())
        if symbol is None and _EXPOSURE.fullmatch(heading):
            exposures[heading] = values.to_numpy()
            continue
        if symbol is None and heading.casefold() != "cash":
            raise TapereaderError(
                f"the prices have no symbol '{heading}'. {suggest(heading, symbols)}"
            )
        if columns.setdefault(symbol, values) is not values:
            raise TapereaderError(f"{symbol or heading} is named twice.")
    cash = columns.pop(None, None)
    if not columns or table.empty:
        raise TapereaderError(f"there are no weights. {_LAYOUT}")
    weights = pd.DataFrame({s: columns[s].to_numpy() for s in symbols if s in columns}, table.index)
    is_order = table.notna().any(axis=1).to_numpy()
    weights.loc[is_order] = weights.loc[is_order].fillna(0)
    net, gross = weights.sum(axis=1), weights.abs().sum(axis=1)
    for heading, stated in exposures.items():
        # NET is a ticker too, so the column must be the total that it is named for.
        total = net if heading.casefold().startswith("net") else gross
        if (abs(total - stated) > 10 * ROUNDING * gross.clip(lower=1)).any():
            raise TapereaderError(
                f"the prices have no symbol '{heading}', and that column is not the row's total."
            )
    if cash is not None:
        total, all_cash = net + cash.to_numpy(), abs(cash.to_numpy() - 1) <= ROUNDING
        faulty = (abs(total - 1) > ROUNDING) & ~(futures & all_cash)  # Futures use no cash.
        _refuse(total[faulty], f"with cash, the weights sum to {{:g}} and not 1. {_SHARES}")
    return weights


def _one_row_a_date(weights: pd.DataFrame) -> pd.DataFrame:
    rows = pd.DataFrame(weights.to_numpy()).assign(timestamp=weights.index)
    weights = weights[~rows.duplicated().to_numpy()].sort_index()
    _refuse(weights.iloc[:, 0][weights.index.duplicated()], "there are two rows, and they differ.")
    return weights


def _unlevered(weights: pd.DataFrame) -> pd.DataFrame:
    total = weights.abs().sum(axis=1)
    _refuse(
        total[total > 1 + ROUNDING],
        f"the positions come to {{:g}} times wealth. {_SHARES} To borrow, give `limits` a `gross` "
        "above 1.",
    )
    return weights.div(total.clip(lower=1).to_numpy(), axis=0)


def _refuse_percentages(weights: pd.DataFrame, rules: Rules) -> None:
    """Limits would cut 60 and 40 down to the largest book that they allow, and not to 100%."""
    held = weights[weights.any(axis=1)]
    net, gross = held.sum(axis=1), held.abs().sum(axis=1)
    is_whole = (abs(net / 100 - 1) <= ROUNDING) | (abs(gross / 100 - 1) <= ROUNDING)
    # A view of 1 or -1 on each of a hundred assets comes to 100 as well.
    if is_whole.all() and (held.abs() > 1).any(axis=None):
        too_large = gross > rules.bounds(held.shape[1]).gross * (1 + ROUNDING)
        _refuse(gross[too_large], f"the positions come to {{:g}} times wealth. {_SHARES}")


def _refuse(faulty: pd.Series, message: str) -> None:
    if len(faulty):
        raise TapereaderError(f"at {moment(faulty.index[0])}, {message.format(faulty.iloc[0])}")
