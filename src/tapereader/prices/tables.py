"""Any user's table, as cells under a header: text, Parquet, Feather or xlsx, packed or not."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.prices import limits
from tapereader.prices.binary import read_feather, read_parquet, read_sheets
from tapereader.prices.columns import field_of, is_known
from tapereader.prices.date_numbers import looks_like_month
from tapereader.prices.dates import looks_like_date
from tapereader.prices.delimited import count_lines, read_plain_rows, read_rows, split_row
from tapereader.prices.files import PACKED, contents
from tapereader.prices.header import DATED_TITLES, NUMBER, Known, Score, best_header
from tapereader.spreadsheet import unescape

SEPARATORS = ",;\t| "
_HEAD_BYTES, _HEAD_LINES = 4_000_000, limits.MAX_TITLE_LINES + 20
_SAMPLE_ROWS = 20
_NOT_READ = (".xls", ".ods", ".numbers", ".json", ".zip", ".pkl", ".pickle", ".h5", ".dta", ".rds")
_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_DATED = re.compile(r"\d[-/. ]\w+[-/.,] ?\d+|\d{8}|(?m:^\d{5}\t)")


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    """Empty if the table has none."""
    cells: pd.DataFrame
    """Columns by position, indexed by row number in the file. Text, or typed as they came."""
    above: Sequence[str] = ()
    """The row over the header, or the other level of two-level columns."""
    separator: str = ""

    @cached_property
    def dated(self) -> list[int]:
        """The columns that hold dates, going by their first cells."""
        columns = self.cells.head(_SAMPLE_ROWS).to_numpy(object).T
        fields = [*map(field_of, self.header), *[None] * len(columns)]
        return [at for at, cells in enumerate(columns) if _are_dates(cells, fields[at], at == 0)]


def read_table(path: Path, encoding: str | None = None, known: Known = is_known) -> Table:
    """The one table in a file. `known` says which headings to expect, to find the header by."""
    table, *others = read_tables(path, encoding, known)
    if others:
        raise TapereaderError(f"{path.name} holds {len(others) + 1} tables, and one is needed.")
    return table


def read_tables(
    path: Path, encoding: str | None = None, known: Known = is_known, symbols: Sequence[str] = ()
) -> Iterator[Table]:
    """Each table of a file: archives and workbooks can hold several."""
    for name, data in contents(path, symbols):
        file = PurePosixPath(name.lower())
        match (file.with_suffix("") if file.suffix in PACKED else file).suffix:
            case ".parquet" | ".pq":
                yield frame_table(read_parquet(name, data), name)
            case ".feather" | ".arrow":
                yield frame_table(read_feather(name, data), name)
            case ".xlsx" | ".xlsm":
                yield from _sheets(name, read_sheets(name, data), known)
            case kind if kind in _NOT_READ:
                raise TapereaderError(f"{name}: {kind} is not read. Save it as CSV or xlsx.")
            case _:
                data = _as_utf8(name, data, encoding)
                yield _text_table(name, data, known)


def frame_table(frame: pd.DataFrame, name: str) -> Table:
    """A data frame as a table, its index turned into columns."""
    if frame.columns.nlevels > 2:
        raise TapereaderError(f"{name} has columns of more than two levels.")
    limits.require_size(name, *frame.shape)
    levels = [
        [unescape(str(label).strip()) for label in frame.columns.get_level_values(level)]
        for level in range(frame.columns.nlevels)
    ]
    header, *other = sorted(levels, key=lambda labels: -sum(map(is_known, labels)))
    cells = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    labels = []
    if not isinstance(frame.index, pd.RangeIndex):
        labels = ["" if label is None else str(label) for label in frame.index.names]
        cells = pd.concat(
            [frame.index.set_names(range(len(labels))).to_frame(index=False), cells], axis=1
        )
    cells = cells.set_axis(range(cells.shape[1]), axis=1).set_axis(range(1, len(cells) + 1))
    return Table(name, labels + header, cells, [""] * len(labels) + other[0] if other else ())


def _are_dates(cells: np.ndarray, field: str | None, is_first: bool) -> bool:
    is_expected = is_first or field in ("timestamp", "time")
    if not is_expected and (field or all(isinstance(cell, float) for cell in cells)):
        return False
    texts = [str(cell).strip() for cell in cells]
    dates = [
        text for text in texts if looks_like_date(text) or (is_first and looks_like_month(text))
    ]
    if is_expected or not dates:
        return bool(dates)
    # A price or a volume may read like a date, but not row after row in order.
    numbers = [text for text in dates if NUMBER.fullmatch(text) and text.count(".") < 2]
    in_order = sorted(numbers) in (numbers, numbers[::-1])
    return in_order and 2 * len(dates) > sum(bool(re.search(r"\d", text)) for text in texts)


def _as_utf8(name: str, data: bytes, encoding: str | None) -> bytes:
    mend = "Give its encoding, such as gbk, cp1252 or utf-16, as --encoding or `encoding`."
    not_text = TapereaderError(f"{name} is not {encoding or 'UTF-8'} text. {mend}")
    try:
        if encoding or not data.isascii():
            data = data.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
    except UnicodeError:
        raise not_text from None
    except LookupError, ValueError:
        raise TapereaderError(f"'{encoding}' is not a text encoding. {mend}") from None
    if b"\0" in data:
        raise not_text
    return data


def _text_table(name: str, data: bytes, known: Known) -> Table:
    head = [line[0] for line in islice(_LINE.finditer(data, 0, _HEAD_BYTES), _HEAD_LINES)]
    lines = [line.decode(errors="ignore") for line in head]
    sample = "".join(lines)
    marks = [mark for mark in SEPARATORS if mark in sample] or SEPARATORS[:1]
    splits = {mark: [split_row(line, mark) for line in lines] for mark in marks}
    scores = {mark: best_header(rows, known) for mark, rows in splits.items()}
    separator = max(scores, key=lambda mark: scores[mark][0])
    header, above, start = _headings(name, splits[separator], *scores[separator])

    rows = splits[separator][start:]
    widths = Counter(len(row) for row in rows if sum(map(bool, row)) > 1)
    width = widths.most_common(1)[0][0] if widths else len(header)
    limits.require_size(name, count_lines(data), max(width, len(header)))
    body = memoryview(data)[sum(map(len, head[:start])) :]
    cells = read_plain_rows(body, header, rows, start + 1) if separator == "," else None
    if cells is None:
        cells = read_rows(name, body, separator, width, len(header) or width, start + 1)
    return Table(name, header, cells, above, separator)


def _headings(
    name: str, rows: list[list[str]], score: Score, at: int | None
) -> tuple[list[str], list[str], int]:
    """The header, the row over it, and the position of the row under it."""
    if at is not None:
        above = rows[at - 1] if at else []
        return [*map(unescape, rows[at])], [*map(unescape, above)], at + 1
    if score.dated_rows:
        return [], [], 0
    if not any(map(any, rows)):
        raise TapereaderError(f"{name} is empty.")
    raise TapereaderError(
        f"{name} is not a table: none of its first {limits.MAX_TITLE_LINES} lines is a header "
        "split by commas, semicolons, tabs, bars or spaces."
    )


def _sheets(name: str, sheets: dict[str, pd.DataFrame], known: Known) -> Iterator[Table]:
    """A sheet of notes has no dates. One that has them must be read, or refused."""
    if not sheets:
        raise TapereaderError(f"{name} is empty.")
    heads = {
        title: own.head(_HEAD_LINES).map(_text).to_numpy().tolist() for title, own in sheets.items()
    }
    found = {title: best_header(rows, known) for title, rows in heads.items()}
    dated = [title for title, rows in heads.items() if _has_dates(rows)]
    for title in dated or [max(found, key=lambda title: any(found[title][0]))]:
        header, above, start = _headings(name, heads[title], *found[title])
        cells = pd.DataFrame({at: _typed(own) for at, own in sheets[title][start:].items()})
        yield Table(f"{name}/{title}" if len(dated) > 1 else name, header, cells, above, "\t")


def _has_dates(rows: list[list[str]]) -> bool:
    return len(_DATED.findall("\n".join(map("\t".join, rows))[:9999])) > DATED_TITLES


def _text(cell: object) -> str:
    return "" if cell is None else " ".join(str(cell).split())


def _typed(column: pd.Series) -> pd.Series:
    """A sheet's decimals stay numbers. Whole numbers may be codes, dates or times."""
    is_decimal = pd.api.types.infer_dtype(column) in ("floating", "mixed-integer-float")
    return column.astype(float) if is_decimal else column.map(_text).astype("str")
