"""What portfolio agents train on, and how each training iteration is measured."""

import math
from typing import NamedTuple

import numpy as np

from tapereader.agents import replay
from tapereader.agents.allocation import Allocator, Bars, move
from tapereader.agents.backend import NUMPY, Weights
from tapereader.agents.runtime import TF, tf
from tapereader.agents.training_set import TrainingSet, rewarded
from tapereader.features.folds import Fold
from tapereader.market.ops import Array
from tapereader.params.agents import PortfolioParams

STRETCH = 128
"""Validation is played as stretches of about this many bars, side by side, each from cash."""


class PortfolioWorld(NamedTuple):
    windows: Array
    bars: Bars
    volatility: Array
    bounds: Array
    """The first bar to decide on, and the one after the last."""

    @property
    def assets(self) -> int:
        return self.windows.shape[1]

    @property
    def inputs(self) -> int:
        return self.windows.shape[2]

    @property
    def friction(self) -> Array:
        return self.bars.tape.cost / self.volatility

    def at(self, bar: Array) -> Bars:
        """From bars of (seeds, rows) to arrays of (seeds, assets, 1, rows)."""
        return self.bars.map(lambda values: _by_asset(values, bar))

    def windows_at(self, bar: Array) -> Array:
        return _by_asset(self.windows, bar)

    def random_bars(self, uniform: Array, horizon: int = 1) -> Array:
        """Bars from which `horizon` decisions stay within bounds."""
        return self.bounds[0] + replay.below(self.bounds[1] - self.bounds[0] - horizon + 1, uniform)


def _by_asset(values: Array, bar: Array) -> Array:
    """The bars' values with the rows last. XLA only moves them for real if they pass as flat."""
    taken = TF.once(tf.gather(values, bar))
    turned = tf.transpose(taken, (0, *range(len(values.shape), 0, -1)))[..., None, :]
    return tf.reshape(TF.once(tf.reshape(turned, [-1])), turned.shape)


class PortfolioTask:
    def __init__(self, settings: PortfolioParams, prices: TrainingSet, fold: Fold) -> None:
        train = rewarded(fold.train)
        self.allocator, self.validation = Allocator(settings), rewarded(fold.validation)
        self.symbols = prices.symbols
        self.volatility = self.reward_unit = prices.volatility(fold)
        self.data = PortfolioWorld(
            prices.windows(fold.scaler),
            Bars.of(settings, prices),
            self.volatility,
            np.array([train.start, train.stop]),
        )

    def validate(self, weights: Weights) -> dict[str, np.ndarray]:
        data, allocator = self.data, self.allocator
        stretches = math.ceil(len(self.validation) / STRETCH)
        length = len(self.validation) // stretches
        first = self.validation.stop - stretches * length
        scores = allocator.scores(weights, data.windows[first : self.validation.stop])
        held, growth = np.zeros((len(scores), data.assets, stretches)), np.zeros(len(scores))
        for offset in range(length):
            bar = data.bars.at(slice(first + offset, self.validation.stop, length))
            bar = bar.map(np.transpose)
            target = allocator.decision(
                weights, scores[..., offset::length], held, bar, data.friction
            )
            held, reward = move(NUMPY, held, target, bar)
            growth += reward.sum(axis=(1, 2))
        return {"validation": growth}
