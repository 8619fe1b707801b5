"""Files of returns: refused as prices, and compounded into an index when the user says so."""

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.prices import remedies
from tapereader.prices.findings import Findings, Severity
from tapereader.prices.numbers import as_text, matches, stripped
from tapereader.prices.sessions import previous_close
from tapereader.prices.tables import Table

FIRST_PRICE = 100.0
MISSING_CODES = (-99.99, -999.0)
"""Kenneth French's."""
MISSING_FRACTIONS = (-44.0, -55.0, -66.0, -77.0, -88.0, -99.0)
"""CRSP's, which in percent could be true. It also writes B or C."""
SIGN_CHANGES = 0.2
"""Returns change sign in over this share of bars. Prices less dividends seldom cross zero."""
FEWEST_BARS, MOST_INTEREST = 20, 0.02
"""Only cash never falls in this many bars, and it earns less than this in one."""
FEWEST_RELATIVES = 30
"""In fewer bars, prices that start at 1 may well keep crossing it."""
FARTHEST = 0.5
"""No distance counts for more than this, so that one spike decides nothing."""
PEG = 0.001
"""Prices that stay this near to 1 may as well be a stablecoin's, so they are not refused."""
_UNITS = "--returns percent if 1% is written as 1, or --returns fraction if as 0.01"


def refuse_returns(name: str, closes: np.ndarray) -> None:
    if not (closes < 0).any():
        return
    changes = np.diff(closes[np.isfinite(closes) & (closes != 0)] < 0)
    if changes.sum() > max(1, SIGN_CHANGES * len(changes)):
        raise TapereaderError(
            f"{name}: these look like returns, not prices. If they are, give {_UNITS} "
            "(`returns` in params)."
        )


def check_not_relatives(bars: pd.DataFrame, findings: Findings, doubt: Severity) -> None:
    """A price lies near the one before it. A price relative, such as 1.01, lies nearer to 1."""
    if bars["volume"].notna().any() or (bars["high"] > bars["low"]).any():
        return
    close, before = bars["close"].to_numpy(), previous_close(bars)
    close, before = close[~np.isnan(before)], before[~np.isnan(before)]
    if len(close) < FEWEST_RELATIVES or bars["accepted"].iloc[0]:
        return
    from_one, from_before = (
        np.abs(np.log(close / each)).clip(max=FARTHEST).mean() for each in (1, before)
    )
    if from_one < from_before:
        findings.flag(
            doubt if from_one > PEG else "warning",
            "relatives",
            bars[:1],
            lambda row: (
                "these look like price relatives, each a close over the one before. If they are, "
                "give `--returns relative` (in params, `returns: relative`). If they are prices "
                f"pegged to 1, add {remedies.accept(row)}."
            ),
        )


def first_table(table: Table, date: int) -> pd.DataFrame:
    """Kenneth French follows a table with others, under the same header and for the same years."""
    cells = table.cells
    last = max(at for at, heading in enumerate(table.header) if heading)
    if cells[last].dtype.kind in "fiub":
        return cells
    dates = stripped(cells[date])
    for row in np.flatnonzero(stripped(cells[last]) == table.header[last]):
        earlier, following = dates.iloc[:row], dates.iloc[row + 1 : row + 2]
        if (following.isin(earlier) | following.str.fullmatch(r"\d{4}")).any():
            return cells.iloc[:row]
    return cells


def as_fractions(numbers: np.ndarray, cells: pd.Series, unit: str) -> np.ndarray:
    """One column's returns, with NaN for the codes that mean a missing one."""
    codes = [*MISSING_CODES, *(MISSING_FRACTIONS if unit == "fraction" else ())]
    missing = np.isclose(numbers[:, None], codes, rtol=1e-6).any(axis=1)
    scale = np.full(len(numbers), 100.0 if unit == "percent" else 1.0)
    if cells.dtype.kind not in "fiub":
        text = as_text(cells)
        missing |= matches(text, r"^\s*[A-E]\s*$")
        scale[matches(text, "%")] = 1  # Reading the sign has divided already.
    return np.where(missing, np.nan, numbers / scale - (unit == "relative"))


def compounded(quotes: pd.DataFrame) -> pd.DataFrame:
    """Quotes whose `close` holds returns, as an index that stood at `FIRST_PRICE` before them."""
    instant = quotes["timestamp"] - quotes["utc_offset"].fillna(pd.Timedelta(0))
    rows = quotes.assign(instant=instant).dropna(subset=["instant", "symbol", "close"])
    _refuse_impossible(rows)
    rows = rows.sort_values("instant", kind="stable")
    growth = 1 + rows["close"]
    # A repeated row counts once, and keeps any difference so that validation can report it.
    once = growth.mask(rows.duplicated(["symbol", "instant"]), 1)
    index = once.groupby(rows["symbol"], observed=True).cumprod()
    first = growth.groupby([rows["symbol"], rows["instant"]], observed=True).transform("first")
    return quotes.assign(close=FIRST_PRICE * index * (growth / first), adjusted=True)


def _refuse_impossible(rows: pd.DataFrame) -> None:
    if len(ruined := rows[rows["close"] <= -1]):
        row = ruined.iloc[0]
        raise TapereaderError(
            f"{row['file']}, row {row['row']}: a return of {row['close']:.0%} leaves no price. "
            f"Mend or delete the row, or check the unit: {_UNITS}."
        )
    if (
        len(rows) >= FEWEST_BARS
        and (rows["close"] > 0).all()
        and rows["close"].median() > MOST_INTEREST
    ):
        raise TapereaderError(
            f"{rows['file'].iloc[0]}: nothing ever falls, so these look like prices or their "
            "ratios, and not returns. Leave out --returns or `returns`; ratios are `relative`."
        )
