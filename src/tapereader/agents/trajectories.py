"""What the on-policy portfolio agents share: short trajectories from remembered states.

Arrays have the shape (seeds, assets, samples, rows), and the rows are every lane's first bar, then
every lane's second, and so on. The samples of one lane meet the same bars, and differ only in the
actions that they draw.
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


def as_rows(values: Array) -> Array:
    """Merge the last two axes, which are the bars and the lanes."""
    return tf.reshape(values, (*values.shape[:-2], -1))


class TrajectoryLearner(Learner[S]):
    @abstractmethod
    def learn(
        self, state: State, data: PortfolioWorld, stretch: Stretch, draws: Draws, pace: Pace
    ) -> tuple[State, Trajectories]:
        """Play the stretch and improve the policy. Returns what changed in the state."""

    @property
    def allocator(self) -> Allocator:
        return Allocator(self.settings)

    def by_bar(self, values: Array) -> Array:
        """Split the rows into bars and lanes."""
        return tf.reshape(values, (*values.shape[:-1], self.settings.horizon, -1))

    def start(self, rng: np.random.Generator, data: PortfolioWorld) -> State:
        paused = self.settings.lanes * PAUSED_PER_LANE
        return {
            "policy": Trainee.of(self.allocator.initialise(rng, data.assets, data.inputs)),
            "bar": data.random_bars(rng.random(paused, np.float32), self.settings.horizon).numpy(),
            "held": np.zeros((data.assets, paused), np.float32),
        }

    def draw_shapes(self, data: PortfolioWorld) -> dict[str, tuple[int, ...]]:
        return {"restart": (2, self.settings.lanes)}

    def step(self, state: State, data: PortfolioWorld, draws: Draws, step: Array) -> State:
        lanes, horizon = self.settings.lanes, self.settings.horizon
        first_bar = state["bar"][:, :lanes]
        bars = as_rows(first_bar[:, None] + tf.range(horizon)[:, None])
        stretch = Stretch(data.windows_at(bars), data.at(bars), state["held"][:, :, None, :lanes])
        changes, played = self.learn(state, data, stretch, draws, self.pace(step, data))

        over = first_bar + 2 * horizon > data.bounds[1]
        over |= draws["restart"][:, 0] < horizon / EPISODE_BARS
        fresh_bar = data.random_bars(draws["restart"][:, 1], horizon)
        bar = tf.where(over, fresh_bar, first_bar + horizon)
        held = tf.where(over[:, None], 0.0, played.last_held[:, :, 0])
        reward = tf.reduce_mean(played.rewards, axis=(1, 2, 3))
        return changes | {
            "bar": tf.concat([state["bar"][:, lanes:], bar], axis=1),
            "held": tf.concat([state["held"][..., lanes:], held], axis=2),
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
        weights, scores = tf.nest.map_structure(tf.stop_gradient, (weights, scores))
        noise += tf.zeros_like(scores[:, :1])  # it may be a plain 0

        def advance(held: Array, t: Array) -> Array:
            def now(values: Array) -> Array:
                return tf.gather(self.by_bar(values), t, axis=3)

            bar = stretch.bars.map(now)
            logits = self.logits(weights, data, now(scores), held, bar)
            target = self.allocator.target(TF, logits + now(noise), bar)
            return ledger.step(TF, held, target, None, bar.tape).weights

        first = tf.tile(stretch.first_held, (1, 1, noise.shape[2], 1))
        later = tf.scan(advance, tf.range(self.settings.horizon - 1), first)
        return as_rows(tf.transpose(tf.concat([first[None], later], axis=0), (1, 2, 3, 0, 4)))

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
        after, rewards = move(TF, held, target, stretch.bars)
        last_held = after[..., -self.settings.lanes :]
        return Trajectories(held, logits, rewards / data.volatility, last_held), after
