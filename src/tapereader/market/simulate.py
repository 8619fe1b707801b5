"""A whole series of decisions through the ledger, without a Python step for each bar."""

from typing import NamedTuple

import numpy as np

from tapereader.market import ledger
from tapereader.market.ops import NUMPY
from tapereader.market.tape import Tape


class Account(NamedTuple):
    """One row for each bar's close, starting in cash with wealth 1."""

    wealth: np.ndarray
    weights: np.ndarray
    """(bars, assets) held at the close, before that bar's decision is acted on."""
    turnover: np.ndarray
    """Value bought and sold on that bar's decision, as a share of wealth."""
    costs: np.ndarray
    """Paid on that bar's decision, in units of the starting wealth."""


def simulate(decisions: np.ndarray, tape: Tape, cost: float) -> Account:
    """Follow (bars, assets) target weights, where a row of NaN is no order.

    The tape starts at the first decision's bar. The last decision is not acted on.
    """
    bars = len(decisions)
    tape = tape.at(slice(bars))
    keep = np.isnan(decisions).all(axis=1, keepdims=True)
    keep[-1] = True
    targets = np.nan_to_num(decisions)
    held = _holdings(targets, keep, tape, cost)
    step = ledger.step(NUMPY, held, targets, keep, tape, cost)
    wealth = np.cumprod(np.append(1.0, step.growth[:-1]))
    at_fill = wealth * ledger.drift(NUMPY, held, tape.to_fill)[1][:, 0]
    turnover = np.abs(step.trade.changes).sum(axis=1) * (at_fill > 0)
    costs = at_fill * (1 - step.trade.remainder[:, 0])
    turnover[-1] = costs[-1] = 0
    return Account(wealth, held * (wealth > 0)[:, None], turnover, costs)


def _holdings(targets: np.ndarray, keep: np.ndarray, tape: Tape, cost: float) -> np.ndarray:
    """The weights at every close.

    Between trades they only drift, and a free trade ends at its target whatever came before. So
    all trades are settled at once, and only those that follow a locked one are settled in turn.
    """
    is_event = ~keep[:, 0]
    is_event[0] = True
    if tape.ended is not None:
        is_event[1:] |= (tape.ended[1:] & ~tape.ended[:-1]).any(axis=1)
    events = np.flatnonzero(is_event)
    since_fill = _growth_since_fill(tape, events, np.cumsum(is_event) - 1)
    last_bars = np.append(events[1:], len(targets)) - 1

    def settle(which: np.ndarray, held: np.ndarray) -> np.ndarray:
        bars = events[which]
        at_fill = ledger.drift(NUMPY, held, tape.to_fill[bars])[0]
        return ledger.trade(NUMPY, at_fill, targets[bars], keep[bars], tape.at(bars), cost).weights

    def drifted(weights: np.ndarray, bars: np.ndarray) -> np.ndarray:
        growth = since_fill.at(bars)
        return ledger.drift(NUMPY, weights, growth.to_close, growth.cash, growth.borrow)[0]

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


def _growth_since_fill(tape: Tape, events: np.ndarray, latest: np.ndarray) -> Tape:
    """A tape whose second leg runs from the latest event's fill to each row's next close."""

    def compound(growth: np.ndarray | None) -> np.ndarray | None:
        if growth is None:
            return None
        logs = np.log(growth)
        running = np.cumsum(logs, axis=0)
        return np.exp(running - (running - logs)[events][latest])

    prices = compound(tape.to_fill * tape.to_close) / tape.to_fill[events][latest]
    return Tape(None, prices, compound(tape.cash), compound(tape.borrow))
