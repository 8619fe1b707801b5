"""`cash_rate` and `instruments`: a file's path, or from Python a table, kept as JSON values."""

import datetime as dt
import math
from collections.abc import Mapping
from numbers import Real
from os import PathLike, fspath
from typing import Annotated, Any

from pydantic import BeforeValidator

from tapereader.params.units import PERCENT, rates_unit

_RATE_FORMS = "Give a yearly rate such as 0.02 for 2%, or a file of dated rates."


def _cash_rate(given: Any) -> float | str | dict[str, float]:
    if isinstance(given, PathLike):
        return fspath(given)
    if hasattr(given, "items"):
        return _dated_rates(given)
    if isinstance(given, str) and _number(given) is None and any(map(str.isalpha, given)):
        return given
    return _rate(given)


def _number(given: Any) -> float | None:
    if isinstance(given, str):
        text = given.strip()
        try:
            return float(text[:-1]) * PERCENT if text.endswith("%") else float(text)
        except ValueError:
            return None
    return float(given) if isinstance(given, Real) and not isinstance(given, bool) else None


def _rate(given: Any) -> float:
    if (rate := _number(given)) is None or not math.isfinite(rate):
        raise ValueError(f"{given!r:.60} is not a rate. {_RATE_FORMS}")
    if not -1 < rate <= 1:
        raise ValueError(f"{rate:g} is {rate:.0%} a year. For {rate:g}%, write {rate / 100:g}.")
    return rate


def _dated_rates(given: Any) -> dict[str, float]:
    """A table by date is in fractions, as one rate is. A pandas Series is judged as a file is."""
    if not isinstance(given, Mapping):
        if given.ndim > 1 and given.shape[1] != 1:
            raise ValueError("give one column of rates, indexed by date.")
        given = (given if given.ndim == 1 else given.iloc[:, 0]).dropna()
        if given.groupby(given.index).nunique().max() > 1:
            raise ValueError("one date has two different rates.")
        if given.dtype.kind in "fiu":
            given = given * rates_unit(str(given.name), given.tolist())
    rates = {_date(date): _rate(rate) for date, rate in given.items()}
    if not rates:
        raise ValueError(f"there are no rates. {_RATE_FORMS}")
    return rates


def _date(given: Any) -> str:
    text = str(getattr(given, "start_time", given))
    try:
        return dt.datetime.fromisoformat(text).isoformat().removesuffix("T00:00:00")
    except ValueError:
        raise ValueError(f"'{text:.40}' is not a date. Index the rates by date.") from None


def _instruments(given: Any) -> str | dict[str, dict[str, float | str]]:
    if isinstance(given, str | PathLike) and fspath(given).strip():
        return fspath(given)
    if hasattr(given, "iterrows"):
        named = [name for name in given if str(name).strip().lower() in ("symbol", "ticker")]
        rows = list((given.set_index(named[0]) if named else given).iterrows())
        rows = [(symbol, row.dropna()) for symbol, row in rows]
    elif isinstance(given, Mapping) and all(isinstance(row, Mapping) for row in given.values()):
        rows = list(given.items())
    else:
        raise ValueError("give a file, or a table by symbol such as {SPY: {cost: 0.0001}}.")
    table: dict[str, dict[str, float | str]] = {}
    for symbol, row in rows:
        if str(symbol) in table:
            raise ValueError(f"{symbol} is listed twice.")
        # A cell that is None or NaN is blank.
        filled = {str(key): cell for key, cell in row.items() if cell is not None and cell == cell}
        table[str(symbol)] = {key: _cell(cell) for key, cell in filled.items()}
    return table


def _cell(given: Any) -> float | str:
    number = None if isinstance(given, str | int) else _number(given)
    return number if number is not None and math.isfinite(number) else str(given)


CashRate = Annotated[float | str | dict[str, float], BeforeValidator(_cash_rate)]
Instruments = Annotated[str | dict[str, dict[str, float | str]], BeforeValidator(_instruments)]
