"""Advantage actor-critic (Mnih et al., 2016), which paper 2 leaves to future work."""

from typing import NamedTuple

from pydantic import Field

from tapereader.agents.algorithms.on_policy import (
    Batch,
    OnPolicy,
    OnPolicyState,
    Trajectories,
    as_rows,
)
from tapereader.agents.algorithms.policy_gradient import (
    SamplingParams,
    action_draw,
    generalised_advantages,
    less_sample_mean,
    log_likelihood,
    mirrored,
)
from tapereader.agents.backend import Array, Parameters
from tapereader.agents.loop.draws import Draw, Drawn
from tapereader.agents.loop.optimiser import huber
from tapereader.agents.loop.schedule import Rates
from tapereader.agents.policies.allocation import Allocation
from tapereader.agents.runtime import TF, tf
from tapereader.agents.tasks.portfolio import PortfolioWorld


class A2CParams(SamplingParams):
    place = "an a2c or ppo agent"

    gae_lambda: float = Field(0.9, ge=0, le=1)
    """Lambda of generalised advantage estimation."""
    value_weight: float = Field(0.1, ge=0)
    """Weight of the critic's loss."""


class ActorCritic(Allocation):
    """The critic shares the policy's network, and has two outputs of its own."""

    extra_outputs = 2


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


class A2C(OnPolicy):
    Settings = A2CParams
    Policy = ActorCritic
    settings: A2CParams

    def draws(self, world: PortfolioWorld) -> dict[str, Draw]:
        return super().draws(world) | {"actions": action_draw(self.settings, world.assets)}

    def learn(
        self, state: OnPolicyState, batch: Batch, drawn: Drawn, rates: Rates
    ) -> tuple[OnPolicyState, Trajectories]:
        def loss(parameters: Parameters) -> tuple[Array, Trajectories]:
            outputs = self.policy.outputs(TF, parameters, batch.windows)
            seen = self.collect(parameters, batch, outputs, drawn)
            held, known = seen.played.held, batch.bars.known
            logits = self.policy.logits(TF, parameters, outputs[0], held, known)
            gain = log_likelihood(seen.actions, logits, self.settings.spread) * seen.advantages
            gain += self.entropy_bonus(logits)
            return self.critic_loss(outputs, seen) - gain, seen.played

        policy, played = self.optimiser.gradient_step(state.policy, loss, rates)
        return state._replace(policy=policy), played

    def collect(
        self, parameters: Parameters, batch: Batch, outputs: list[Array], drawn: Drawn
    ) -> Experience:
        settings = self.settings
        sampled = settings.spread * mirrored(drawn["actions"])
        played = self.play(parameters, batch, outputs[0], sampled)
        values = state_values(outputs, played.held)
        r_t, v_tm1 = self.by_bar(played.rewards), self.by_bar(values)
        advantages = as_rows(
            generalised_advantages(r_t, v_tm1, settings.discount, settings.gae_lambda)
        )
        seen = Experience(
            played, played.logits + sampled, less_sample_mean(advantages), values + advantages
        )
        return tf.nest.map_structure(tf.stop_gradient, seen)

    def critic_loss(self, outputs: list[Array], seen: Experience) -> Array:
        errors = seen.returns - state_values(outputs, seen.played.held)
        return self.settings.value_weight * huber(errors)
