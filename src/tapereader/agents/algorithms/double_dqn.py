"""Double DQN: paper 1, section 2.2.2."""

from tapereader.agents.algorithms.q_learning import QLearning
from tapereader.agents.backend import Array
from tapereader.agents.runtime import tf


class DoubleDQN(QLearning):
    def next_value(self, target_q_t: Array, online_q_t: Array) -> Array:
        """Equation 8: the online network picks the next action, and the target one values it."""
        picked = tf.one_hot(tf.argmax(online_q_t, axis=1), online_q_t.shape[1], axis=1)
        return tf.reduce_sum(picked * target_q_t, axis=1)
