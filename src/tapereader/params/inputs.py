"""The values that the slow features and the outside inputs of a market's `features` take."""

import re
from collections.abc import Mapping
from itertools import pairwise
from os import PathLike, fspath
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WrapValidator

from tapereader.storage import typed_path

HORIZONS = (5, 21, 63, 126, 252)
"""A week, a month, a quarter, half a year and a year of daily bars."""
TRENDS = ((8, 32), (16, 64), (32, 128), (64, 256))
MAX_INPUTS = 64
_SUFFIXES = re.compile(
    r"(\.(csv|tsv|txt|dat|prn|parquet|pq|feather|arrow|xls[xm]?|ods|json|gz|bz2|xz|zip))+$",
    re.IGNORECASE,
)


class Frame(str):
    """A caller's data frame in place of a path. Settings compare and save it as `NAME` alone."""

    NAME = "a data frame"
    table: Any


def is_symbol(entry: str) -> bool:
    """Whether an entry of `context` names a symbol of the market's source, and not a table."""
    return entry != Frame.NAME and not _SUFFIXES.search(entry)


def anchored(entry: str) -> str:
    return entry if is_symbol(entry) or entry == Frame.NAME else str(typed_path(entry).absolute())


def _spans(given: Any, usual: tuple[Any, ...]) -> Any:
    if given is None or isinstance(given, bool):
        return usual if given else ()
    return (given,) if isinstance(given, int) else given


def _pairs(given: Any) -> Any:
    """Plain spans cross each with the next. One alone crosses with the price, whose span is 1."""
    spans = _spans(given, TRENDS)
    if isinstance(spans, list | tuple) and spans and all(type(one) is int for one in spans):
        return list(pairwise(sorted(spans))) or [(1, spans[0])]
    return spans


def _fast_then_slow(pair: tuple[int, ...]) -> tuple[int, ...]:
    if len(pair) != 2 or pair[0] >= pair[1]:
        raise ValueError(f"write a fast span and then a slower one, as [16, 64], not {list(pair)}.")
    return pair


def _distinct[T](values: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))


def _entry(given: Any) -> str:
    if hasattr(given, "iloc"):  # pandas is slow to import.
        frame = Frame(Frame.NAME)
        frame.table = given.copy()
        return frame
    text = fspath(given) if isinstance(given, PathLike) else given
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f"{given!r} is no path or symbol. Write it as text, in quotes.")
    return text


def _name_of(given: Any) -> str:
    if not hasattr(given, "iloc"):
        entry = _entry(given)
        return entry if is_symbol(entry) else _SUFFIXES.sub("", PurePath(entry).name)
    if given.ndim == 1 and isinstance(given.name, str):
        return given.name
    raise ValueError('give each data frame a name, as in {"carry": frame}.')


def _by_name(given: Any, check: Any) -> dict[str, str]:
    """Sorted, so that the order in which they are written changes no result."""
    if not isinstance(given, list | tuple):
        given = [] if given is None else [given]
    named: list[tuple[Any, Any]] = []
    for one in given:
        named += one.items() if isinstance(one, Mapping) else [(_name_of(one), one)]
    entries = {name: _entry(one) for name, one in named}
    if len(check(entries)) < len(named):
        raise ValueError("two inputs have one name. Name each, as in {carry: a/carry.csv}.")
    return dict(sorted(entries.items()))


Bars = Annotated[int, Field(ge=1, le=5_000_000)]
Horizons = Annotated[
    tuple[Bars, ...],
    Field(max_length=MAX_INPUTS),
    BeforeValidator(lambda given: _spans(given, HORIZONS)),
    AfterValidator(_distinct),
]
Trends = Annotated[
    tuple[Annotated[tuple[Bars, ...], AfterValidator(_fast_then_slow)], ...],
    Field(max_length=MAX_INPUTS),
    BeforeValidator(_pairs),
    AfterValidator(_distinct),
]
Inputs = Annotated[dict[str, str], Field(max_length=MAX_INPUTS), WrapValidator(_by_name)]
