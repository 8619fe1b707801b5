"""Deep Q-network: paper 1, section 2.2.1."""

from tapereader.agents.q_learning import QLearner
from tapereader.agents.runtime import tf
from tapereader.market.ops import Array


class DQN(QLearner):
    @staticmethod
    def next_value(target_q_t: Array, online_q_t: Array) -> Array:
        """Equation 6: the target network both picks the next action and values it."""
        return tf.reduce_max(target_q_t, axis=1)


LEARNER = DQN
