"""The two worlds that Q agents learn in, as the compiled loop sees them.

A state is a few floats, on axis 1. Both worlds are deterministic given a state and an action, so
replay stores only those, and works out the reward and the next state when it samples.
"""

from typing import NamedTuple

from tapereader.agents import cartpole
from tapereader.agents.learner import EPISODE_BARS
from tapereader.agents.positions import FLAT, POSITIONS
from tapereader.agents.runtime import TF, tf
from tapereader.market.ops import Array


class Outcome(NamedTuple):
    state: Array
    reward: Array
    terminal: Array
    """1 where nothing follows, so the next state has no value."""


class TradingWorld(NamedTuple):
    """One asset. A state is (bar, position)."""

    windows: Array
    rewards: Array
    """(bars x from x to) from the ledger, scaled."""
    reached: Array
    """(bars x from x to) the position that each order ends in."""
    switching: Array
    bounds: Array
    """The first bar to decide on, and the one after the last."""

    @property
    def actions(self) -> int:
        return len(POSITIONS)

    @property
    def inputs(self) -> int:
        return self.windows.shape[-1]

    def starts(self, uniform: Array) -> Array:
        first, stop = self.bounds[0], self.bounds[1]
        bar = tf.minimum(first + tf.floor(uniform[:, :1] * (stop - first)), stop - 1)
        return tf.concat([bar, tf.fill(bar.shape, float(FLAT))], axis=1)

    def observe(self, state: Array) -> Array:
        return tf.linalg.matrix_transpose(tf.gather(self.windows, tf.cast(state[:, 0], tf.int32)))

    def known_values(self, state: Array) -> Array:
        position, each_action = state[:, 1:], [1] * (len(state.shape) - 2)
        short, flat, long = tf.unstack(tf.reshape(self.switching, (3, 3, *each_action)))
        return tf.where(position == FLAT, flat, tf.where(position < FLAT, short, long))

    def advance(self, state: Array, action: Array) -> Outcome:
        bar, position = tf.unstack(tf.cast(state, tf.int32), axis=1)
        cell = (bar * 3 + position) * 3 + action
        next_bar = tf.broadcast_to(state[:, 0] + 1, cell.shape)
        next_state = tf.stack([next_bar, tf.gather(self.reached, cell)], axis=1)
        return Outcome(next_state, tf.gather(self.rewards, cell), 0.0)

    def is_over(self, outcome: Outcome, uniform: Array) -> Array:
        bar = outcome.state[:, 0]
        outside = (bar >= self.bounds[1]) | (bar < self.bounds[0])
        return outside | (uniform[:, 1] < 1 / EPISODE_BARS)

    def tally(self, outcome: Outcome, over: Array) -> Array:
        """Rewards, counted by the step."""
        return tf.stack([outcome.reward, tf.ones_like(outcome.reward)], axis=1)


class CartPoleWorld(NamedTuple):
    """A state is Gymnasium's four numbers and the steps so far."""

    reward: Array

    @property
    def actions(self) -> int:
        return cartpole.ACTIONS

    @property
    def inputs(self) -> int:
        return len(cartpole.INPUT_SCALE)

    def starts(self, uniform: Array) -> Array:
        return tf.concat([cartpole.start_states(uniform), 0 * uniform[:, :1]], axis=1)

    def observe(self, state: Array) -> Array:
        return state[:, :4] * cartpole.INPUT_SCALE

    def known_values(self, state: Array) -> Array:
        return 0.0

    def advance(self, state: Array, action: Array) -> Outcome:
        pole, failed = cartpole.dynamics(TF, state, tf.cast(action, tf.float32)[:, None])
        next_state = tf.concat([pole, state[:, 4:] + 1], axis=1)
        return Outcome(next_state, self.reward, tf.cast(failed[:, 0], tf.float32))

    def is_over(self, outcome: Outcome, uniform: Array) -> Array:
        return (outcome.terminal > 0) | (outcome.state[:, 4] >= cartpole.MAX_STEPS)

    def tally(self, outcome: Outcome, over: Array) -> Array:
        """Returns, counted by the episode."""
        ended = tf.cast(over, tf.float32)
        return tf.stack([ended * outcome.state[:, 4] * self.reward, ended], axis=1)


World = TradingWorld | CartPoleWorld
START_DRAWS = 4
"""Uniform numbers that `starts` and `is_over` take."""
