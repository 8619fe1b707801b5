"""Score a trained agent on Gymnasium's own CartPole-v1."""

import math
from typing import cast

import gymnasium
import numpy as np

from tapereader.agents.backend import NP
from tapereader.agents.building import algorithm_for, running_plugins
from tapereader.agents.model import Model
from tapereader.agents.policies.positions import Positions
from tapereader.cartpole.dynamics import INPUT_SCALE, SPACES
from tapereader.errors import TapereaderError


def score(model: Model, episodes: int = 100) -> np.ndarray:
    """(seeds, episodes) returns of the greedy policy."""
    if model.folds:
        raise TapereaderError("The model was trained on prices, not on CartPole.")
    parameters = {name: values[0] for name, values in model.weights.items()}
    shape = (model.settings.seeds, episodes)
    environments = gymnasium.make_vec("CartPole-v1", math.prod(shape), "vector_entry_point")
    states, _ = environments.reset(seed=1)
    returns, playing = np.zeros(math.prod(shape)), np.ones(math.prod(shape), bool)
    with running_plugins(model.settings):
        policy = cast(Positions, algorithm_for(model.settings, SPACES).policy)
        while playing.any():
            q = policy.values(NP, parameters, states.reshape(*shape, -1).mT * INPUT_SCALE)
            states, rewards, failed, timed_out, _ = environments.step(q.argmax(axis=1).ravel())
            returns += rewards * playing
            playing &= ~(failed | timed_out)
    return returns.reshape(shape)
