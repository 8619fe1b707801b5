"""REINFORCE: paper 1, section 3.2.1.

It is on-policy, so its replay is the queue of market states from which trajectories start.
"""

import numpy as np

from tapereader.agents.backend import Weights
from tapereader.agents.exploration import entropy_bonus, noise_shape, perturb, silence
from tapereader.agents.learner import EPISODE_BARS, Draws, State
from tapereader.agents.optimiser import Pace, descend
from tapereader.agents.policy_gradient import (
    against_siblings,
    discounted_sums,
    log_likelihood,
    mirrored,
)
from tapereader.agents.portfolio_task import PortfolioWorld
from tapereader.agents.runtime import TF, tf
from tapereader.agents.trajectories import Stretch, Trajectories, TrajectoryLearner, as_rows
from tapereader.market.ops import Array
from tapereader.params.agents import PGParams


def reinforce_loss(log_pi: Array, rewards: Array, discount: float) -> Array:
    """Equation 10, with each action credited only with the rewards that follow it."""
    return -log_pi * tf.stop_gradient(against_siblings(discounted_sums(rewards, discount)))


class PG(TrajectoryLearner[PGParams]):
    def start(self, rng: np.random.Generator, data: PortfolioWorld) -> State:
        level = np.zeros(noise_shape(self.settings, 1, data.assets, data.inputs), np.float32)
        return super().start(rng, data) | {"ou": level}

    def draw_shapes(self, data: PortfolioWorld) -> dict[str, tuple[int, ...]]:
        settings = self.settings
        return super().draw_shapes(data) | {
            "normal": (data.assets + 1, settings.samples // 2, settings.horizon * settings.lanes),
            "normal_ou": noise_shape(settings, settings.horizon, data.assets, data.inputs),
        }

    def learn(
        self, state: State, data: PortfolioWorld, stretch: Stretch, draws: Draws, pace: Pace
    ) -> tuple[State, Trajectories]:
        settings = self.settings
        windows, ou, level = perturb(settings, stretch.windows, state["ou"], draws["normal_ou"])
        sampled = settings.spread * mirrored(draws["normal"])

        def loss(weights: Weights) -> tuple[Array, Trajectories]:
            [scores] = self.allocator.network(TF, weights, windows)
            played = self.play(weights, data, stretch, scores, ou + sampled)
            action = tf.stop_gradient(played.logits + sampled)
            log_pi = log_likelihood(action, played.logits, settings.spread)
            rewards = self.by_bar(played.rewards)
            regret = reinforce_loss(self.by_bar(log_pi), rewards, settings.discount)
            return as_rows(regret) - entropy_bonus(settings, played.logits), played

        policy, played = descend(state["policy"], loss, pace)
        level = silence(level, draws["restart"][:, 0] < settings.horizon / EPISODE_BARS)
        return {"policy": policy, "ou": level}, played


LEARNER = PG
