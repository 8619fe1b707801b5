"""The dates and numbers of a user's table that is not of prices, such as weights or carry."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.params.sources import Spelling
from tapereader.prices.columns import field_of
from tapereader.prices.numbers import as_text, matches, parse_numbers
from tapereader.prices.tables import Table
from tapereader.prices.times import Times, table_times

TIME_FIELDS = ("timestamp", "time")
_TOTALS = ("total", "sum")
_UNNAMED = re.compile(r"|index|Unnamed: \d+")


class DatedRows(NamedTuple):
    times: Times
    values: pd.DataFrame
    """Under their headings, and indexed as the table's cells are."""


def dated_rows(
    table: Table,
    symbols: Sequence[str],
    spelling: Spelling,
    noun: str,
    layout: str,
    headings: Collection[str] = (),
    labels: Collection[int] = (),
) -> DatedRows:
    """Errors call each number a `noun`, and end with `layout`.

    Columns under `symbols` or `headings` must hold numbers. Those at `labels` are passed over.
    """
    cells, header = table.cells, table.header
    if not header or cells.empty:
        raise TapereaderError(f"{table.name} has no {noun}s under a header. {layout}")
    names = set(map(str.casefold, symbols))  # DAY and DT are tickers too.
    fields = [None if heading.casefold() in names else field_of(heading) for heading in header]
    timed = [fields.index(field) for field in TIME_FIELDS if field in fields]
    date, *clock = timed or [at for at in table.dated if at not in labels][:1] or [0]
    # Unless told not to, pandas and R write row numbers first, under no heading.
    unnamed = [at for at, heading in enumerate(header) if _UNNAMED.fullmatch(heading)]
    skipped = [at for at in unnamed if at == 0 or not matches(as_text(cells[at]), r"\S").any()]
    others = [at for at, text in enumerate(header) if text.casefold() not in {*names, *headings}]
    skipped += [at for at in others if _has_no_values(header[at], cells[at])]
    positions = [at for at in range(len(header)) if at not in (date, *clock, *skipped, *labels)]
    if not positions:
        raise TapereaderError(f"{table.name} has no column of {noun}s. {layout}")

    times = table_times(table, date, next(iter(clock), None), spelling.date_format)
    columns = [cells[at] for at in positions]
    values = np.column_stack(parse_numbers(columns, table.name, spelling.decimal, table.separator))
    undated = np.isnat(times.wall)
    blank = ~matches(as_text(cells[date]), r"\S") & np.isnan(values).all(axis=1)
    # A spreadsheet's totals follow the last date, under a word.
    at_foot = np.logical_and.accumulate(undated[::-1])[::-1] & ~undated.all()
    kept = ~blank & ~(at_foot & matches(as_text(cells[date]), r"^\D*\pL\D*$"))
    faults = np.column_stack([undated, np.isinf(values)]) & kept[:, None]
    if faults.any():
        row, column = divmod(int(faults.argmax()), faults.shape[1])
        at, kind = [date, *positions][column], noun if column else "date"
        raise TapereaderError(
            f"{table.name}, row {cells.index[row]}, column '{header[at]}': "
            f"'{str(cells.iat[row, at])[:40]}' is not a {kind}. {layout}"
        )
    return DatedRows(
        Times(times.wall[kept], times.offset[kept]),
        pd.DataFrame(values[kept], cells.index[kept], [header[at] for at in positions]),
    )


def _has_no_values(heading: str, column: pd.Series) -> bool:
    """Whether a column that names no symbol holds notes, totals or the dates' offsets."""
    if heading.casefold() in _TOTALS or field_of(heading) == "utc_offset":
        return True
    if column.dtype.kind in "fiub":
        return bool(column.isna().all())
    return not matches(as_text(column), r"^\PL*\d(\PL*|[\d.]*[eE][-+]?\d+\s*)$").any()
