"""Numbers as people write them: either decimal mark, thousands, currency signs, 49.39M."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tapereader.errors import TapereaderError

EMPTY = r"(?i)^(|-+|\.|–|—|\?|null|none|nan|nat|n/?a|n\.a\.|#n/a.*|<na>|nil|missing)$"  # noqa: RUF001
_DECORATION = r"""[\s\p{Z}\p{Sc}'’"]|^(US|R|C|A|HK|NT)\$|^([A-Z]{3}|Rs\.?)\s|\s([A-Z]{3}|zł|kr)$"""  # noqa: RUF001
_SCALES = {"k": "e3", "m": "e6", "b": "e9", "万": "e4", "亿": "e8", "%": "e-2"}
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}(e-?\d)?$"
_SAMPLE = 500


def parse_numbers(
    columns: Sequence[pd.Series], name: str, decimal: str | None = None, separator: str = ""
) -> list[np.ndarray]:
    """Columns of one table as floats: NaN where a cell is empty, infinite where it is no number.

    They are read together because one column's `0,5` settles another's `1.234`.
    """
    texts = {at: as_text(column) for at, column in enumerate(columns) if not _is_numeric(column)}
    quick = {at: _cast(text) for at, text in texts.items()}
    # Where a whole column is plain numbers, a sample shows as well as the rest what a point means.
    tidy = {at: _tidy(text if quick[at] is None else text[:_SAMPLE]) for at, text in texts.items()}
    own = {at: decimal or _mark_shown(text) for at, text in tidy.items()}
    shown = set(own.values()) - {None}
    if not shown and separator and len(texts) < len(columns):  # Some came typed from the file.
        shown = {"."}
    common = shown.pop() if len(shown) == 1 else None

    values = []
    for at, column in enumerate(columns):
        if at not in texts:
            values.append(column.to_numpy(float, na_value=np.nan))
            continue
        mark = own[at] or common or _mark_implied(tidy[at], list(tidy.values()), separator, name)
        cast = quick[at]
        if cast is None or mark == ",":
            cast = _read(tidy[at] if cast is None else _tidy(texts[at]), mark)
        values.append(cast)
    return values


def as_text(column: pd.Series) -> pa.Array:
    if column.dtype == object:
        column = column.map(str, na_action="ignore")
    text = pa.array(column.astype("str"), pa.large_string())
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    return text.fill_null("") if text.null_count else text


def stripped(column: pd.Series) -> pd.Series:
    return pd.Series(as_text(column), index=column.index, dtype="str").str.strip()


def distinct(text: pa.Array) -> tuple[np.ndarray, list[str]]:
    """Each cell's position among the distinct cells, and those."""
    coded = text.dictionary_encode()
    return np.asarray(coded.indices), coded.dictionary.to_pylist()


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern))


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "fiub"


def _cast(text: pa.Array) -> np.ndarray | None:
    empty = pc.is_in(text, pa.array(["", "null"], text.type))
    filled = pc.if_else(empty, None, text) if pc.any(empty).as_py() else text
    try:
        pc.cast(filled[:_SAMPLE], pa.float64())  # A cast that fails is slow, so try a few first.
        return pc.cast(filled, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _tidy(text: pa.Array) -> pa.Array:
    """Digits, marks and an exponent, with the decoration gone."""
    if not matches(text, r"[^\d.,]").any():
        return text
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(text, "NFKC"))
    text = pc.replace_substring_regex(text, _DECORATION, "")
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    if matches(text, r"[^\d.,-]").any():
        text = pc.replace_substring_regex(text, r"^\((.*)\)$", r"-\1")
        for suffix, exponent in _SCALES.items():
            if matches(text, scaled := rf"(?i)(\d){suffix}$").any():
                text = pc.replace_substring_regex(text, scaled, rf"\1{exponent}")
    return text


def _written_with(mark: str) -> str:
    point, group = re.escape(mark), re.escape("," if mark == "." else ".")
    whole = rf"(\d*|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    return rf"^[-+]?{whole}({point}\d*)?([eE][-+]?\d+)?$"


def _mark_shown(text: pa.Array) -> str | None:
    """The decimal mark of most cells that can be read only one way."""
    for part in (text[:_SAMPLE], text):
        point, comma = (matches(part, _written_with(mark)) for mark in ".,")
        if (point != comma).any():
            return "." if point.sum() >= comma.sum() else ","
    return None


def _mark_implied(text: pa.Array, table: list[pa.Array], separator: str, name: str) -> str:
    """The mark when every number is like 1.234 or 1,234."""
    doubtful = text.filter(matches(text, _EITHER_WAY))
    if not len(doubtful):
        return "."
    example = doubtful[0].as_py()
    ungrouped = any(matches(column, r"^\d{4}").any() for column in table)
    if "." in example and (separator != ";" or ungrouped):
        return "."
    if "," in example and separator == ",":
        return "."
    if "," in example and separator == ";" and ungrouped:
        return ","
    raise TapereaderError(
        f"{name}: '{example}' could have a decimal mark or a thousands mark, and no other number "
        'settles it. Give the decimal mark as --decimal or `decimal: ","`.'
    )


def _read(text: pa.Array, mark: str) -> np.ndarray:
    group = "," if mark == "." else "."
    plain = pc.replace_substring(text, group, "")
    if mark == ",":
        plain = pc.replace_substring(plain, ",", ".")
    good = matches(plain, _PLAIN)
    if pc.any(pc.match_substring(text, group)).as_py():
        good = good & matches(text, _written_with(mark))
    values = np.full(len(text), np.inf)
    values[good] = pc.cast(plain.filter(good), pa.float64()).to_numpy()
    values[np.flatnonzero(~good)[matches(text.filter(~good), EMPTY)]] = np.nan
    return values
