"""Dueling DQN: paper 2, section II.C. It learns from the double target."""

from tapereader.agents.algorithms.double_dqn import DoubleDQN
from tapereader.agents.backend import Array, Backend, Parameters
from tapereader.agents.policies.positions import Positions


class DuelingHead(Positions):
    extra_outputs = 1

    def values(self, xp: Backend, parameters: Parameters, x: Array) -> Array:
        """Q(s, a) = V(s) + A(s, a) - the mean of A(s, .)."""
        outputs = super().values(xp, parameters, x)
        value, advantages = outputs[:, :1], outputs[:, 1:]
        return value + advantages - xp.total(advantages) / advantages.shape[1]


class DuelingDQN(DoubleDQN):
    Policy = DuelingHead
