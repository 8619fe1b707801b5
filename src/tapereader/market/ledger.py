"""The market's rules, written once for training, environments, baselines and evaluation.

Weights are shares of wealth, with the assets on the axis that `ops.total` sums; the rest is cash.
Results that describe the whole portfolio keep that axis, with length one.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

from tapereader.market.ops import Array, Ops

if TYPE_CHECKING:  # It imports pandas. Reading params imports the agents, and they the ledger.
    from tapereader.market.tape import Tape

TINY = 1e-12
"""Stands in for zero wealth in a division or a logarithm."""


@dataclass(slots=True)
class Trade:
    weights: Array
    """Just after the trade."""
    remainder: Array
    """Wealth after costs over wealth before: mu in Jiang, Xu and Liang (2017)."""
    changes: Array
    """Each asset's purchase (+) or sale (-), as a share of wealth before."""


@dataclass(slots=True)
class Step:
    weights: Array
    """At the next close."""
    growth: Array
    """Wealth at the next close over wealth at this one, costs paid."""
    trade: Trade


def step(ops: Ops, held: Array, target: Array, keep: Array, bar: Tape) -> Step:
    """From one close to the next: old holdings to the fill, the trade, new holdings onward.

    `keep` is true where no order is placed, or None if one always is.
    """
    at_fill, first_leg = drift(ops, held, bar.to_fill)
    done = trade(ops, at_fill, target, keep, bar)
    weights, second_leg = drift(ops, done.weights, bar.to_close, bar.cash, bar.borrow)
    return Step(weights, first_leg * done.remainder * second_leg, done)


def drift(
    ops: Ops, weights: Array, prices: Array, cash: Array = None, borrow: Array = None
) -> tuple[Array, Array]:
    """The weights and the growth of wealth once prices and cash have grown by these factors."""
    if borrow is not None:
        prices = ops.where(weights < 0, prices * borrow, prices)
    values = weights * prices
    in_cash = 1.0 - ops.total(weights)
    growth = ops.total(values) + (in_cash if cash is None else in_cash * cash)
    # A ruined account holds nothing.
    return values / ops.where(growth > 0.0, growth, inf), ops.maximum(growth, 0.0)


def trade(ops: Ops, held: Array, target: Array, keep: Array, bar: Tape) -> Trade:
    """Move from `held` toward `target`, as far as the bar allows."""
    if keep is True and bar.ended is None:
        return Trade(held, 1.0, 0.0)
    if bar.no_buy is None and keep is None:
        remainder = ops.maximum(remainder_factor(ops, held, target, 1.0, bar.cost), 0.0)
        return Trade(target, remainder, remainder * target - held)
    if bar.no_buy is None:
        return _trade_around(ops, held, target, keep, bar.cost)
    if bar.ended is not None:
        target = ops.where(bar.ended, 0.0, target)

    def around(locked: Array) -> Trade:
        locked = locked if keep is None else locked | keep
        if bar.ended is not None:
            locked = ops.where(bar.ended, False, locked)
        return _trade_around(ops, held, target, locked, bar.cost)

    locked = (bar.no_buy & (target >= held)) | (bar.no_sell & (target <= held))
    # Costs and locks shrink the other targets, which can turn a purchase into a barred sale.
    # Locking that asset alone could tip another, so then all that cannot be sold stand still.
    sold = ops.where(locked, 0.0, ops.maximum(-around(locked).changes, 0.0))
    tipped = ops.total(ops.where(bar.no_sell, sold, 0.0)) > 0
    return around(locked | (bar.no_sell & tipped))


def remainder_factor(ops: Ops, held: Array, target: Array, wealth: Array, cost: Array) -> Array:
    """What is left of `wealth` after trading the values `held` to the shares `target` of it.

    A sale loses `cost` of its value, and a purchase `cost` of the cash spent. Once it is known
    which assets are bought, the equation is linear; each pass corrects that guess.
    """
    left = wealth
    for _ in range(ops.cost_passes):
        rate = ops.where(left * target > held, cost / (1.0 - cost), -cost)
        left = (wealth + ops.total(rate * held)) / (1.0 + ops.total(rate * target))
    return left


def log_growth(ops: Ops, growth: Array) -> Array:
    """The reward for a step. Ruin is a large finite loss."""
    return ops.log(ops.maximum(growth, TINY))


def _trade_around(ops: Ops, held: Array, target: Array, locked: Array, cost: Array) -> Trade:
    """Locked assets keep their value; the others get their targets, or share what is left."""
    frozen = ops.where(locked, held, 0.0)
    wanted = ops.where(locked, 0.0, target)
    free = 1 - ops.total(frozen)
    shares = wanted / ops.maximum(ops.maximum(ops.total(wanted), free), TINY)
    left = remainder_factor(ops, held - frozen, shares, free, cost)
    remainder = ops.maximum(1 - (free - left), 0.0)
    values = frozen + left * shares
    return Trade(values / ops.maximum(remainder, TINY), remainder, values - held)
