"""What the on-policy portfolio agents share: short trajectories from remembered states.

Arrays have the shape (seeds, bars, lanes, samples, assets), or a leading part of it. The samples
of one lane meet the same bars, and differ only in the actions that they draw.
"""

from abc import abstractmethod
from typing import NamedTuple, TypeVar

import numpy as np

from tapereader.agents.allocation import Allocator, Bars, move
from tapereader.agents.backend import Weights
from tapereader.agents.learner import EPISODE_BARS, Draws, Learner, State
from tapereader.agents.optimiser import Pace, Trainee
from tapereader.agents.portfolio_task import PortfolioWorld
from tapereader.agents.runtime import TF, tf
from tapereader.market import ledger
from tapereader.market.ops import Array
from tapereader.params.agents import TrajectoryParams

S = TypeVar("S", bound=TrajectoryParams)
PAUSED_PER_LANE = 16
"""Episodes wait in a queue, so that one step's bars have little to do with the last one's."""


class Stretch(NamedTuple):
    """The next bars of each lane."""

    windows: Array
    bars: Bars
    first_held: Array


class Trajectories(NamedTuple):
    held: Array
    """Before each decision."""
    logits: Array
    """Of each decision, before any noise."""
    rewards: Array
    """In units of one bar's volatility."""
    last_held: Array


class TrajectoryLearner(Learner[S]):
    @abstractmethod
    def learn(
        self, state: State, data: PortfolioWorld, stretch: Stretch, draws: Draws, pace: Pace
    ) -> tuple[State, Trajectories]:
        """Play the stretch and improve the policy. Returns what changed in the state."""

    @property
    def allocator(self) -> Allocator:
        return Allocator(self.settings)

    def start(self, rng: np.random.Generator, data: PortfolioWorld) -> State:
        paused = self.settings.lanes * PAUSED_PER_LANE
        return {
            "policy": Trainee.of(self.allocator.initialise(rng, data.assets, data.inputs)),
            "bar": data.random_bars(rng.random(paused, np.float32), self.settings.horizon).numpy(),
            "held": np.zeros((paused, data.assets), np.float32),
        }

    def draw_shapes(self, data: PortfolioWorld) -> dict[str, tuple[int, ...]]:
        return {"restart": (self.settings.lanes, 2)}

    def step(self, state: State, data: PortfolioWorld, draws: Draws, step: Array) -> State:
        lanes, horizon = self.settings.lanes, self.settings.horizon
        first_bar = state["bar"][:, :lanes]
        bars = first_bar[:, None, :, None] + tf.range(horizon)[:, None, None]
        stretch = Stretch(
            tf.gather(data.windows, bars), data.at(bars), state["held"][:, :lanes, None]
        )
        changes, played = self.learn(state, data, stretch, draws, self.pace(step, data))

        over = first_bar + 2 * horizon > data.bounds[1]
        over |= draws["restart"][..., 0] < horizon / EPISODE_BARS
        fresh_bar = data.random_bars(draws["restart"][..., 1], horizon)
        bar = tf.where(over, fresh_bar, first_bar + horizon)
        held = tf.where(over[..., None], 0.0, played.last_held[:, :, 0])
        reward = tf.reduce_mean(played.rewards, axis=(1, 2, 3))
        return changes | {
            "bar": tf.concat([state["bar"][:, lanes:], bar], axis=1),
            "held": tf.concat([state["held"][:, lanes:], held], axis=1),
            "tally": state["tally"] + tf.stack([reward, tf.ones_like(reward)], axis=-1),
        }

    def logits(
        self, weights: Weights, data: PortfolioWorld, scores: Array, held: Array, bars: Bars
    ) -> Array:
        return self.allocator.logits(TF, weights, scores, held, bars, data.friction)

    def holdings(
        self, weights: Weights, data: PortfolioWorld, stretch: Stretch, scores: Array, noise: Array
    ) -> Array:
        """What is held before each decision: the only part of a trajectory that is sequential."""
        samples = noise.shape[3]
        weights, scores = tf.nest.map_structure(tf.stop_gradient, (weights, scores))

        def advance(held: Array, t: Array) -> Array:
            bar = stretch.bars.map(lambda values: tf.gather(values, t, axis=1))
            logits = self.logits(weights, data, tf.gather(scores, t, axis=1), held, bar)
            target = self.allocator.target(TF, logits + tf.gather(noise, t, axis=1), bar)
            return ledger.step(TF, held, target, None, bar.tape, data.cost).weights

        first = tf.tile(stretch.first_held, (1, 1, samples, 1))
        later = tf.scan(advance, tf.range(self.settings.horizon - 1), first)
        return tf.concat([first[:, None], tf.transpose(later, (1, 0, 2, 3, 4))], axis=1)

    def play(
        self, weights: Weights, data: PortfolioWorld, stretch: Stretch, scores: Array, noise: Array
    ) -> Trajectories:
        held = self.holdings(weights, data, stretch, scores, noise)
        return self.settle(weights, data, stretch, scores, noise, held)[0]

    def settle(
        self,
        weights: Weights,
        data: PortfolioWorld,
        stretch: Stretch,
        scores: Array,
        noise: Array,
        held: Array,
    ) -> tuple[Trajectories, Array]:
        """All bars' decisions at once, given the holdings. Also returns the holdings after each."""
        logits = self.logits(weights, data, scores, held, stretch.bars)
        target = self.allocator.target(TF, logits + noise, stretch.bars)
        after, rewards = move(TF, held, target, stretch.bars, data.cost)
        return Trajectories(held, logits, rewards / data.volatility, after[:, -1]), after
