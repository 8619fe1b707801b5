"""Call a user's function, and refuse it if what it says of a bar depends on later ones.

It is run again on prices cut short, and on prices with another future. An honest function repeats
itself up to the cut.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError, about
from tapereader.features.price_table import on_bars, price_table
from tapereader.features.user_function import Function, bind
from tapereader.plugins.references import label
from tapereader.prices.findings import moment
from tapereader.prices.panel import Panel

SPREAD_CUTS = 5
"""Spread over the bars. They find what depends on the whole sample."""
CHANGE_CUTS = 3
"""Of each kind: a short peek shows only at a cut, and only where it changed the answer."""
SHOCK, SHOCK_BARS = 2.0, 30
"""Prices double or halve for this many bars after a cut, which a rare peek cannot resist."""
LABELS_AHEAD = 5
"""So many rows after the last bar may be labels of coming periods."""
TOLERANCE = 1e-7
"""Relative. Sums over more bars may round differently."""

type Attempt = pd.DataFrame | TapereaderError


def call_honestly(
    reference: str,
    panel: Panel,
    arguments: Mapping[str, Any] = {},
    first: int = 0,
    cuts: Iterable[int] = (),
) -> pd.DataFrame:
    """The function's answer at each bar, which is NaN where it gave none.

    No cut comes before the bar `first`, so a rule may be fitted on the bars before its test.
    `cuts` are made besides the usual ones.
    """
    function, prices = bind(reference, arguments), price_table(panel)
    spread = _spread(np.arange(first, len(prices) - 1), SPREAD_CUTS)
    # The shortest go first, so that a fit that the function keeps has seen no later bar.
    attempts = {cut: _attempt(function, prices[: cut + 1]) for cut in spread}
    whole = on_bars(function(prices), prices.index)

    def refuse_change(cut: int, attempt: Attempt, fate: str) -> None:
        if isinstance(attempt, TapereaderError):
            return
        if (changed := _first_change(whole[: cut + 1], attempt)) is not None:
            cause = f"the prices after {moment(prices.index[cut])} are {fate}"
            raise TapereaderError(_finding(function, prices, whole, changed, cause))

    with about(label(reference)):
        for cut in sorted({*cuts, *choose_cuts(whole.to_numpy(), first)}):
            attempt = attempts.pop(cut) if cut in spread else _attempt(function, prices[: cut + 1])
            _refuse_unfit(attempt, whole, cut)
            refuse_change(cut, attempt, "removed")
        for cut in spread[1::2]:
            for shocked in _shocked(prices, cut):
                refuse_change(cut, _attempt(function, shocked), "replaced")
    return whole


def choose_cuts(values: np.ndarray, first: int) -> list[int]:
    """The last bar of each shorter run, earliest first, given the answers on all the bars."""
    spread = _spread(np.arange(first, len(values) - 1), SPREAD_CUTS)
    return sorted({*spread, *_changes(values, first)})


def _spread(bars: np.ndarray, count: int) -> list[int]:
    return bars[np.linspace(0, len(bars) - 1, min(len(bars), count)).round().astype(int)].tolist()


def _changes(values: np.ndarray, first: int) -> Iterator[int]:
    """Bars at which the answer rose and fell: some of each, and the largest of each."""
    rise = np.diff(np.nan_to_num(values, posinf=0, neginf=0), axis=0, prepend=0)[first:-1]
    for size in (rise.max(axis=1, initial=0), -rise.min(axis=1, initial=0)):
        bars = np.flatnonzero(size)
        yield from _spread(first + bars, CHANGE_CUTS)
        yield from (first + bars[np.argsort(-size[bars], kind="stable")[:CHANGE_CUTS]]).tolist()


def _shocked(prices: pd.DataFrame, cut: int) -> Iterator[pd.DataFrame]:
    """Every other asset jumps while the rest crash, and then the other way round."""
    prices = prices[: cut + 1 + SHOCK_BARS]
    is_later = np.arange(len(prices))[:, None] > cut
    turns = (-1.0) ** pd.factorize(prices.columns.get_level_values("symbol"))[0]
    for sign in (1, -1):
        yield prices * SHOCK ** (sign * turns * is_later)


def _attempt(function: Function, prices: pd.DataFrame) -> Attempt:
    try:
        return function(prices)
    except TapereaderError as error:
        return error


def _refuse_unfit(attempt: Attempt, whole: pd.DataFrame, cut: int) -> None:
    """It may fail for want of history, if with all the prices it had said nothing by then."""
    last = moment(whole.index[cut])
    if isinstance(attempt, TapereaderError):
        if np.nan_to_num(whole[: cut + 1].to_numpy()).any():
            raise TapereaderError(
                f"{attempt}\nThat was on the prices up to {last}, in the check for looking ahead. "
                "With all the prices it has an answer for that bar, so it must have one without "
                "the later ones."
            ) from attempt.__cause__
    elif (
        len(attempt[attempt.index > whole.index[cut]].dropna(how="all").drop_duplicates())
        > LABELS_AHEAD
    ):
        raise TapereaderError(
            f"given prices up to {last}, it still answered for later bars. So it takes prices from "
            "somewhere else, such as a global variable, and cannot be checked for looking ahead. "
            "Use only the prices that it is given."
        )


def _first_change(whole: pd.DataFrame, answer: pd.DataFrame) -> pd.Timestamp | None:
    answer = on_bars(answer, whole.index)
    if not answer.columns.equals(whole.columns):
        whole, answer = whole.align(answer, axis=1)
    ours, theirs = whole.to_numpy(), answer.to_numpy()
    size = np.abs(np.nan_to_num(ours, posinf=0, neginf=0)).mean() if ours.size else 0.0
    same = np.isclose(ours, theirs, TOLERANCE, TOLERANCE * size, equal_nan=True)
    # NaN says the same as zero beside other values, and before the first value of all.
    is_zero = (np.nan_to_num(ours) == 0) & (np.nan_to_num(theirs) == 0)
    has_rows = ~np.isnan(ours).all(axis=1) & ~np.isnan(theirs).all(axis=1)
    same |= is_zero & (has_rows | np.logical_and.accumulate(is_zero.all(axis=1)))[:, None]
    changed = np.flatnonzero(~same.all(axis=1))
    return whole.index[changed[0]] if len(changed) else None


def _finding(
    function: Function, prices: pd.DataFrame, whole: pd.DataFrame, changed: pd.Timestamp, cause: str
) -> str:
    if _first_change(whole, function(prices)) is not None:
        return (
            "it gives another answer each time that it runs on the same prices, so it cannot be "
            "checked for looking ahead. Seed its random numbers, and keep nothing between calls."
        )
    return (
        f"it looks ahead. Its answer for {moment(changed)} changes when {cause}. The usual causes "
        "are shift(-1), bfill(), a centred window, a mean or a fit over the whole sample, a loop "
        "that skips the last bar, and picking a month's last bar, which only the next bar reveals. "
        "Use rolling, ewm or expanding, and a period's first bar."
    )
