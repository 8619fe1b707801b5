"""Large moves: which are bad prices, which are unadjusted splits, and which really happened."""

import json
from typing import Any

import numpy as np
import pandas as pd

from tapereader.errors import suggest
from tapereader.params.sources import Move
from tapereader.prices.findings import Findings, Severity
from tapereader.prices.panel import PRICES
from tapereader.prices.sessions import DAILY, daily_bars, previous_close, spacing, symbol_starts

SPIKE = 4.5
"""Fivefold, less what the market itself may move in the same bar."""
SPIKE_BARS = 5
WRONG_UNIT = 50
LARGE_MOVE = 1.38
"""A 3:2 split, less what the market itself may move."""
RATIOS = np.array([1.5, 2, 2.5, *range(3, 11), 12, 15, 20, 25, 30, 35, 40, 50, 100, 200, 1000])
ANY_RATIO = 2.6
"""From here up, the ratios in use lie too close together to rule a split out."""
USUAL_BARS = 20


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


def check_moves(bars: pd.DataFrame, findings: Findings, doubt: Severity, stated: bool) -> None:
    """`doubt` is the severity of what the user may overrule. `stated` is `adjusted: true`."""
    if _is_calm(bars):
        return
    spiked = _check_spikes(bars, findings, doubt)
    if (bars := bars[~spiked]).empty:
        return
    before = pd.Series(previous_close(bars), bars.index)
    large = (_fold(bars["close"] / before) > LARGE_MOVE) | (
        _fold(bars["open"] / before) > LARGE_MOVE
    )
    if not (large := large & ~bars["accepted"]).any():
        return
    moves = bars.assign(before=before)[large]
    moves = moves.join(_judge(bars[bars["symbol"].isin(moves["symbol"].unique())]))
    is_split = moves["like_split"].eq(True)
    ends = bars.index[
        before.isna().shift(fill_value=False) | before.isna().shift(-1, fill_value=True)
    ]
    size = _fold(moves["close"] / moves["before"])

    excused = moves["adjusted"] & ~moves["beyond_doubt"].eq(True)
    stops = is_split & ~excused & (not stated)
    # At either end of the prices, a spike has no chance to come back.
    unproven = ~stops & ((size > WRONG_UNIT) | ((size > SPIKE) & moves.index.isin(ends)))

    findings.flag(doubt, "split", moves[stops], _split_message)
    findings.flag(
        doubt,
        "spike",
        moves[unproven],
        lambda row: f"{_change(row)}, like a bad price or a change of unit. {_mend(row)}",
    )
    findings.flag(
        "warning",
        "large_move",
        moves[~stops & ~unproven],
        lambda row: f"{_change(row)}. It was taken as real.",
    )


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


def _fold(ratio: Any) -> Any:
    return np.maximum(ratio, 1 / ratio)


def _check_spikes(bars: pd.DataFrame, findings: Findings, doubt: Severity) -> np.ndarray:
    """Report prices that leap fivefold and come back, and return their rows."""
    close, symbol = bars["close"].to_numpy(), bars["symbol"].array.codes
    before = previous_close(bars)
    before = np.where(np.isnan(before), close, before)
    spiked, starts = np.zeros(len(bars), bool), np.zeros(len(bars), bool)
    for at in np.flatnonzero(_fold(close / before) > SPIKE):
        if spiked[at - 1]:
            continue
        later = slice(at + 1, at + 1 + SPIKE_BARS)
        back = (_fold(close[later] / before[at]) < 2) & (symbol[later] == symbol[at])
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


def _judge(bars: pd.DataFrame) -> pd.DataFrame:
    """For the first bar of each day, whether the move from the day before looks like a split.

    A split happens overnight, by a round ratio, and trading then goes on as usual. A crash or a
    jump brings a wide range and several times the usual turnover.
    """
    days = daily_bars(bars)
    symbol = days["symbol"]
    before = previous_close(days)
    facts = pd.DataFrame(
        {
            "move": np.log(days["close"] / before).abs(),
            "range": np.log(days["high"] / days["low"]),
            "volume": days["volume"].where(days["volume"] > 0),
        }
    )
    earlier = facts.groupby(symbol, observed=True).shift().groupby(symbol, observed=True)
    usual = earlier.rolling(USUAL_BARS, min_periods=1).median().droplevel(0).loc[days.index]

    # A weekly bar holds its split inside it, so that only its close can be compared.
    is_coarse = symbol.map(spacing(days) > DAILY).astype(bool)
    has_range = (usual["range"] > 0) & ~is_coarse
    ratio = before / days["open"].where(has_range, days["close"])
    nearest = RATIOS[np.searchsorted(np.sqrt(RATIOS[1:] * RATIOS[:-1]), _fold(ratio).fillna(1))]
    miss = np.abs(np.log(_fold(ratio) / nearest))
    slack = (4 * usual["move"]).clip(0.04, 0.1).where(has_range, 0.1).fillna(0.1)
    is_round = (_fold(ratio) > LARGE_MOVE) & ((miss < slack) | (_fold(ratio) > ANY_RATIO))

    # Hardly anyone splits 2:3, while many a share opens up by half.
    is_round &= ~has_range | (ratio > 1) | (nearest > 1.5)

    turnover = facts["volume"] / usual["volume"] / ratio.clip(lower=1)
    width = facts["range"] / usual["range"]
    has_both = has_range & turnover.notna()
    # The nearer a round ratio and the larger the move, the more it takes to call it real.
    is_exact = miss < 0.02
    excitement = (turnover * width).where(has_both, width**2)
    needed = np.where(_fold(ratio) > ANY_RATIO, 10, 4) * np.where(is_exact, 1.5, 1)
    frantic = has_range & ((excitement > needed) | (turnover > 10))
    is_plain = has_both & (miss < 0.04) & (turnover < 2) & (width < 2) & (usual["move"] < 0.04)
    return pd.DataFrame(
        {
            "like_split": is_round & ~frantic,
            "beyond_doubt": is_plain,
            "witnessed": has_range,
            "ratio": np.where(ratio > 1, nearest, 1 / nearest),
        }
    )


def _change(row: Any) -> str:
    return (
        f"the close goes from {row.before:g} to {row.close:g} ({row.close / row.before - 1:+.0%})"
    )


def _entry(row: Any) -> str:
    return f'symbol: {json.dumps(row.symbol, ensure_ascii=False)}, date: "{row.timestamp.date()}"'


def _mend(row: Any) -> str:
    return (
        f"Mend or delete the row; if it is real, add `accept: [{{{_entry(row)}}}]` to the market."
    )


def _split_message(row: Any) -> str:
    fold = _fold(row.ratio)
    terms = (round(2 * fold), 2) if 0.25 < fold % 1 < 0.75 else (round(fold), 1)
    new, old = terms if row.ratio > 1 else terms[::-1]
    evidence = (
        f"with a calm bar, like an unadjusted {new}:{old} split"
        if row.witnessed
        else f"and closes alone cannot tell that from an unadjusted {new}:{old} split"
    )
    return (
        f"{_change(row)}, {evidence}. If it is one, add "
        f'`splits: [{{{_entry(row)}, ratio: "{new}:{old}"}}]` to the market. If the move is real, '
        "list it under `accept`, or state that the prices are adjusted (--adjusted, "
        "`adjusted: true`)."
    )
