"""The symbol in a file's name or a table's title, such as `BTCUSDT-1d-2024-11`."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

SUFFIXES = (
    ".csv", ".tsv", ".txt", ".dat", ".prn", ".parquet", ".pq", ".feather", ".arrow", ".xlsx",
    ".xlsm", ".gz", ".bz2", ".xz", ".zip",
)  # fmt: skip

_YEAR = r"(?:19|20)\d\d"
_MONTH = (
    "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    "(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
)
_PERIOD = (
    rf"(?:{_YEAR}(?:[-_. ]?(?:[qhw]?\d\d?|{_MONTH})(?:[-_. ]?\d\d)?)?"
    rf"|(?:\d\d[-_.]?)?(?:{_MONTH}[-_. ]?|q\d[-_ ]?|\d\d[-_.]){_YEAR}|{_MONTH}|part[-_ ]?\d+)"
)
_PERIODS = rf"{_PERIOD}(?:[-_ ]+(?:to[-_ ]+)?{_PERIOD})?"
_NAMED = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(){_PERIODS}",
        rf"(.+?)(?:[-_. ]+|(?<=[a-z]{{3}})(?={_YEAR})){_PERIODS}",
        rf"(?={_YEAR}){_PERIODS}[-_ ]+(.+)",
        rf"(.+?)[-_ ]+(?={_YEAR}){_PERIODS}[-_ ]+[a-z]\w*",
    )
]
_INTERVAL = re.compile(r"[-_ ](\d+(s|m|min|h|d|w|mo)|[mhdw]\d+|daily|hourly)$", re.IGNORECASE)
_BLOOMBERG = re.compile(r"(\S+)( [A-Z]{2})? (Equity|Index|Comdty|Curncy)", re.IGNORECASE)


def stem(name: str) -> str:
    """A file's name without its suffixes: `BRK.B.csv.gz` gives `BRK.B`."""
    name = PurePosixPath(name).name
    while (path := PurePosixPath(name)).suffix.lower() in SUFFIXES:
        name = path.stem
    return name


def series_name(name: str, folder: str = "") -> str | None:
    """A name without its period, or None if it has none. `2024-11.csv` is named by its folder."""
    for pattern in _NAMED:
        if match := pattern.fullmatch(stem(name)):
            return match[1] or stem(PurePosixPath(name).parent.name or folder) or None
    return None


def without_interval(series: str) -> str:
    return _INTERVAL.sub("", series)


def first_word(name: str) -> str:
    return re.split(r"[_ ]", stem(name))[0]


def tickers_in(titles: list[str]) -> list[str]:
    """`KO US Equity` gives KO, unless two titles would then be one."""
    tickers = [match[1] if (match := _BLOOMBERG.fullmatch(each)) else each for each in titles]
    return tickers if len(set(tickers)) == len(set(titles)) else titles


def own_names(name: str, folder: str = "") -> list[str]:
    """The symbols that a file is surely named for, without case, fullest first."""
    series = series_name(name, folder)
    names = [stem(name), *([series, without_interval(series)] if series else [])]
    return [each.casefold() for each in names]


def symbol_in_name(name: str, symbols: Sequence[str], folder: str = "") -> str | None:
    """The one of `symbols` that a file is named for, as `AAPL.csv` and `aapl_2024.csv` are."""
    by_name = {symbol.casefold(): symbol for symbol in symbols}
    keys = [*own_names(name, folder), first_word(name).casefold()] if symbols else []
    return next((by_name[key] for key in keys if key in by_name), None)
