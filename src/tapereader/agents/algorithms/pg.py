"""REINFORCE: paper 1, section 3.2.1.

It is on-policy, so its replay is the queue of market states from which trajectories start.
"""

import numpy as np

from tapereader.agents.algorithms.noise import (
    NoiseParams,
    no_noise,
    noise_draw,
    perturb,
    reset_noise,
)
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
    discounted_sums,
    less_sample_mean,
    log_likelihood,
    mirrored,
)
from tapereader.agents.backend import Array, Parameters
from tapereader.agents.loop.draws import Draw, Drawn
from tapereader.agents.loop.schedule import Rates
from tapereader.agents.runtime import TF, tf
from tapereader.agents.tasks.portfolio import PortfolioWorld


class PGParams(NoiseParams, SamplingParams):
    place = "a pg agent"


def reinforce_loss(log_pi: Array, rewards: Array, discount: float) -> Array:
    """Equation 10, with each action credited only with the rewards that follow it."""
    return -log_pi * tf.stop_gradient(less_sample_mean(discounted_sums(rewards, discount)))


class PG(OnPolicy):
    """Its state's `carry` is the level of the Ornstein-Uhlenbeck noise."""

    Settings = PGParams
    settings: PGParams

    def start(self, rng: np.random.Generator, world: PortfolioWorld) -> OnPolicyState:
        return super().start(rng, world)._replace(carry=no_noise(self.settings, world))

    def draws(self, world: PortfolioWorld) -> dict[str, Draw]:
        return super().draws(world) | {
            "actions": action_draw(self.settings, world.assets),
            "noise": noise_draw(self.settings, world, self.settings.horizon),
        }

    def learn(
        self, state: OnPolicyState, batch: Batch, drawn: Drawn, rates: Rates
    ) -> tuple[OnPolicyState, Trajectories]:
        settings = self.settings
        windows, noise, level = perturb(settings, batch.windows, state.carry, drawn["noise"])
        sampled = settings.spread * mirrored(drawn["actions"])

        def loss(parameters: Parameters) -> tuple[Array, Trajectories]:
            [scores] = self.policy.outputs(TF, parameters, windows)
            played = self.play(parameters, batch, scores, noise + sampled)
            action = tf.stop_gradient(played.logits + sampled)
            log_pi = log_likelihood(action, played.logits, settings.spread)
            rewards = self.by_bar(played.rewards)
            losses = reinforce_loss(self.by_bar(log_pi), rewards, settings.discount)
            return as_rows(losses) - self.entropy_bonus(played.logits), played

        policy, played = self.optimiser.gradient_step(state.policy, loss, rates)
        return state._replace(policy=policy, carry=reset_noise(level, batch.restarts)), played
