"""The market's rules, written once for training, environments, baselines and evaluation.

Weights are shares of wealth, with the assets on the axis that `ops.total` sums; the rest is cash.
Results that describe the whole portfolio keep that axis, with length one.

Costs are charged in `remainder_factor`, at the `fee_rate` of `trade_cost`. Interest and the fees
for borrowing and holding accrue in `drift`. A target may be short or levered: the mandate limits
it, and the ledger does not.
"""

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING

from tapereader.market.ops import Array, Ops

if TYPE_CHECKING:  # It imports pandas. Reading params imports the agents, and they the ledger.
    from tapereader.market.tape import Tape

TINY = 1e-12
"""Stands in for zero wealth in a division or a logarithm."""
MAX_COST = 0.5
"""Of a trade, however large it is."""
ROUNDING = 1e-5
"""Weights whose gross exposure is this little above one were rounded, and ask for no leverage."""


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

    `keep` is true where no order is placed. None is the same as false, and quicker.
    """
    at_fill, first_leg = drift(ops, held, bar.to_fill)
    done = trade(ops, at_fill, target, keep, bar)
    weights, second_leg = drift(ops, done.weights, bar.to_close, bar)
    return Step(weights, first_leg * done.remainder * second_leg, done)


def drift(ops: Ops, weights: Array, prices: Array, bar: Tape | None = None) -> tuple[Array, Array]:
    """The weights and the growth of wealth once prices have grown by these factors.

    With `bar`, its interest and its fees for borrowing and holding accrue as well.
    """
    in_cash = 1.0 - ops.total(weights)
    if bar is not None:
        if bar.borrow is not None:
            if_long = prices if bar.holding is None else prices * bar.holding
            prices = ops.where(weights < 0, prices * bar.borrow, if_long)
        if bar.cash is not None:
            in_cash = in_cash * bar.cash
        if bar.interest is not None:
            rate = ops.where(weights < 0, bar.short_interest, bar.interest)
            in_cash = in_cash + ops.total(weights * rate)
    values = weights * prices
    growth = ops.total(values) + in_cash
    # A ruined account holds nothing.
    return values / ops.where(growth > 0.0, growth, inf), ops.maximum(growth, 0.0)


def trade(ops: Ops, held: Array, target: Array, keep: Array, bar: Tape) -> Trade:
    """Move from `held` toward `target`, as far as the bar allows."""
    if keep is True and bar.ended is None:
        return Trade(held, 1.0, 0.0)
    if bar.no_buy is not None:
        return _trade_under_bans(ops, held, target, keep, bar)
    cost = trade_cost(ops, held, target, bar)
    remainder = ops.maximum(remainder_factor(ops, held, target, 1.0, cost), 0.0)
    if keep is not None:  # With no ban no order waits, so all assets are kept or none.
        target, remainder = ops.where(keep, held, target), ops.where(keep, 1.0, remainder)
    return Trade(target, remainder, remainder * target - held)


def trade_cost(ops: Ops, held: Array, target: Array, bar: Tape) -> Array:
    """The share of each asset's trade that is paid away, with the square-root law of impact."""
    if bar.impact is None:
        return bar.cost
    # The root has no gradient at zero.
    return ops.minimum(bar.cost + bar.impact * (abs(target - held) + TINY**2) ** 0.5, MAX_COST)


def fee_rate(ops: Ops, is_purchase: Array, cost: Array) -> Array:
    """The fee over the change in a position's value, so negative for a sale.

    A sale loses `cost` of its value, and a purchase `cost` of the cash spent.
    """
    return ops.where(is_purchase, cost / (1.0 - cost), -cost)


def remainder_factor(ops: Ops, held: Array, target: Array, wealth: Array, cost: Array) -> Array:
    """What costs leave of `wealth` after trading the values `held` to the shares `target` of it.

    It solves left = wealth - sum(rate * (left * target - held)). Once it is known which assets are
    bought, that equation is linear; each pass corrects the guess. If the trade cannot be paid for,
    the result is zero or less.
    """
    left, guess = wealth, None
    for _ in range(ops.cost_passes):
        is_purchase = left * target > held
        if guess is not None and not ops.may_be_true(is_purchase != guess):
            break
        guess, rate = is_purchase, fee_rate(ops, is_purchase, cost)
        slope = 1.0 + ops.total(rate * target)
        # Where cost times leverage reaches one, selling to pay the fees only adds to them.
        left = (wealth + ops.total(rate * held)) / ops.where(slope > 0.0, slope, inf)
    return left


def gross_exposure(ops: Ops, weights: Array) -> Array:
    """Longs plus shorts, as a multiple of wealth. Above one, the portfolio is levered."""
    return ops.total(abs(weights))


def log_growth(ops: Ops, growth: Array) -> Array:
    """The reward for a step. Ruin is a large finite loss."""
    return ops.log(ops.maximum(growth, TINY))


def one_share(ops: Ops, close: Array, before: Array, after: Array, bar: Tape) -> Array:
    """Paper 2's reward: the money that a step from the price `close` makes, less fees.

    `before` and `after` are the shares held on either side of the fill: -1, 0 or 1.
    """
    fill = close * bar.to_fill
    next_close = fill * bar.to_close
    fees = trade_cost(ops, before, after, bar) * fill * abs(after - before)
    if bar.holding is not None:
        fees = fees + ops.where(after > 0, next_close * (1 - bar.holding), 0.0)
    if bar.borrow is not None:
        fees = fees + ops.where(after < 0, next_close * (bar.borrow - 1), 0.0)
    return before * (fill - close) + after * (next_close - fill) - fees


def _trade_under_bans(ops: Ops, held: Array, target: Array, keep: Array, bar: Tape) -> Trade:
    if bar.ended is not None:
        target = ops.where(bar.ended, 0.0, target)
    gross = gross_exposure(ops, target)
    leverage = ops.where(gross > 1 + ROUNDING, gross, 1.0)

    def around(locked: Array) -> Trade:
        locked = locked if keep is None else locked | keep
        if bar.ended is not None:
            locked = ops.where(bar.ended, False, locked)
        return _trade_around(ops, held, target, locked, leverage, bar)

    locked = (bar.no_buy & (target >= held)) | (bar.no_sell & (target <= held))
    done = around(locked)
    # Costs and locks shrink the other targets toward zero. That can turn a purchase into a barred
    # sale, or a short sale into a barred purchase. Locking that asset alone could tip another, so
    # then all that are at risk stand still.
    is_short = target < 0
    at_risk = ops.where(is_short, bar.no_buy, bar.no_sell)
    toward_zero = ops.where(is_short, done.changes, -done.changes)
    shrunk = ops.where(locked, 0.0, ops.maximum(toward_zero, 0.0))
    tipped = ops.total(ops.where(at_risk, shrunk, 0.0)) > 0
    return around(locked | (at_risk & tipped)) if ops.may_be_true(tipped) else done


def _trade_around(
    ops: Ops, held: Array, target: Array, locked: Array, leverage: Array, bar: Tape
) -> Trade:
    """Locked assets keep their value. The others get their targets, scaled down as far as keeps
    gross exposure within `leverage`.
    """
    frozen = ops.where(locked, held, 0.0)
    movable, wanted = held - frozen, ops.where(locked, 0.0, target)
    # The wealth that does not back a locked position pays the costs, and backs the rest.
    free = 1 - gross_exposure(ops, frozen) / leverage
    needed = ops.maximum(ops.maximum(gross_exposure(ops, wanted) / leverage, free), TINY)
    cost = trade_cost(ops, movable, ops.maximum(free, 0.0) * wanted / needed, bar)
    after_closing = free + ops.total(fee_rate(ops, movable < 0, cost) * movable)
    shares = wanted / needed
    left = remainder_factor(ops, movable, shares, free, cost)
    remainder = ops.maximum(1 - (free - ops.where(left > 0, left, after_closing)), 0.0)
    values = frozen + ops.maximum(left, 0.0) * shares
    return Trade(values / ops.maximum(remainder, TINY), remainder, values - held)
