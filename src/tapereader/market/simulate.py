"""A whole series of decisions through the ledger, without a Python step for each bar."""

from typing import NamedTuple

import numpy as np

from tapereader.market import ledger
from tapereader.market.compounding import since_fill
from tapereader.market.ops import NUMPY
from tapereader.market.tape import Tape

NEGLIGIBLE = 1e-9
"""A trade of less than this share of wealth is rounding error."""


class Account(NamedTuple):
    """One row for each bar's close, starting in cash with wealth 1."""

    wealth: np.ndarray
    weights: np.ndarray
    """(bars, assets) held at the close, before that bar's decision is acted on."""
    turnover: np.ndarray
    """Value bought and sold on that bar's decision, as a share of wealth."""
    costs: np.ndarray
    """Paid on that bar's decision, in units of the starting wealth."""
    changes: np.ndarray
    """(bars, assets) bought (+) or sold (-) on that bar's decision, as a share of wealth."""
    lapsed: np.ndarray
    """How many assets' orders a halt or a price limit turned away."""


def simulate(decisions: np.ndarray, tape: Tape) -> Account:
    """Follow (bars, assets) target weights, where a row of NaN is no order.

    The tape starts at the first decision's bar. The last decision is not acted on.
    """
    tape = tape.at(slice(len(decisions)))
    targets, keep = _standing_orders(decisions, tape)
    held = _holdings(targets, keep, tape)
    held_at_fill, first_leg = ledger.drift(NUMPY, held, tape.to_fill)
    keep = spending_proceeds(held_at_fill, targets, keep)
    step = ledger.step(NUMPY, held, targets, keep, tape)
    wealth = np.cumprod(np.append(1.0, step.growth[:-1]))
    at_fill = wealth * first_leg[:, 0]
    trades = at_fill > 0
    trades[-1] = False
    changes = step.trade.changes * trades[:, None]
    costs = at_fill * (1 - step.trade.remainder[:, 0]) * trades
    lapsed = _lapsed(targets - held_at_fill, changes, keep, tape) * trades
    weights = held * (wealth > 0)[:, None]
    return Account(wealth, weights, np.abs(changes).sum(axis=1), costs, changes, lapsed)


def _standing_orders(decisions: np.ndarray, tape: Tape) -> tuple[np.ndarray, np.ndarray]:
    """Each bar's targets, and what is not traded toward them: all assets, or each on its own.

    An order for an asset whose exchange is closed stands until it opens, or another replaces it.
    """
    keep = np.isnan(decisions).all(axis=1, keepdims=True)
    targets = np.nan_to_num(decisions)
    if tape.closed is not None and keep.any():
        bars = np.arange(len(decisions))[:, None]
        placed = np.maximum.accumulate(np.where(keep, -1, bars))
        last_open = np.maximum.accumulate(np.where(tape.closed, -1, bars))
        waited = placed > np.vstack([np.full_like(last_open[:1], -1), last_open[:-1]])
        targets, keep = targets[np.maximum(placed[:, 0], 0)], keep & ~(waited & ~tape.closed)
    keep[-1] = True
    return targets, keep


def spending_proceeds(held: np.ndarray, targets: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """When a trade that waited shrinks a position, those that needed the room are finished."""
    if keep.shape[-1] == 1:
        return keep
    shrinks = (~keep & (np.sign(held) * (held - targets) > NEGLIGIBLE)).any(axis=-1, keepdims=True)
    return keep & ~(shrinks & (targets * (targets - held) > 0))


def _lapsed(wanted: np.ndarray, changes: np.ndarray, keep: np.ndarray, tape: Tape) -> np.ndarray:
    if tape.no_buy is None:
        return np.zeros(len(wanted), int)
    barred = (tape.no_buy & (wanted > NEGLIGIBLE)) | (tape.no_sell & (wanted < -NEGLIGIBLE))
    if tape.closed is not None:
        barred &= ~tape.closed
    return (barred & ~keep & (np.abs(changes) < NEGLIGIBLE)).sum(axis=1)


def _holdings(targets: np.ndarray, keep: np.ndarray, tape: Tape) -> np.ndarray:
    """The weights at every close.

    Between trades they only drift, and a free trade ends at its target whatever came before. So
    all trades are settled at once, and only those that follow a locked one are settled in turn.
    """
    is_event = np.asarray(~keep.all(axis=1))
    is_event[0] = True
    if tape.ended is not None:
        is_event[1:] |= (tape.ended[1:] & ~tape.ended[:-1]).any(axis=1)
    events = np.flatnonzero(is_event)
    untouched = since_fill(tape, events)
    last_bars = np.append(events[1:], len(targets)) - 1

    def settle(which: np.ndarray, held: np.ndarray) -> np.ndarray:
        bars = events[which]
        at_fill = ledger.drift(NUMPY, held, tape.to_fill[bars])[0]
        kept = spending_proceeds(at_fill, targets[bars], keep[bars])
        return ledger.trade(NUMPY, at_fill, targets[bars], kept, tape.at(bars)).weights

    def drifted(weights: np.ndarray, bars: np.ndarray) -> np.ndarray:
        growth = untouched.at(bars)
        return ledger.drift(NUMPY, weights, growth.to_close, growth)[0]

    traded = targets[events] * ~keep[events]
    # The extra place takes what follows the last event.
    unsettled = np.zeros(len(events) + 1, bool)
    due, rounds = np.arange(len(events) if tape.no_buy is not None else 0), 0
    while len(due):
        held = drifted(traded[due - 1], last_bars[due - 1]) * (due > 0)[:, None]
        weights = settle(due, held)
        moved = (np.abs(weights - traded[due]) > 1e-13).any(axis=1)
        traded[due] = weights
        unsettled[due] = False
        unsettled[due[moved] + 1] = True
        unsettled[-1] = False
        due, rounds = due[unsettled[due + 1]] + 1, rounds + 1
        if rounds == 2:  # What is left are chains. Walk along each from its head, all at once.
            due = due[~unsettled[due - 1]]
    at_next_close = drifted(traded[np.cumsum(is_event) - 1], np.arange(len(targets)))
    return np.vstack([np.zeros_like(targets[:1]), at_next_close[:-1]])
