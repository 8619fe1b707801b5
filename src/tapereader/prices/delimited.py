"""The rows of delimited text, split by Arrow, each keeping its number in the file."""

import csv
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tapereader.errors import TapereaderError


def read_rows(
    name: str, body: Any, separator: str, width: int, columns: int, first_row: int
) -> pd.DataFrame:
    """`columns` columns of text, from rows of which most have `width` cells."""
    if separator == " ":
        body = re.sub(rb" +", b" ", re.sub(rb"(?m)^ +|(?<! ) +(?=\r?$)", b"", body))
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    names = [str(column) for column in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body if len(body) else b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        raise TapereaderError(f"{name} has a quote that is never closed, or a huge row.") from None
    numbers = np.delete(np.arange(len(table) + len(ragged)), list(ragged)) + first_row
    cells = table.to_pandas().set_axis(range(width), axis=1).set_axis(numbers)
    if re.search(b'"', body):
        _refuse_swallowed_rows(name, cells, ragged, separator, first_row)
    for column in range(columns, width):
        if len(stray := cells.index[cells.pop(column).str.strip() != ""]):
            raise _too_many_cells(name, stray[0], columns)
    cells = cells.reindex(columns=range(columns), fill_value="")
    if not ragged:
        return cells

    rows = {at + first_row: _cells_of(text, separator) for at, text in ragged.items()}
    cut_short = (
        len(rows) == 1 and bytes(body[-1:]) not in b"\r\n" and min(rows) > numbers.max(initial=0)
    )
    for number, row in rows.items():
        has_numbers = len(row) > 1 and any(re.fullmatch(r"[\d.,]+", cell) for cell in row)
        if has_numbers and any(row[columns:]):
            raise _too_many_cells(name, number, columns)
        if has_numbers and cut_short and len(row) < width and row[0][:1].isdigit():
            raise TapereaderError(
                f"{name}, row {number}: the file ends in the middle of this row. "
                "Download it again, or delete the row."
            )
    padded = [(row + [""] * columns)[:columns] for row in rows.values()]
    return pd.concat([cells, pd.DataFrame(padded, index=list(rows), dtype="str")]).sort_index()


def _cells_of(text: str, separator: str) -> list[str]:
    try:
        row = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        row = text.split(separator)
    return [cell.strip() for cell in row]


def _too_many_cells(name: str, row: int, columns: int) -> TapereaderError:
    return TapereaderError(
        f"{name}, row {row}: there are more cells than the header's {columns}. "
        "Put quotes around any number that holds the separator."
    )


def _refuse_swallowed_rows(
    name: str, cells: pd.DataFrame, ragged: dict[int, str], separator: str, first_row: int
) -> None:
    """A stray quote turns the rows after it into one cell, and they would vanish."""
    mark = f"\\x{ord(separator):02x}"
    row_inside = rf"[\r\n][^\r\n]*\d[^\r\n]*{mark}[^\r\n]*\d"
    texts = pd.Series(ragged.values(), [at + first_row for at in ragged], dtype="str")
    for column in (texts, *(cells[label] for label in cells)):
        found = pc.match_substring_regex(pa.array(column), row_inside)
        if pc.any(found).as_py():
            row = column.index[np.asarray(found)][0]
            raise TapereaderError(f"{name}, row {row}: a quote is opened and not closed.")
