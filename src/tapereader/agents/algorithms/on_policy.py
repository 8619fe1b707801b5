"""What the on-policy portfolio agents share: short trajectories from remembered states.

Arrays have the shape (seeds, assets, samples, rows), and the rows are every lane's first bar, then
every lane's second, and so on. The samples of one lane meet the same bars, and differ only in the
actions that they draw.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import Field

from tapereader.agents.algorithms.portfolio import PortfolioAlgorithm, PortfolioParams, tally_of
from tapereader.agents.backend import Array, Parameters
from tapereader.agents.loop.draws import Draw, Drawn
from tapereader.agents.loop.optimiser import TrainState
from tapereader.agents.loop.schedule import Rates, schedule
from tapereader.agents.networks.parameters import initialise
from tapereader.agents.runtime import TF, tf
from tapereader.agents.tasks.base import EPISODE_BARS
from tapereader.agents.tasks.portfolio import Bars, PortfolioWorld, transition

if TYPE_CHECKING:
    from tapereader.agents.training_set import TrainingSet

PAUSED_PER_LANE = 16
"""Episodes wait in a queue, so that one step's bars have little to do with the last one's."""


class OnPolicyParams(PortfolioParams):
    horizon: int = Field(16, ge=1, le=256)
    """Bars in each trajectory."""

    @property
    def trajectories_per_lane(self) -> int:
        return 1


class OnPolicyState(NamedTuple):
    policy: TrainState
    bar: Array
    """Of each episode in the queue."""
    held: Array
    carry: Array
    """What `learn` keeps for itself from one step to the next."""


class Batch(NamedTuple):
    """The next `horizon` bars of each lane."""

    windows: Array
    bars: Bars
    first_held: Array
    restarts: Array
    """(seeds, lanes): whether chance ends the episode after these bars."""


class Trajectories(NamedTuple):
    held: Array
    """Before each decision."""
    logits: Array
    """Of each decision, before any noise."""
    rewards: Array
    """In units of one bar's volatility."""
    next_held: Array


def as_rows(values: Array) -> Array:
    """Merge the last two axes, which are the bars and the lanes."""
    return tf.reshape(values, (*values.shape[:-2], -1))


class OnPolicy(PortfolioAlgorithm[OnPolicyState]):
    Settings = OnPolicyParams
    settings: OnPolicyParams

    @abstractmethod
    def learn(
        self, state: OnPolicyState, batch: Batch, drawn: Drawn, rates: Rates
    ) -> tuple[OnPolicyState, Trajectories]:
        """Play the batch, and give the state with a better `policy`."""

    def start(self, rng: np.random.Generator, world: PortfolioWorld) -> OnPolicyState:
        paused = self.settings.lanes * PAUSED_PER_LANE
        policy = TrainState.of(initialise(self.policy.parameters(world.assets), rng))
        bar = np.asarray(world.random_bars(rng.random(paused, np.float32), self.settings.horizon))
        return OnPolicyState(policy, bar, np.zeros((world.assets, paused), "f"), np.zeros(1, "f"))

    def draws(self, world: PortfolioWorld) -> dict[str, Draw]:
        return {"restart": Draw((2, self.settings.lanes))}

    def step(
        self, state: OnPolicyState, world: PortfolioWorld, drawn: Drawn, step: Array
    ) -> tuple[OnPolicyState, Array]:
        lanes, horizon = self.settings.lanes, self.settings.horizon
        first_bar, first_held = state.bar[:, :lanes], state.held[:, :, None, :lanes]
        bars = as_rows(first_bar[:, None] + tf.range(horizon)[:, None])
        restarts = drawn["restart"][:, 0] < horizon / EPISODE_BARS
        batch = Batch(world.windows_at(bars), world.at(bars), first_held, restarts)
        state, played = self.learn(state, batch, drawn, schedule(self.settings, step, world.bars))

        over = (first_bar + 2 * horizon > world.bounds[1]) | restarts
        fresh_bar = world.random_bars(drawn["restart"][:, 1], horizon)
        bar = tf.where(over, fresh_bar, first_bar + horizon)
        held = tf.where(over[:, None], 0.0, played.next_held[:, :, 0, -lanes:])
        state = state._replace(
            bar=tf.concat([state.bar[:, lanes:], bar], axis=1),
            held=tf.concat([state.held[..., lanes:], held], axis=2),
        )
        return state, tally_of(tf.reduce_mean(played.rewards, axis=(1, 2, 3)))

    def play(
        self, parameters: Parameters, batch: Batch, scores: Array, noise: Array | float = 0.0
    ) -> Trajectories:
        """The batch's trajectories, with `noise` on the logits. No gradient passes between bars."""
        held = self.holdings(parameters, batch, scores, noise)
        return self.play_from(held, parameters, batch.bars, scores, noise)

    def play_from(
        self,
        held: Array,
        parameters: Parameters,
        bars: Bars,
        scores: Array,
        noise: Array | float = 0.0,
    ) -> Trajectories:
        """Every row's decision at once, given what is held before each."""
        action = self.policy.explore(TF, parameters, scores, held, bars.known, noise)
        next_held, rewards = transition(held, action.target, bars)
        return Trajectories(held, action.logits, rewards / bars.known.volatility, next_held)

    def holdings(
        self, parameters: Parameters, batch: Batch, scores: Array, noise: Array | float = 0.0
    ) -> Array:
        """What is held before each decision: the only part of a trajectory that is sequential."""
        parameters, scores = tf.nest.map_structure(tf.stop_gradient, (parameters, scores))
        each_noise = noise + tf.zeros_like(scores[:, :1])

        def advance(held: Array, t: Array) -> Array:
            def now(values: Array) -> Array:
                return tf.gather(self.by_bar(values), t, axis=3)

            bar = batch.bars.map(now)
            return self.play_from(held, parameters, bar, now(scores), now(each_noise)).next_held

        first = tf.tile(batch.first_held, (1, 1, each_noise.shape[2], 1))
        later = tf.scan(advance, tf.range(self.settings.horizon - 1), first)
        return as_rows(tf.transpose(tf.concat([first[None], later], axis=0), (1, 2, 3, 0, 4)))

    def by_bar(self, values: Array) -> Array:
        """Split the rows into bars and lanes."""
        return tf.reshape(values, (*values.shape[:-1], self.settings.horizon, -1))

    def working_memory(self, assets: int) -> int:
        settings = self.settings
        per_row = self.policy.network.activations + 10 * settings.trajectories_per_lane
        return settings.lanes * settings.horizon * assets * per_row

    def unsuited_to(self, prices: TrainingSet) -> str | None:
        bars = len(prices.rewarded(prices.folds[0].train))
        unit = "bars" if prices.calendar.due is None else "rebalancing days"
        return (
            f"needs a `horizon` under its {bars} {unit}" if self.settings.horizon >= bars else None
        )
