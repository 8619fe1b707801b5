"""Sizes past which input is refused. Each is well above real use."""

from tapereader.errors import TapereaderError

MAX_BYTES = 1_000_000_000
"""For one file, on disk and again once unpacked."""
MAX_WORKBOOK_BYTES = 200_000_000
"""For an unpacked xlsx file, which is far slower to read."""
MAX_BARS = 20_000_000
"""For one file, and for one market."""
MAX_CELLS = 200_000_000
"""For one table: rows times columns."""
MAX_GRID = 50_000_000
"""For one market: timestamps times symbols."""
MAX_COLUMNS = 20_000
MAX_FILES = 10_000
"""For one folder or archive."""
MAX_TITLE_LINES = 200
"""The header must come within this many lines."""


def require_size(name: str, rows: int, columns: int) -> None:
    for count, limit, what in (
        (rows, MAX_BARS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise TapereaderError(f"{name} is over the limit of {limit:,} {what}.")
