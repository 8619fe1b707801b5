"""Parquet, Feather and xlsx files, unpacked within the limits."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa

from tapereader.errors import TapereaderError
from tapereader.prices import limits
from tapereader.prices.files import too_large


def read_parquet(name: str, data: bytes) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with _reading(name, "Parquet"):
        file = ParquetFile(pa.BufferReader(data))
        about = file.metadata
        limits.require_size(name, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        if sum(group.total_byte_size for group in groups) > limits.MAX_BYTES:
            raise too_large(name, limits.MAX_BYTES)
        return file.read().to_pandas()


def read_feather(name: str, data: bytes) -> pd.DataFrame:
    with _reading(name, "Feather"):
        file = pa.ipc.open_file(data)
        batches, size = [], 0
        for at in range(file.num_record_batches):
            batches.append(file.get_batch(at))
            if (size := size + batches[-1].nbytes) > limits.MAX_BYTES:
                raise too_large(name, limits.MAX_BYTES)
        return pa.Table.from_batches(batches, file.schema).to_pandas()


def read_sheets(name: str, data: bytes) -> dict[str, pd.DataFrame]:
    """Each visible sheet by its title, as typed cells under their row numbers."""
    from openpyxl import load_workbook

    with _reading(name, "a workbook"), warnings.catch_warnings(action="ignore"):
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if sum(part.file_size for part in parts) > limits.MAX_WORKBOOK_BYTES:
            raise too_large(name, limits.MAX_WORKBOOK_BYTES)
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        return {sheet.title: _sheet_cells(name, sheet) for sheet in visible}


@contextmanager
def _reading(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except TapereaderError:
        raise
    except Exception as error:  # These libraries let any error of a damaged file through.
        raise TapereaderError(f"{name} cannot be read as {kind}: {error}") from None


def _sheet_cells(name: str, sheet: Any) -> pd.DataFrame:
    """`pandas.read_excel` has no limits, and one far cell makes a sheet of billions."""
    sheet.reset_dimensions()
    rows, width = [], 0
    for row in sheet.values:
        rows.append(row)
        limits.require_size(name, len(rows), width := max(width, len(row)))
    return pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object)
