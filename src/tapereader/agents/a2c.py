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
from tapereader.agents.trajectories import Stretch, Trajectories, TrajectoryLearner, as_rows
from tapereader.market.ops import Array
from tapereader.params.agents import A2CParams

S = TypeVar("S", bound=A2CParams)


class Experience(NamedTuple):
    """Trajectories with what the critic made of them. No gradient flows through it."""

    played: Trajectories
    actions: Array
    advantages: Array
    returns: Array


def state_values(outputs: list[Array], held: Array) -> Array:
    """The critic: what the assets' prospects are worth, plus what already holding them adds."""
    _, prospects, head_start = outputs
    return TF.total(prospects) / prospects.shape[1] + TF.total(held * head_start)


class A2C(TrajectoryLearner[S]):
    def draw_shapes(self, data: PortfolioWorld) -> dict[str, tuple[int, ...]]:
        settings = self.settings
        shape = (data.assets + 1, settings.samples // 2, settings.horizon * settings.lanes)
        return super().draw_shapes(data) | {"normal": shape}

    def learn(
        self, state: State, data: PortfolioWorld, stretch: Stretch, draws: Draws, pace: Pace
    ) -> tuple[State, Trajectories]:
        def loss(weights: Weights) -> tuple[Array, Trajectories]:
            outputs = self.allocator.network(TF, weights, stretch.windows)
            seen = self.explore(weights, data, stretch, outputs, draws)
            logits = self.logits(weights, data, outputs[0], seen.played.held, stretch.bars)
            gain = log_likelihood(seen.actions, logits, self.settings.spread) * seen.advantages
            gain += entropy_bonus(self.settings, logits)
            return self.critic_loss(outputs, seen) - gain, seen.played

        policy, played = descend(state["policy"], loss, pace)
        return {"policy": policy}, played

    def explore(
        self,
        weights: Weights,
        data: PortfolioWorld,
        stretch: Stretch,
        outputs: list[Array],
        draws: Draws,
    ) -> Experience:
        settings = self.settings
        sampled = settings.spread * mirrored(draws["normal"])
        played = self.play(weights, data, stretch, outputs[0], sampled)
        values = state_values(outputs, played.held)
        r_t, v_tm1 = self.by_bar(played.rewards), self.by_bar(values)
        advantages = as_rows(
            generalised_advantages(r_t, v_tm1, settings.discount, settings.gae_lambda)
        )
        seen = Experience(
            played, played.logits + sampled, against_siblings(advantages), values + advantages
        )
        return tf.nest.map_structure(tf.stop_gradient, seen)

    def critic_loss(self, outputs: list[Array], seen: Experience) -> Array:
        errors = seen.returns - state_values(outputs, seen.played.held)
        return self.settings.value_weight * huber(errors)


LEARNER = A2C
