"""The portfolio agents' policy: from windows and holdings to long-only weights.

The residual network scores each asset from its own window. Holdings come in afterwards, as a
learnt bonus for staying put that is in proportion to the cost of trading. So the network runs
once for a whole stretch of bars, and only a softmax depends on the bar before.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tapereader.agents.backend import NUMPY, Backend, Weights
from tapereader.agents.networks import ResidualNetwork
from tapereader.agents.training_set import TrainingSet
from tapereader.market import ledger
from tapereader.market.ops import Array
from tapereader.market.tape import Tape
from tapereader.params.agents import A2CParams, PortfolioParams, TiltParams

GAIN = 4.0
"""Logits need a range of several units, which small weights would be slow to reach."""
UNLISTED = -1e9
VOLATILITY_BARS = 60
_BLOCK_ROWS = 4096


class Bars(NamedTuple):
    """What is known of each bar besides its window. Shapes are (bars, assets) until gathered."""

    tape: Tape
    fill_to_fill: Array
    listed: Array
    """None if every asset always is."""
    anchor: Array
    """The portfolio that `tilt` departs from, and None for other agents."""

    @classmethod
    def of(cls, settings: PortfolioParams, prices: TrainingSet) -> Self:
        listed = None if prices.listed.all() else prices.listed
        anchor = _anchor(settings, prices) if isinstance(settings, TiltParams) else None
        return cls(prices.tape, prices.fill_to_fill(), listed, anchor)

    def at(self, bars: int | slice) -> "Bars":
        return self.map(lambda values: values[bars])

    def map(self, function: Callable[[Array], Array]) -> "Bars":
        rest = (None if values is None else function(values) for values in self[1:])
        return Bars(self.tape.map(function), *rest)


class Move(NamedTuple):
    held: Array
    """At the next close."""
    reward: Array
    """Log growth from this fill to the next, costs paid: the action's own result."""


def move(xp: Backend, held: Array, target: Array, bar: Bars) -> Move:
    step = ledger.step(xp, held, target, None, bar.tape)
    growth = ledger.drift(xp, step.trade.weights, bar.fill_to_fill, bar.tape.cash)[1]
    return Move(step.weights, ledger.log_growth(xp, step.trade.remainder * growth))


@dataclass(frozen=True)
class Allocator:
    settings: PortfolioParams

    @property
    def network(self) -> ResidualNetwork:
        """Its first output is the score. Actor-critics share it with two more, for the value."""
        outputs = 3 if isinstance(self.settings, A2CParams) else 1
        return ResidualNetwork(
            self.settings.width, self.settings.blocks, self.settings.own_terms, outputs
        )

    def initialise(self, rng: np.random.Generator, assets: int, inputs: int) -> Weights:
        return self.network.initialise(rng, assets, inputs) | {"stickiness": np.zeros((1, 1), "f")}

    def logits(
        self, xp: Backend, weights: Weights, scores: Array, held: Array, bar: Bars, friction: Array
    ) -> Array:
        """(seeds, 1 + assets, ...), cash first. `friction` is cost over one bar's volatility."""
        learnt = xp.reshape(weights["stickiness"], [-1] + [1] * (len(scores.shape) - 1))
        stickiness = friction / self.settings.entropy * xp.exp(GAIN * learnt)
        if bar.anchor is not None:
            held = (held - (1 - self._bound) * bar.anchor) / self._bound
        if bar.listed is not None:
            stuck = xp.total(xp.where(bar.listed, 0.0, held))
            held = held / xp.maximum(1 - stuck, 0.01)
        # Leaving an asset for another is two trades, and leaving cash for it is one.
        logits = GAIN * scores + stickiness * (2 * held - 1)
        if bar.listed is not None:
            logits = xp.where(bar.listed, logits, UNLISTED)
        return xp.once(xp.join([0 * logits[:, :1], logits]))

    def target(self, xp: Backend, logits: Array, bar: Bars) -> Array:
        weights = xp.softmax(logits)[:, 1:]
        if bar.anchor is None:
            return weights
        return (1 - self._bound) * bar.anchor + self._bound * weights

    def decision(
        self, weights: Weights, scores: Array, held: Array, bar: Bars, friction: float
    ) -> np.ndarray:
        """The target weights to trade, with no noise and no reward for spreading them."""
        logits = self.logits(NUMPY, weights, scores, held, bar, friction)
        return self.target(NUMPY, self.settings.sharpness * logits, bar)

    def scores(self, weights: Weights, windows: np.ndarray) -> np.ndarray:
        """(seeds, assets, bars) in NumPy, a few bars at a time to bound memory."""
        length = max(1, _BLOCK_ROWS // windows.shape[1])
        bars_last = windows.T[None]
        blocks = (bars_last[..., at : at + length] for at in range(0, len(windows), length))
        return np.concatenate([self.network(NUMPY, weights, block)[0] for block in blocks], axis=2)

    @property
    def _bound(self) -> float:
        assert isinstance(self.settings, TiltParams)
        return self.settings.bound


def _anchor(settings: TiltParams, prices: TrainingSet) -> np.ndarray:
    listed = prices.listed.astype(float)
    if settings.anchor == "equal":
        return listed / (listed.sum(axis=1, keepdims=True) + 1)
    returns = pd.DataFrame(prices.channels[:, :, 0]).diff()
    volatility = returns.rolling(VOLATILITY_BARS, min_periods=10).std().to_numpy()
    with np.errstate(divide="ignore"):
        calm = listed * np.where(volatility > 1e-6, 1 / volatility, 0)
    return calm / np.maximum(calm.sum(axis=1, keepdims=True), ledger.TINY)
