"""CartPole as the compiled loop sees it."""

from typing import NamedTuple

from tapereader.agents.backend import Array
from tapereader.agents.runtime import TF, tf
from tapereader.agents.tasks.base import Transition
from tapereader.cartpole.dynamics import INPUT_SCALE, MAX_STEPS, dynamics, start_states


class CartPoleWorld(NamedTuple):
    """A `DiscreteWorld` whose state is Gymnasium's four numbers and the steps so far."""

    reward: Array

    @property
    def bars(self) -> None:
        return None

    @property
    def reveals_all_actions(self) -> bool:
        return False

    def starts(self, uniform: Array) -> Array:
        return tf.concat([start_states(uniform), 0 * uniform[:, :1]], axis=1)

    def observe(self, state: Array) -> Array:
        return state[:, :4] * INPUT_SCALE

    def known_values(self, state: Array) -> float:
        return 0.0

    def advance(self, state: Array, action: Array) -> Transition:
        pole, failed = dynamics(TF, state, tf.cast(action, tf.float32)[:, None])
        next_state = tf.concat([pole, state[:, 4:] + 1], axis=1)
        return Transition(next_state, self.reward, tf.cast(failed[:, 0], tf.float32))

    def is_over(self, transition: Transition, uniform: Array) -> Array:
        return (transition.terminal > 0) | (transition.state[:, 4] >= MAX_STEPS)

    def tally(self, transition: Transition, over: Array) -> Array:
        """Returns, counted by the episode."""
        ended = tf.cast(over, tf.float32)
        return tf.stack([ended * transition.state[:, 4] * self.reward, ended], axis=1)
