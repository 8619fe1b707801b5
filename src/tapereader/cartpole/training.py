"""Train a Q agent on CartPole. Checkpoints are chosen on simulated episodes."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

import numpy as np

from tapereader.agents.backend import Array, Parameters
from tapereader.agents.building import algorithm_for, running_plugins
from tapereader.agents.checks import check_plugins
from tapereader.agents.loop.checkpoints import stack_folds, train_seeds
from tapereader.agents.model import Model
from tapereader.agents.policies.positions import Positions
from tapereader.agents.runtime import TF, tf
from tapereader.agents.suitability import refuse_oversized
from tapereader.agents.tasks.base import Measures
from tapereader.cartpole.dynamics import INPUT_SCALE, MAX_STEPS, SPACES, dynamics, start_states
from tapereader.cartpole.world import CartPoleWorld
from tapereader.errors import TapereaderError
from tapereader.params.agents import AgentParams
from tapereader.params.markets import FeatureParams

VALIDATION_EPISODES = 20


def train(
    settings: AgentParams, on_progress: Callable[[float], object] = lambda share: None
) -> Model:
    """`on_progress` gets each finished share of the work."""
    if settings.needs_prices:
        raise TapereaderError("CartPole needs a Q agent, such as dqn, with `preset: cartpole`.")
    with running_plugins(settings):
        algorithm = algorithm_for(settings, SPACES)
        refuse_oversized(algorithm)
        check_plugins(algorithm, in_tensorflow=True)
        task = CartPoleTask(cast(Positions, algorithm.policy))
        trained = train_seeds(algorithm, task, on_progress)
    return Model(algorithm.settings, (), FeatureParams(), (), *stack_folds([trained]))


class CartPoleTask:
    def __init__(self, policy: Positions) -> None:
        self.reward_unit = 1 / policy.settings.reward_scale
        self.world = CartPoleWorld(np.array(policy.settings.reward_scale))
        self._play = _compiled_episodes(policy)

    def validate(self, parameters: Parameters) -> Measures:
        """Mean return of the greedy policy, from starts that scoring does not use."""
        uniform = np.random.default_rng(0).random((SPACES.channels, VALIDATION_EPISODES), "f")
        states = np.tile(start_states(uniform), (len(next(iter(parameters.values()))), 1, 1))
        return {"validation": self._play(parameters, states).numpy().mean(axis=(1, 2), dtype=float)}


@lru_cache(maxsize=4)
def _compiled_episodes(policy: Positions) -> Any:
    """From parameters and first states to the greedy policy's returns."""

    def play(parameters: Parameters, first: Array) -> Array:
        def step(states: Array, playing: Array, returns: Array) -> tuple[Array, Array, Array]:
            q = policy.values(TF, parameters, states * INPUT_SCALE)
            states, failed = dynamics(TF, states, tf.cast(q[:, 1:] > q[:, :1], q.dtype))
            return states, playing & ~failed, returns + tf.cast(playing, tf.int32)

        start = first, tf.ones_like(first[:, :1], tf.bool), tf.zeros_like(first[:, :1], tf.int32)
        return tf.while_loop(
            lambda _, playing, __: tf.reduce_any(playing), step, start, maximum_iterations=MAX_STEPS
        )[2]

    return tf.function(play, jit_compile=True, autograph=False)
