"""Proximal policy optimisation (Schulman et al., 2017): paper 1's appendix."""

import numpy as np

from tapereader.agents.a2c import A2C
from tapereader.agents.backend import Weights
from tapereader.agents.exploration import entropy_bonus
from tapereader.agents.learner import Draws, State
from tapereader.agents.optimiser import Pace, Trainee, descend
from tapereader.agents.policy_gradient import log_likelihood
from tapereader.agents.portfolio_task import PortfolioWorld
from tapereader.agents.runtime import TF, tf
from tapereader.agents.trajectories import Stretch, Trajectories
from tapereader.market.ops import Array
from tapereader.params.agents import PPOParams

MAX_LOG_RATIO = 10.0


def clipped_gain(ratio: Array, advantages: Array, clip: float) -> Array:
    """Equation 14, with the advantage that the paper drops from its clipped term."""
    return tf.minimum(ratio * advantages, tf.clip_by_value(ratio, 1 - clip, 1 + clip) * advantages)


def adapt_penalty(penalty: Array, divergence: Array, target: float) -> Array:
    """Halve or double the KL penalty when the divergence is 1.5 times off its target."""
    factor = tf.where(divergence > 1.5 * target, 2.0, tf.where(divergence < target / 1.5, 0.5, 1.0))
    return tf.clip_by_value(penalty * factor, 1e-4, 1e4)


class PPO(A2C[PPOParams]):
    def start(self, rng: np.random.Generator, data: PortfolioWorld) -> State:
        return super().start(rng, data) | {"penalty": np.ones((1, 1, 1), np.float32)}

    def learn(
        self, state: State, data: PortfolioWorld, stretch: Stretch, draws: Draws, pace: Pace
    ) -> tuple[State, Trajectories]:
        settings, network, old = self.settings, self.allocator.network, state["policy"].weights
        seen = self.explore(old, data, stretch, network(TF, old, stretch.windows), draws)
        held, old_logits = seen.played.held, seen.played.logits
        old_log_pi = log_likelihood(seen.actions, old_logits, settings.spread)

        def loss(weights: Weights) -> tuple[Array, Array]:
            outputs = network(TF, weights, stretch.windows)
            logits = self.logits(weights, data, outputs[0], held, stretch.bars)
            log_ratio = log_likelihood(seen.actions, logits, settings.spread) - old_log_pi
            ratio = tf.exp(tf.minimum(log_ratio, MAX_LOG_RATIO))
            divergence = -log_likelihood(old_logits, logits, settings.spread)  # KL of Gaussians
            if settings.objective == "clipped":
                gain = clipped_gain(ratio, seen.advantages, settings.clip)
            else:
                gain = ratio * seen.advantages - state["penalty"] * divergence
            gain += entropy_bonus(settings, logits)
            mean_divergence = tf.reduce_mean(divergence, axis=(1, 2, 3), keepdims=True)
            return self.critic_loss(outputs, seen) - gain, mean_divergence

        def epoch(done: Array, policy: Trainee, _: Array) -> tuple[Array, Trainee, Array]:
            return done + 1, *descend(policy, loss, pace)

        _, policy, divergence = tf.while_loop(
            lambda done, *_: done < settings.epochs, epoch, (0, state["policy"], state["penalty"])
        )
        penalty = adapt_penalty(state["penalty"], divergence, settings.target_kl)
        return {"policy": policy, "penalty": penalty}, seen.played


LEARNER = PPO
