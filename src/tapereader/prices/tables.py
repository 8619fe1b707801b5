"""Any user's table, as cells under a header: text, Parquet, Feather or xlsx, packed or not."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.prices import limits
from tapereader.prices.binary import read_feather, read_parquet, sheet_texts
from tapereader.prices.columns import field_of, is_known, plain
from tapereader.prices.date_numbers import looks_like_month
from tapereader.prices.dates import looks_like_date
from tapereader.prices.delimited import count_lines, read_plain_rows, read_rows
from tapereader.prices.files import PACKED, contents
from tapereader.spreadsheet import unescape

SEPARATORS = ",;\t| "
_HEAD_BYTES, _HEAD_LINES = 4_000_000, limits.MAX_TITLE_LINES + 20
_SAMPLE_ROWS = 20
_NOT_READ = (".xls", ".ods", ".numbers", ".json", ".zip", ".pkl", ".pickle", ".h5", ".dta", ".rds")
_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_NUMBER = re.compile(r"[-+$]?[\d.,]*\d")
_DATED = re.compile(rb"\d[-/. ]\w+[-/.,] ?\d+|\d{8}|(?m:^\d{5}\t)")

Known = Callable[[str], bool]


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
                yield from _sheets(name, data, known)
            case kind if kind in _NOT_READ:
                raise TapereaderError(f"{name}: {kind} is not read. Save it as CSV or xlsx.")
            case _:
                data = _as_utf8(name, data, encoding)
                yield _text_table(name, data, known, SEPARATORS)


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
    numbers = [text for text in dates if _NUMBER.fullmatch(text) and text.count(".") < 2]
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
    except (LookupError, ValueError):
        raise TapereaderError(f"'{encoding}' is not a text encoding. {mend}") from None
    if b"\0" in data:
        raise not_text
    return data


def _text_table(name: str, data: bytes, known: Known, separators: str) -> Table:
    head = [line[0] for line in islice(_LINE.finditer(data, 0, _HEAD_BYTES), _HEAD_LINES)]
    lines = [line.decode(errors="ignore") for line in head]
    if not any(map(str.strip, lines)):
        raise TapereaderError(f"{name} is empty.")
    sample = "".join(lines)
    marks = [mark for mark in separators if mark in sample] or separators[:1]
    splits = {mark: [_split(line, mark) for line in lines] for mark in marks}
    scores = {mark: _best_header(rows, known) for mark, rows in splits.items()}
    separator = max(scores, key=lambda mark: scores[mark][0])
    rows, at = splits[separator], scores[separator][1]

    header = [] if at is None else [unescape(cell) for cell in rows[at]]
    start = 0 if at is None else at + 1
    widths = Counter(len(row) for row in rows[start:] if sum(map(bool, row)) > 1)
    width = widths.most_common(1)[0][0] if widths else len(header)
    if not header and not scores[separator][0][2]:
        raise TapereaderError(
            f"{name} is not a table: none of its first {limits.MAX_TITLE_LINES} lines is a header "
            "split by commas, semicolons, tabs, bars or spaces."
        )
    limits.require_size(name, count_lines(data), max(width, len(header)))
    body = memoryview(data)[sum(map(len, head[:start])) :]
    cells = read_plain_rows(body, header, rows[start:], start + 1) if separator == "," else None
    if cells is None:
        cells = read_rows(name, body, separator, width, len(header) or width, start + 1)
    above = [unescape(cell) for cell in rows[at - 1]] if at else []
    return Table(name, header, cells, above, separator)


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = "" if re.search(r"[,;|] | [,;|]|\t", line) else line.strip()
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in row]


def _best_header(rows: list[list[str]], known: Known) -> tuple[tuple[int, ...], int | None]:
    """The row most like a header, if any, and how well these rows make a table."""
    filled = [[cell for cell in row if cell] for row in rows]
    dated = [
        len(row) > 1 and (any(map(looks_like_date, row[:4])) or looks_like_month(row[0]))
        for row in rows
    ]
    best: tuple[tuple[int, ...], int | None] = ((0, 0, sum(dated), 0), None)
    for at, row in enumerate(rows[: limits.MAX_TITLE_LINES]):
        if len(row) < 2 or not filled[at] or dated[at]:
            continue
        following = [later for later in range(at + 1, len(rows)) if filled[later]][:4]
        names = len({plain(cell) for cell in filled[at][:200] if known(cell)})
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in filled[at])
        fits = [later for later in following if abs(len(rows[later]) - len(row)) <= 1]
        heads_data = any(dated[later] for later in fits)
        # With no known heading, only the row just above the first dated one can be a header.
        unnamed = heads_data and dated[following[0]] and sum(dated[:at]) < 3
        unnamed = unnamed and len(filled[at]) >= _count_values(filled[following[0]])
        if names or (unnamed and (not numbers or not row[0])):
            table = bool(fits) or not following or names > 2
            # A line of prose may have a known word or two, but has no dates under it.
            score = (heads_data or names > 2, table * (1 + names), sum(dated), len(filled[at]))
            if score > best[0]:
                best = (score, at)
    return best


def _count_values(row: list[str]) -> int:
    return len(row) - max(1, sum(map(looks_like_date, row)))


def _sheets(name: str, data: bytes, known: Known) -> Iterator[Table]:
    """Sheets go through the text reader, so that they get the same rules."""
    texts = sheet_texts(name, data)
    tables, refusals = {}, []
    for title, text in texts.items():
        try:
            tables[title] = _text_table(name, text, known, "\t")
        except TapereaderError as refusal:
            refusals.append(refusal)
    if not tables:
        raise refusals[0] if refusals else TapereaderError(f"{name} is empty.")
    # A sheet of notes has no dates, but a sheet of prices that failed must not go unnoticed.
    dated = [title for title, text in texts.items() if len(re.findall(_DATED, text[:9999])) > 2]
    for title in dated or list(tables)[:1]:
        table = tables.get(title) or _text_table(name, texts[title], known, "\t")
        place = f"{name}/{title}" if len(dated) > 1 else name
        yield Table(place, table.header, table.cells, table.above, table.separator)
