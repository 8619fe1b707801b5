"""The pandera schema that every quote must satisfy on its own."""

from typing import Any

import numpy as np
import pandas as pd
import pandera.pandas as pa

from tapereader.prices import remedies
from tapereader.prices.findings import Findings
from tapereader.prices.panel import PRICES

SMALLEST, LARGEST = 1e-100, 1e100
_POSITIVE = (*PRICES, "adj_factor")


def follows_itself(quotes: pd.DataFrame) -> np.ndarray:
    """In sorted quotes, whether a row has the symbol and time of the one before."""
    symbol, when = quotes["symbol"].array.codes, quotes["timestamp"].to_numpy()
    return np.r_[False, (symbol[1:] == symbol[:-1]) & (when[1:] == when[:-1])][: len(quotes)]


def _all_prices(quotes: pd.DataFrame, fails: Any, names: tuple[str, ...] = _POSITIVE) -> pd.Series:
    columns = quotes.columns.intersection(names)
    failed = np.logical_or.reduce([fails(quotes[name].to_numpy()) for name in columns])
    return pd.Series(~failed, quotes.index)


def _check(name: str, holds: Any) -> pa.Check:
    return pa.Check(holds, name=name, ignore_na=False, n_failure_cases=1)


QUOTES = pa.DataFrameSchema(
    {
        "timestamp": pa.Column("datetime64[us]"),
        **{price: pa.Column(float, nullable=True) for price in (*PRICES, "volume")},
    },
    checks=[
        _check("non_positive_price", lambda quotes: _all_prices(quotes, lambda price: price <= 0)),
        _check(
            "absurd_price",
            lambda quotes: _all_prices(
                quotes,
                lambda price: (price > LARGEST) | ((price > 0) & (price < SMALLEST)),
                (*_POSITIVE, "adj_close"),
            ),
        ),
        _check(
            "conflicting_duplicate", lambda quotes: pd.Series(~follows_itself(quotes), quotes.index)
        ),
    ],
)


def check_schema(quotes: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Report every row that fails, and return the others, so that later checks can go on."""
    try:
        QUOTES.validate(quotes, lazy=True, inplace=True)
    except pa.errors.SchemaErrors as errors:
        failed = {
            error.check.name: ~error.check_output.to_numpy() for error in errors.schema_errors
        }
    else:
        return quotes

    way_out = _shorter_period(quotes, failed.get("non_positive_price", np.zeros(len(quotes), bool)))

    def non_positive(row: Any) -> str:
        name = next(name for name in _POSITIVE if getattr(row, name, 1) <= 0)
        return (
            f"{name} is {getattr(row, name):g}, and a zero or negative price has no return. Mend "
            f"or delete the row{way_out}. Where "
            "dividends were subtracted from old prices, download unadjusted ones."
        )

    def conflict(row: Any) -> str:
        other = quotes.iloc[quotes.index.get_loc(row.Index) - 1]
        place = f"row {other.row}" if other.file == row.file else f"{other.file}, row {other.row}"
        return (
            f"a duplicate of {place} with other values (close {row.close:g} against "
            f"{other.close:g}). Delete the wrong one."
        )

    messages: dict[str, Any] = {
        "non_positive_price": non_positive,
        "absurd_price": "a price is too large or too small to be real. Mend or delete the row.",
        "conflicting_duplicate": conflict,
    }
    for kind, rows in failed.items():
        findings.flag("fatal", kind, quotes[rows], messages[kind])
    return quotes[~np.logical_or.reduce(list(failed.values()))]


def _shorter_period(quotes: pd.DataFrame, bad: np.ndarray) -> str:
    """The longer of the stretches before and after all the bad rows, if there is either."""
    days = quotes["timestamp"].dt.normalize()
    first, last = days[bad].min(), days[bad].max()
    earlier, later = (days < first).sum(), (days > last).sum()
    if not earlier and not later:
        return ""
    remedy = remedies.start_after(last) if later >= earlier else remedies.end_before(first)
    return f", or leave such rows out with {remedy}"
