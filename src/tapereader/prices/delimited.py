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
from tapereader.prices.columns import field_of

PLAIN_FROM_BYTES = 1 << 20
_STAMP = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")
_DECIMAL = re.compile(r"(-?\d+(\.\d+)?(e-?\d+)?|null)?")


def count_lines(data: bytes) -> int:
    codes, size = np.frombuffer(data, np.uint8), 1 << 18
    blocks = [codes[at : at + size] for at in range(0, len(codes), size)]
    ends = [end for end in b"\r\n" if end in data]
    return max((sum(int(np.count_nonzero(b == end)) for b in blocks) for end in ends), default=0)


def split_row(line: str, separator: str) -> list[str]:
    if separator == " ":  # Spaces beside another separator only pad it.
        line = "" if re.search(r"[,;|] | [,;|]|\t", line) else line.strip()
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        row = line.split(separator)
    return [cell.strip() for cell in row]


def read_plain_rows(
    body: memoryview, header: list[str], sample: list[list[str]], first_row: int
) -> pd.DataFrame | None:
    """A large, regular CSV straight into numbers and times, or None if any row needs care."""
    if len(body) < PLAIN_FROM_BYTES or re.search(b'"', body):
        return None
    if {len(row) for row in sample[:-1]} != {len(header)}:
        return None
    columns = zip(header, zip(*sample[:-1], strict=True), strict=True)
    types = {str(at): _plain_type(heading, cells) for at, (heading, cells) in enumerate(columns)}
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=list(types)),
            pyarrow.csv.ParseOptions(quote_char=False, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=["", "null"], check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    cells = table.to_pandas(split_blocks=True, self_destruct=True).set_axis(
        range(len(header)), axis=1
    )
    return cells.set_axis(pd.RangeIndex(first_row, first_row + len(cells)))


def _plain_type(heading: str, cells: tuple[str, ...]) -> pa.DataType:
    if all(map(_STAMP.fullmatch, cells)):
        return pa.timestamp("us")
    field = field_of(heading)
    # Whole numbers may be codes or dates, whose leading zeros count.
    is_amount = field not in ("symbol", "time", "timestamp", "split") and (
        field or any("." in cell for cell in cells)
    )
    return pa.float64() if is_amount and all(map(_DECIMAL.fullmatch, cells)) else pa.large_string()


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

    rows = {at + first_row: split_row(text, separator) for at, text in ragged.items()}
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
