"""Several assets, as portfolio agents learn them. The ledger runs inside the compiled loop."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tapereader.agents.backend import NP, Array, Backend, Parameters
from tapereader.agents.loop import replay
from tapereader.agents.policies.allocation import Allocation
from tapereader.agents.policies.base import Known
from tapereader.agents.runtime import TF, tf
from tapereader.agents.tasks.base import Measures
from tapereader.market import ledger

if TYPE_CHECKING:
    from tapereader.agents.training_set import TrainingSet
    from tapereader.features.folds import Fold
    from tapereader.market.tape import Tape

VALIDATION_BARS = 128
"""Validation is played as episodes of about this many bars, side by side, each from cash."""


class Bars(NamedTuple):
    """Arrays of (bars, assets). A policy gets `known`. The rest lies ahead, and pays it."""

    known: Known
    tape: Tape
    fill_to_fill: Array

    def map(self, function: Callable[[Array], Array]) -> Bars:
        return Bars(self.known.map(function), self.tape.map(function), function(self.fill_to_fill))


def reward(xp: Backend, trade: ledger.Trade, fill_to_fill: Array, bar: Tape) -> Array:
    """Log growth from this fill to the next, costs paid: the action's own result."""
    growth = ledger.drift(xp, trade.weights, fill_to_fill, bar)[1]
    return ledger.log_growth(xp, trade.remainder * growth)


def transition(held: Array, target: Array, bars: Bars) -> tuple[Array, Array]:
    """In training: the holdings at the next close, and the reward."""
    step = ledger.step(TF, held, target, None, bars.tape)
    return step.weights, reward(TF, step.trade, bars.fill_to_fill, bars.tape)


class PortfolioWorld(NamedTuple):
    windows: Array
    history: Bars
    bounds: Array
    """The first bar to decide on, and the one after the last."""

    @property
    def assets(self) -> int:
        return self.windows.shape[1]

    @property
    def bars(self) -> Array:
        return self.bounds[1] - self.bounds[0]

    def at(self, bar: Array) -> Bars:
        """From bar numbers of (seeds, rows) to arrays of (seeds, assets, 1, rows)."""
        return self.history.map(lambda values: _rows_last(values, bar))

    def windows_at(self, bar: Array) -> Array:
        """(seeds, inputs, assets, 1, rows)."""
        return _rows_last(self.windows, bar)

    def random_bars(self, uniform: Array, horizon: int = 1) -> Array:
        """Bars from which `horizon` decisions stay within bounds."""
        return self.bounds[0] + replay.below(self.bars - horizon + 1, uniform)


def _rows_last(values: Array, bar: Array) -> Array:
    """The values at these bars, with their axes reversed so that the rows come last."""
    taken = TF.once(tf.gather(values, bar))
    turned = tf.transpose(taken, (0, *range(len(values.shape), 0, -1)))[..., None, :]
    # XLA would only relabel the axes, and every later use would then read scattered memory.
    # A flat array has one possible layout, so passing through one forces the copy.
    return tf.reshape(TF.once(tf.reshape(turned, [-1])), turned.shape)


class PortfolioTask:
    def __init__(self, policy: Allocation, prices: TrainingSet, fold: Fold) -> None:
        self.policy, self.validation = policy, prices.rewarded(fold.validation)
        self.reward_unit, train = prices.volatility(fold), prices.rewarded(fold.train)
        known = policy.known(prices, self.reward_unit)
        self.world = PortfolioWorld(
            prices.windows(fold.scaler)[prices.due],
            Bars(known, prices.step_tape, prices.fill_to_fill()),
            np.array([train.start, train.stop]),
        )

    def validate(self, parameters: Parameters) -> Measures:
        episodes = math.ceil(len(self.validation) / VALIDATION_BARS)
        length = len(self.validation) // episodes
        played = slice(self.validation.stop - episodes * length, self.validation.stop)
        scores = self.policy.scores(parameters, self.world.windows[played])
        scores = scores.reshape(*scores.shape[:2], episodes, length)
        known, tape, fill_to_fill = self.world.history.map(
            lambda values: values[played].reshape(episodes, length, -1).transpose(1, 2, 0)
        )
        in_cash, growth = np.zeros(scores.shape[:-1]), np.zeros(len(scores))
        for t, (_, step) in enumerate(self.policy.walk(parameters, scores, in_cash, known, tape)):
            growth += reward(NP, step.trade, fill_to_fill[t], tape.at(t)).sum(axis=(1, 2))
        return {"validation": growth}
