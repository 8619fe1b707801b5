"""Large moves: which are bad prices, which are unadjusted splits, and which really happened."""

from typing import Any

import numpy as np
import pandas as pd

from tapereader.errors import suggest
from tapereader.params.sources import Move
from tapereader.prices import remedies
from tapereader.prices.findings import Findings, Severity
from tapereader.prices.panel import PRICES
from tapereader.prices.sessions import previous_close, symbol_starts
from tapereader.prices.split_or_crash import LARGE_MOVE, SPIKE, fold, judge, nearest_split

SPIKE_BARS, BACK_WITHIN = 5, 2
"""A spike comes back within so many bars, to within this factor of where it began."""
WRONG_UNIT = 50
"""No market moves this many times over without trading its way there."""


def on_days(bars: pd.DataFrame, move: Move, findings: Findings, onward: bool = False) -> np.ndarray:
    """The bars of a move's symbol on its day, or from then on."""
    symbols = {name.casefold(): name for name in bars["symbol"].array.categories}
    symbol = symbols.get(move.symbol.casefold()) if move.symbol else None
    if move.symbol is None and len(symbols) == 1:
        (symbol,) = symbols.values()
    if symbol is None:
        hint = f"'{move.symbol}' is not in this market. {suggest(move.symbol, symbols.values())}"
        what = hint if move.symbol else "this market has several assets, so add its `symbol`."
        findings.note("fatal", "unknown_symbol", f"the entry for {move.date}: {what}")
        return np.zeros(len(bars), bool)
    day = pd.Timestamp(move.date).normalize()
    within = onward | (bars["timestamp"] < day + pd.Timedelta(days=1))
    return ((bars["symbol"] == symbol) & (bars["timestamp"] >= day) & within).to_numpy()


def check_moves(
    bars: pd.DataFrame, findings: Findings, doubt: Severity, stated: bool
) -> pd.DataFrame:
    """Report large moves, and return the bars of those that were taken as real.

    `doubt` is the severity of what the user may overrule. `stated` is `adjusted: true`.
    """
    if _is_calm(bars):
        return bars[:0]
    spiked = _check_spikes(bars, findings, doubt)
    if (bars := bars[~spiked]).empty:
        return bars
    before = pd.Series(previous_close(bars), bars.index)
    large = (fold(bars["close"] / before) > LARGE_MOVE) | (fold(bars["open"] / before) > LARGE_MOVE)
    if not (large := large & ~bars["accepted"]).any():
        return bars[:0]
    moves = bars.assign(before=before)[large]
    moves = moves.join(judge(bars[bars["symbol"].isin(moves["symbol"].unique())]))
    is_split = moves["like_split"].eq(True)
    ends = bars.index[
        before.isna().shift(fill_value=False) | before.isna().shift(-1, fill_value=True)
    ]
    size = fold(moves["close"] / moves["before"])

    excused = moves["adjusted"] & ~moves["beyond_doubt"].eq(True)
    stops = is_split & ~excused & (not stated)
    # At either end of the prices, a spike has no chance to come back.
    unproven = (size > WRONG_UNIT) | ((size > SPIKE) & moves.index.isin(ends))
    unproven &= ~moves["traded_through"].eq(True)

    findings.flag(doubt, "split", moves.assign(unproven=unproven)[stops], _split_message)
    unproven &= ~stops
    findings.flag(doubt, "spike", moves[unproven], _unit_message)
    real = moves[~stops & ~unproven]
    findings.flag(
        "warning", "large_move", real, lambda row: f"{_change(row)}. It was taken as real."
    )
    return real


def _is_calm(bars: pd.DataFrame) -> bool:
    """Whether every price is near the close before it, as in most files."""
    close, firsts = bars["close"].to_numpy(), np.flatnonzero(symbol_starts(bars))
    change = np.empty(len(bars))
    for name in PRICES:
        price = bars[name].to_numpy()
        np.divide(price[1:], close[:-1], out=change[1:])
        change[firsts] = price[firsts] / close[firsts]
        if change.max() > LARGE_MOVE or change.min() < 1 / LARGE_MOVE:
            return False
    return True


def _check_spikes(bars: pd.DataFrame, findings: Findings, doubt: Severity) -> np.ndarray:
    """Report prices that leap fivefold and come back, and return their rows."""
    close, symbol = bars["close"].to_numpy(), bars["symbol"].array.codes
    before = previous_close(bars)
    before = np.where(np.isnan(before), close, before)
    spiked, starts = np.zeros(len(bars), bool), np.zeros(len(bars), bool)
    for at in np.flatnonzero(fold(close / before) > SPIKE):
        if spiked[at - 1]:
            continue
        later = slice(at + 1, at + 1 + SPIKE_BARS)
        back = (fold(close[later] / before[at]) < BACK_WITHIN) & (symbol[later] == symbol[at])
        if back.any():
            spiked[at : at + 1 + back.argmax()] = starts[at] = True
    accepted = bars["accepted"].to_numpy()
    findings.flag(
        doubt,
        "spike",
        bars.assign(before=before)[starts & ~accepted],
        lambda row: f"a spike: {_change(row)} and comes back. {_mend(row)}",
    )
    top = np.maximum(bars["high"], bars["open"]) / np.maximum(close, before)
    bottom = np.minimum(close, before) / np.minimum(bars["low"], bars["open"])
    within = (np.maximum(top, bottom) > SPIKE).to_numpy() & ~spiked
    findings.flag(
        doubt,
        "spike",
        bars[within & ~accepted],
        lambda row: (
            f"a spike within the bar: open {row.open:g}, high {row.high:g}, "
            f"low {row.low:g}, close {row.close:g}. {_mend(row)}"
        ),
    )
    return spiked | within


def _change(row: Any) -> str:
    return (
        f"the close goes from {row.before:g} to {row.close:g} ({row.close / row.before - 1:+.0%})"
    )


def _mend(row: Any) -> str:
    return f"Mend or delete the row; if it is real, add {remedies.accept(row)}."


def _unit_message(row: Any) -> str:
    ratio = float(nearest_split(row.before / row.close))
    return (
        f"{_change(row)}, like a bad price or a change of unit. {_mend(row)} For a change of unit, "
        f"add {remedies.split(row.symbol, row.timestamp, ratio)}."
    )


def _split_message(row: Any) -> str:
    split = f"an unadjusted {remedies.terms(row.ratio)} split"
    # Calling the prices adjusted would not get past a move that may also be a bad price.
    otherwise = f", or state that all the prices are adjusted with {remedies.ADJUSTED}"
    if row.unproven:
        split, otherwise = f"{split} or a change of unit", ""
    evidence = (
        f"with a calm bar, like {split}"
        if row.witnessed
        else f"and {row.witness} cannot tell that from {split}"
    )
    return (
        f"{_change(row)}, {evidence}. If it is one, add "
        f"{remedies.split(row.symbol, row.timestamp, row.ratio)}. If the move is real, add "
        f"{remedies.accept(row)}{otherwise}."
    )
