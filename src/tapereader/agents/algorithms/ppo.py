"""Proximal policy optimisation (Schulman et al., 2017): paper 1's appendix."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from tapereader.agents.algorithms.a2c import A2C, A2CParams
from tapereader.agents.algorithms.on_policy import Batch, OnPolicyState, Trajectories
from tapereader.agents.algorithms.policy_gradient import log_likelihood
from tapereader.agents.backend import Array, Parameters
from tapereader.agents.loop.draws import Drawn
from tapereader.agents.loop.optimiser import TrainState
from tapereader.agents.loop.schedule import Rates
from tapereader.agents.runtime import TF, tf
from tapereader.agents.tasks.portfolio import PortfolioWorld
from tapereader.params.agents import SearchSpace

MAX_LOG_RATIO = 10.0


class PPOParams(A2CParams):
    place = "a ppo agent"

    steps: int = Field(320, ge=1, le=100_000_000)
    epochs: int = Field(4, ge=1, le=100)
    """Updates on each step's trajectories."""
    objective: Literal["clipped", "adaptive_kl"] = "clipped"
    """Which of PPO's two objectives keeps the policy near the one that acted."""
    clip: float = Field(0.2, gt=0, lt=1)
    """Epsilon of the clipped objective."""
    target_kl: float = Field(0.02, gt=0)
    """The divergence at which the adaptive penalty aims."""

    def idle(self) -> Iterator[tuple[str, str]]:
        yield from super().idle()
        for key, objective in {"clip": "clipped", "target_kl": "adaptive_kl"}.items():
            if self.objective != objective:
                yield key, f"does nothing without `objective: {objective}`"

    def search_space(self) -> SearchSpace:
        return super().search_space() | {"clip": (0.1, 0.2, 0.3)}


def clipped_gain(ratio: Array, advantages: Array, clip: float) -> Array:
    """Equation 14, with the advantage that the paper drops from its clipped term."""
    return tf.minimum(ratio * advantages, tf.clip_by_value(ratio, 1 - clip, 1 + clip) * advantages)


def adapt_penalty(penalty: Array, divergence: Array, target: float) -> Array:
    """Halve or double the KL penalty when the divergence is 1.5 times off its target."""
    factor = tf.where(divergence > 1.5 * target, 2.0, tf.where(divergence < target / 1.5, 0.5, 1.0))
    return tf.clip_by_value(penalty * factor, 1e-4, 1e4)


class PPO(A2C):
    """Its state's `carry` is the weight of the KL penalty."""

    Settings = PPOParams
    settings: PPOParams

    def start(self, rng: np.random.Generator, world: PortfolioWorld) -> OnPolicyState:
        return super().start(rng, world)._replace(carry=np.ones((1, 1, 1), np.float32))

    def learn(
        self, state: OnPolicyState, batch: Batch, drawn: Drawn, rates: Rates
    ) -> tuple[OnPolicyState, Trajectories]:
        settings, old, penalty = self.settings, state.policy.parameters, state.carry
        seen = self.collect(old, batch, self.policy.outputs(TF, old, batch.windows), drawn)
        held, old_logits = seen.played.held, seen.played.logits
        old_log_pi = log_likelihood(seen.actions, old_logits, settings.spread)

        def loss(parameters: Parameters) -> tuple[Array, Array]:
            outputs = self.policy.outputs(TF, parameters, batch.windows)
            logits = self.policy.logits(TF, parameters, outputs[0], held, batch.bars.known)
            log_ratio = log_likelihood(seen.actions, logits, settings.spread) - old_log_pi
            ratio = tf.exp(tf.minimum(log_ratio, MAX_LOG_RATIO))
            divergence = -log_likelihood(old_logits, logits, settings.spread)  # KL of Gaussians
            if settings.objective == "clipped":
                gain = clipped_gain(ratio, seen.advantages, settings.clip)
            else:
                gain = ratio * seen.advantages - penalty * divergence
            gain += self.entropy_bonus(logits)
            mean_divergence = tf.reduce_mean(divergence, axis=(1, 2, 3), keepdims=True)
            return self.critic_loss(outputs, seen) - gain, mean_divergence

        def epoch(done: Array, policy: TrainState, _: Array) -> tuple[Array, TrainState, Array]:
            return done + 1, *self.optimiser.gradient_step(policy, loss, rates)

        _, policy, divergence = tf.while_loop(
            lambda done, *_: done < settings.epochs, epoch, (0, state.policy, penalty)
        )
        penalty = adapt_penalty(penalty, divergence, settings.target_kl)
        return state._replace(policy=policy, carry=penalty), seen.played
