"""Deep Q-network: paper 1, section 2.2.1."""

from tapereader.agents.algorithms.q_learning import QLearning
from tapereader.agents.backend import Array
from tapereader.agents.runtime import tf


class DQN(QLearning):
    def next_value(self, target_q_t: Array, online_q_t: Array) -> Array:
        """Equation 6: the target network both picks the next action and values it."""
        return tf.reduce_max(target_q_t, axis=1)
