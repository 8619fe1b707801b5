"""Advantage actor-critic (Mnih et al., 2016), which paper 2 leaves to future work."""

from typing import NamedTuple, TypeVar

from tapereader.agents.backend import Weights
from tapereader.agents.exploration import entropy_bonus
from tapereader.agents.learner import Draws, State
from tapereader.agents.optimiser import Pace, descend, huber
from tapereader.agents.policy_gradient import (
    against_siblings,
    generalised_advantages,
    log_likelihood,
    mirrored,
)
from tapereader.agents.portfolio_task import PortfolioWorld
from tapereader.agents.runtime import TF, tf
from tapereader.agents.trajectories import Stretch, Trajectories, TrajectoryLearner
from tapereader.market.ops import Array
from tapereader.params.agents import A2CParams

S = TypeVar("S", bound=A2CParams)


class Experience(NamedTuple):
    """Trajectories with what the critic made of them. No gradient flows through it."""

    played: Trajectories
    actions: Array
    advantages: Array
    returns: Array


def state_values(outputs: Array, held: Array) -> Array:
    """The critic: what the assets' prospects are worth, plus what already holding them adds."""
    prospects, head_start = outputs[..., 1], outputs[..., 2]
    return tf.reduce_mean(prospects, axis=-1) + tf.reduce_sum(held * head_start, axis=-1)


class A2C(TrajectoryLearner[S]):
    def draw_shapes(self, data: PortfolioWorld) -> dict[str, tuple[int, ...]]:
        settings = self.settings
        shape = (settings.horizon, settings.lanes, settings.samples // 2, data.assets + 1)
        return super().draw_shapes(data) | {"normal": shape}

    def learn(
        self, state: State, data: PortfolioWorld, stretch: Stretch, draws: Draws, pace: Pace
    ) -> tuple[State, Trajectories]:
        def loss(weights: Weights) -> tuple[Array, Trajectories]:
            outputs = self.allocator.network(TF, weights, stretch.windows)
            seen = self.explore(weights, data, stretch, outputs, draws)
            logits = self.logits(weights, data, outputs[..., 0], seen.played.held, stretch.bars)
            gain = log_likelihood(seen.actions, logits, self.settings.spread) * seen.advantages
            gain += entropy_bonus(self.settings, logits)
            return self.critic_loss(outputs, seen) - gain, seen.played

        policy, played = descend(state["policy"], loss, pace)
        return {"policy": policy}, played

    def explore(
        self, weights: Weights, data: PortfolioWorld, stretch: Stretch, outputs: Array, draws: Draws
    ) -> Experience:
        settings = self.settings
        sampled = settings.spread * mirrored(draws["normal"])
        played = self.play(weights, data, stretch, outputs[..., 0], sampled)
        values = state_values(outputs, played.held)
        advantages = generalised_advantages(
            played.rewards, values, settings.discount, settings.gae_lambda
        )
        seen = Experience(
            played, played.logits + sampled, against_siblings(advantages), values + advantages
        )
        return tf.nest.map_structure(tf.stop_gradient, seen)

    def critic_loss(self, outputs: Array, seen: Experience) -> Array:
        errors = seen.returns - state_values(outputs, seen.played.held)
        return self.settings.value_weight * huber(errors)


LEARNER = A2C
