"""Call a user's function, and refuse it if what it says of a bar depends on later ones.

It is run again on prices cut short. An honest function repeats itself up to the cut.
"""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError, about
from tapereader.features.price_table import as_table, on_bars, price_table
from tapereader.plugins.loading import load, running
from tapereader.plugins.references import label
from tapereader.prices.findings import moment
from tapereader.prices.panel import Panel

SPREAD_CUTS = 4
"""Spread over the bars. They find what depends on the whole sample."""
CHANGE_CUTS = 12
"""At bars where the answer changes. A short peek shows only at a cut, and only if it mattered."""
TOLERANCE = 1e-7
"""Relative. Sums over more bars may round differently."""

Function = Callable[[pd.DataFrame], pd.DataFrame]


def call_honestly(
    reference: str, panel: Panel, arguments: Mapping[str, Any] = {}, first: int = 0
) -> pd.DataFrame:
    """The function's answer at each bar, which is NaN where it gave none.

    No cut comes before the bar `first`, so a rule may be fitted on the bars before its test.
    """
    function, prices = _bound(reference, arguments), price_table(panel)
    whole = on_bars(function(prices), prices.index)
    for cut in choose_cuts(whole.to_numpy(), first):
        if (answer := _on_fewer_bars(function, prices[: cut + 1], whole)) is None:
            continue
        with about(label(reference)):
            _refuse_other_prices(answer, prices.index, cut)
            if (changed := _first_change(whole[: cut + 1], answer)) is not None:
                raise TapereaderError(_finding(function, prices, whole, changed, cut))
    return whole


def _bound(reference: str, arguments: Mapping[str, Any]) -> Function:
    function = load(reference)
    try:
        inspect.signature(function, annotation_format=Format.STRING).bind(None, **arguments)
    except (TypeError, ValueError) as error:
        given = ", ".join(["prices", *(f"{key}={value!r}" for key, value in arguments.items())])
        raise TapereaderError(
            f"{label(reference)} cannot be called with ({given}): {error}."
        ) from None

    def call(prices: pd.DataFrame) -> pd.DataFrame:
        with running(reference):
            # Copies, so that one call leaves nothing for the next.
            answer = function(prices.copy(deep=False), **deepcopy(arguments))
        with about(label(reference)):
            return as_table(answer, prices)

    return call


def choose_cuts(values: np.ndarray, first: int) -> list[int]:
    """The last bar of each shorter run, earliest first."""
    last = len(values) - 2
    if last < first:
        return []
    cuts = [np.linspace(first, last, SPREAD_CUTS + 1).round().astype(int)]
    before = np.vstack([np.zeros_like(values[:1]), values[:-1]])
    rise = np.nan_to_num(values) - np.nan_to_num(before)
    # A peek that finds no later bar falls back on a low value or a high one, so both are tried.
    for moves in (rise > 0, rise < 0):
        bars = first + np.flatnonzero(moves[first : last + 1].any(axis=1))
        picks = np.linspace(0, len(bars) - 1, min(len(bars), CHANGE_CUTS // 2))
        cuts.append(bars[picks.round().astype(int)])
    return np.unique(np.concatenate(cuts)).tolist()


def _on_fewer_bars(
    function: Function, prices: pd.DataFrame, whole: pd.DataFrame
) -> pd.DataFrame | None:
    """None if it needs more history, and with all the prices had said nothing by then either."""
    try:
        return function(prices)
    except TapereaderError as error:
        if not np.nan_to_num(whole.loc[: prices.index[-1]].to_numpy()).any():
            return None
        raise TapereaderError(
            f"{error}\nThat was on the prices up to {moment(prices.index[-1])}, in the check for "
            "looking ahead. With all the prices it has an answer for that bar, so it must have one "
            "without the later ones."
        ) from error.__cause__


def _first_change(whole: pd.DataFrame, answer: pd.DataFrame) -> pd.Timestamp | None:
    answer = on_bars(answer, whole.index)
    if not answer.columns.equals(whole.columns):
        whole, answer = whole.align(answer, axis=1)
    ours, theirs = whole.to_numpy(), answer.to_numpy()
    size = np.abs(np.nan_to_num(ours, posinf=0, neginf=0)).mean() if ours.size else 0.0
    same = np.isclose(ours, theirs, TOLERANCE, TOLERANCE * size, equal_nan=True)
    # A symbol that is left out says the same as one at zero.
    has_rows = ~np.isnan(ours).all(axis=1) & ~np.isnan(theirs).all(axis=1)
    same |= has_rows[:, None] & (np.nan_to_num(ours) == 0) & (np.nan_to_num(theirs) == 0)
    changed = np.flatnonzero(~same.all(axis=1))
    return whole.index[changed[0]] if len(changed) else None


def _refuse_other_prices(answer: pd.DataFrame, bars: pd.DatetimeIndex, cut: int) -> None:
    """One later row may be a period's label, and more if it fills a calendar with one value."""
    later = answer[answer.index.isin(bars[cut + 1 :])].dropna(how="all")
    if len(later.drop_duplicates()) > 1:
        raise TapereaderError(
            f"given prices up to {moment(bars[cut])}, it still answered for later bars. So it "
            "takes prices from somewhere else, such as a global variable, and cannot be checked "
            "for looking ahead. Use only the prices that it is given."
        )


def _finding(
    function: Function, prices: pd.DataFrame, whole: pd.DataFrame, changed: pd.Timestamp, cut: int
) -> str:
    if _first_change(whole, function(prices)) is not None:
        return (
            "it gives another answer each time that it runs on the same prices, so it cannot be "
            "checked for looking ahead. Seed its random numbers, and keep nothing between calls."
        )
    return (
        f"it looks ahead. Its answer for {moment(changed)} changes when the prices after "
        f"{moment(prices.index[cut])} are removed. The usual causes are shift(-1), bfill(), a "
        "centred window, a mean or a fit over the whole sample, and picking a month's last bar, "
        "which only the next bar reveals. Use rolling, ewm or expanding, and a period's first bar."
    )
