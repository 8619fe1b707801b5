"""Double DQN: paper 1, section 2.2.2."""

from tapereader.agents.q_learning import QLearner
from tapereader.agents.runtime import tf
from tapereader.market.ops import Array


class DoubleDQN(QLearner):
    @staticmethod
    def next_value(target_q_t: Array, online_q_t: Array) -> Array:
        """Equation 8: the online network picks the next action, and the target one values it."""
        picked = tf.one_hot(tf.argmax(online_q_t, axis=1), online_q_t.shape[1], axis=1)
        return tf.reduce_sum(picked * target_q_t, axis=1)


LEARNER = DoubleDQN
