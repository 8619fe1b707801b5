"""From what a strategy wants to hold to what it may: its limits, its risk and its trading days.

It is written once, for training, environments, backtests and signals. `allow` is differentiable,
and leaves alone any weights that it has already allowed.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from tapereader.market.ops import BATCH, Array, BatchOps
from tapereader.params.limits import Bounds

SLACK = 1e-6
"""Weights that differ by less than this in all are the same, and so small a book is cash."""
SCALING_PASSES = 3
"""Capping an asset takes risk out, which the next pass gives to the others."""
BLOCK_VALUES = 2_000_000


class Orders(NamedTuple):
    decisions: np.ndarray
    """(bars, assets) target weights. A row of NaN is no order."""
    limited: np.ndarray
    """For each bar, whether the limits changed its order."""

    @property
    def share_limited(self) -> float:
        return float(self.limited.sum() / max((~np.isnan(self.decisions[:, 0])).sum(), 1))


class Mandate(NamedTuple):
    """Row t of each array is known at close t. What does not apply is None."""

    bounds: Bounds | None = None
    target_volatility: float | None = None
    due: Array = None
    """(bars, 1): orders are placed on this bar."""
    investable: Array = None
    """(bars, assets): it is listed and, under a risk target, its risk is known."""
    loadings: Array = None
    """(bars, assets * factors): each asset's yearly volatility from each common factor."""
    specific: Array = None
    """(bars, assets): the yearly volatility that is its own."""

    def map(self, function: Callable[[Array], Array]) -> Self:
        """Apply `function` to each field that has a row for each bar."""
        rows = (None if own is None else function(own) for own in self[2:])
        return type(self)(self.bounds, self.target_volatility, *rows)

    def at(self, bars: Array) -> Self:
        return self.map(lambda values: values[bars])

    def allow(self, ops: BatchOps, wanted: Array) -> Array:
        """The target weights for `wanted`, of which none is NaN."""
        if self.bounds is None:
            return wanted
        wanted = self._investable(ops, wanted)
        within = self._within_limits(ops, wanted)
        if self.target_volatility is None:
            return within
        weights = wanted
        for _ in range(SCALING_PASSES):
            weights = self._within_limits(ops, self._scaled(ops, weights, self._gross_room))
        is_allowed = ops.total(abs(self._scaled(ops, within, self._room) - wanted)) < SLACK
        return ops.where(is_allowed, wanted, self._scaled(ops, weights, self._room))

    def positions(self) -> np.ndarray:
        """(bars, 3, 1): what is allowed of short, flat and long in a market of one asset."""
        wanted = np.broadcast_to([-1.0, 0.0, 1.0], (len(self.investable), 1, 3))
        return self.map(lambda values: values[..., None]).allow(BATCH, wanted).mT

    def volatility(self, ops: BatchOps, weights: Array) -> Array:
        """What the risk model expects of this portfolio, over a year."""
        assets, further = weights.shape[1], len(weights.shape) - 2
        rest = tuple(self.loadings.shape)[len(self.loadings.shape) - further :]
        factors = self.loadings.shape[-1 - further] // assets
        loadings = ops.reshape(self.loadings, (-1, assets, factors, *rest))
        exposures = ops.total(weights[:, :, None] * loadings)[:, 0]
        variance = ops.total(exposures**2) + ops.total((weights * self.specific) ** 2)
        return (variance + SLACK**4) ** 0.5

    def orders(self, wanted: np.ndarray) -> Orders:
        """For (bars, assets) of a strategy's orders, where a row of NaN is none."""
        wanted, limited = self.on_due_bars(wanted), np.zeros(len(wanted), bool)
        if self.bounds is None:
            return Orders(wanted, limited)
        decisions, placed = wanted.astype(float), np.flatnonzero(~np.isnan(wanted).all(axis=1))
        width = wanted.shape[1] if self.loadings is None else self.loadings.shape[1]
        for bars in np.array_split(placed, 1 + len(placed) * width // BLOCK_VALUES):
            own, rows = self.at(bars), np.nan_to_num(decisions[bars])
            decisions[bars] = own.allow(BATCH, rows)
            unlimited = own._investable(BATCH, rows)
            if self.target_volatility is not None:
                unlimited = own._scaled(BATCH, unlimited, lambda ops, weights: np.inf)
            limited[bars] = np.abs(decisions[bars] - unlimited).sum(axis=1) > 10 * SLACK
        return Orders(decisions, limited)

    def on_due_bars(self, wanted: np.ndarray) -> np.ndarray:
        """An order waits for the next due bar. Under a risk target it is renewed on each one."""
        if self.due is None and self.target_volatility is None:
            return wanted
        bars = np.arange(len(wanted))
        due = np.ones(len(bars), bool) if self.due is None else self.due[: len(bars), 0]
        latest = np.maximum.accumulate(np.where(np.isnan(wanted).all(axis=1), -1, bars))
        served = np.append(-1, np.maximum.accumulate(np.where(due, bars, -1))[:-1])
        is_placed = due & (latest > (-1 if self.target_volatility else served))
        return np.where(is_placed[:, None], wanted[latest], np.nan)

    def _investable(self, ops: BatchOps, weights: Array) -> Array:
        return weights if self.investable is None else ops.where(self.investable, weights, 0.0)

    def _within_limits(self, ops: BatchOps, weights: Array) -> Array:
        assert self.bounds is not None
        lowest, highest, gross, net = self.bounds
        ones = self._investable(ops, 0 * weights + 1)
        floor, cap = lowest * ones, highest * ones
        weights = ops.maximum(weights, 0.0) if lowest >= 0 else weights
        # Scaling comes before capping, so that a book that is too large keeps its proportions.
        size = ops.total(abs(weights))
        if net and lowest >= 0:
            weights = weights * net / ops.where(size > SLACK, size, net)
        else:
            weights = weights * gross / ops.maximum(size, gross)
        weights = ops.minimum(ops.maximum(weights, floor), cap)
        if net is not None:
            # Each asset closes the gap in proportion to its room, so none passes its bound.
            gap = net - ops.total(weights)
            room = ops.where(gap > 0, cap, floor) - weights
            share = abs(gap) / ops.maximum(abs(ops.total(room)), SLACK)
            weights = weights + room * ops.minimum(share, 1.0)
        if lowest > 0:
            spare = ops.maximum(gross - ops.total(floor), 0.0)
            return floor + _at_most(ops, weights - floor, spare)
        if lowest == 0 or net is None:
            return weights
        longs, shorts = ops.maximum(weights, 0.0), ops.maximum(-weights, 0.0)
        return _at_most(ops, longs, (gross + net) / 2) - _at_most(ops, shorts, (gross - net) / 2)

    def _scaled(
        self, ops: BatchOps, weights: Array, room: Callable[[BatchOps, Array], Array]
    ) -> Array:
        """To the target volatility, but by no more than the factor that `room` gives."""
        factor = self.target_volatility / self.volatility(ops, weights)
        is_cash = ops.total(abs(weights)) < SLACK
        return weights * ops.where(is_cash, 1.0, ops.minimum(factor, room(ops, weights)))

    def _gross_room(self, ops: BatchOps, weights: Array) -> Array:
        assert self.bounds is not None
        return self.bounds.gross / ops.maximum(ops.total(abs(weights)), SLACK)

    def _room(self, ops: BatchOps, weights: Array) -> Array:
        """The largest factor that keeps these weights within the limits."""
        assert self.bounds is not None
        lowest, highest = min(self.bounds.lowest, -SLACK), max(self.bounds.highest, SLACK)
        used = ops.largest(ops.maximum(weights / highest, weights / lowest))
        return ops.minimum(self._gross_room(ops, weights), 1 / ops.maximum(used, SLACK**2))


def _at_most(ops: BatchOps, amounts: Array, most: Array) -> Array:
    """Scaled down, if they add up to more."""
    return amounts * ops.minimum(most / ops.maximum(ops.total(amounts), SLACK**2), 1.0)
