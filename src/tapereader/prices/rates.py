"""Dated yearly interest rates, as fractions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.params.sources import Spelling
from tapereader.params.units import rates_unit
from tapereader.prices.columns import field_of, is_known, is_label, plain
from tapereader.prices.dated_rows import DatedRows, dated_rows
from tapereader.prices.numbers import stripped
from tapereader.prices.side_tables import has_percent_sign, without_spelling_options
from tapereader.prices.tables import Table, frame_table, read_table
from tapereader.storage import typed_path

_LAYOUT = "Give a column of dates and one of yearly rates."
_FREDS_DATE = "observationdate"


def _is_expected(heading: str) -> bool:
    return is_known(heading) or plain(heading) in (_FREDS_DATE, "rate")


@without_spelling_options()
def read_rates(source: str | Mapping[str, float]) -> DatedRows:
    """The rows that have a rate, from a file or from fractions by date."""
    if isinstance(source, str):
        table = read_table(typed_path(source), known=_is_expected)
    else:
        table = frame_table(pd.DataFrame(source.items(), columns=["date", "fraction"]), "the rates")
    if not table.header and table.cells.shape[1] == 2:
        table = Table(table.name, ["date", "rate"], table.cells, separator=table.separator)
    fields = list(map(field_of, table.header))
    # Of bars, such as Yahoo's for ^IRX, only the close is read.
    others = [at for at, field in enumerate(fields) if "close" in fields and field != "close"]
    labels = [*others, *(at for at, heading in enumerate(table.header) if is_label(heading))]
    times, values = dated_rows(table, (), Spelling(), "rate", _LAYOUT, labels=labels)
    if values.shape[1] > 1:
        names = ", ".join(values.columns[:5])
        raise TapereaderError(f"{table.name} has several columns of numbers: {names}. {_LAYOUT}")
    heading, filled = values.columns[0], values.iloc[:, 0].notna().to_numpy()
    if not filled.any():
        raise TapereaderError(f"{table.name} has no rates. {_LAYOUT}")
    kept = np.flatnonzero(filled)[times.wall[filled].argsort(kind="stable")]
    rates = values[heading].iloc[kept]
    cells = table.cells[table.header.index(heading)].loc[rates.index]
    signed = has_percent_sign(cells)
    if not signed.any():
        from_fred = _FREDS_DATE in map(plain, table.header)
        rates = rates * rates_unit(heading, rates.tolist(), from_fred)
    for wrong, fault in (
        (signed.any() & ~signed & (rates != 0), "lacks the percent sign that other rates have"),
        ((rates <= -1) | (rates > 1), "is beyond 100% a year"),
    ):
        if wrong.any():
            row = wrong.idxmax()
            raise TapereaderError(f"{table.name}, row {row}: {stripped(cells)[row]} {fault}.")
    return DatedRows(
        times._replace(wall=times.wall[kept], offset=times.offset[kept]), rates.to_frame()
    )
