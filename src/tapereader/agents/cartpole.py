"""CartPole-v1: dynamics that compile, and scoring on Gymnasium's own environment."""

import math

import numpy as np

from tapereader.agents.backend import NUMPY, Backend
from tapereader.agents.model import Model
from tapereader.agents.positions import q_network
from tapereader.market.ops import Array
from tapereader.params.agents import QParams

GRAVITY, CART_MASS, POLE_MASS, HALF_POLE, FORCE, SECONDS = 9.8, 1.0, 0.1, 0.5, 10.0, 0.02
TRACK_END, FALLEN_ANGLE, MAX_STEPS, START_RANGE = 2.4, math.radians(12), 500, 0.05
ACTIONS = 2
INPUT_SCALE = 1 / np.array([[1.2], [1.0], [0.1], [1.0]], np.float32)
"""Brings position, velocity, angle and angular velocity to about one."""


def dynamics(xp: Backend, state: Array, push_right: Array) -> tuple[Array, Array]:
    """The next (seeds, 4, ...) state, and whether it ends the episode."""
    x, speed, angle, spin = (state[:, i : i + 1] for i in range(4))
    sin, cos, mass = xp.sin(angle), xp.cos(angle), CART_MASS + POLE_MASS
    push = (FORCE * (2 * push_right - 1) + POLE_MASS * HALF_POLE * spin * spin * sin) / mass
    inertia = HALF_POLE * (4 / 3 - POLE_MASS * cos * cos / mass)
    spin_up = (GRAVITY * sin - cos * push) / inertia
    speed_up = push - POLE_MASS * HALF_POLE * spin_up * cos / mass
    x, angle = x + SECONDS * speed, angle + SECONDS * spin
    failed = (abs(x) > TRACK_END) | (abs(angle) > FALLEN_ANGLE)
    return xp.join([x, speed + SECONDS * speed_up, angle, spin + SECONDS * spin_up]), failed


def start_states(uniform: Array) -> Array:
    return START_RANGE * (2 * uniform - 1)


def score(model: Model, episodes: int = 100) -> np.ndarray:
    """(seeds, episodes) returns of the greedy policy in Gymnasium's CartPole-v1."""
    import gymnasium

    assert isinstance(model.settings, QParams)
    weights = {name: values[0] for name, values in model.weights.items()}
    network = q_network(model.settings, ACTIONS)
    shape = (model.settings.seeds, episodes)
    environments = gymnasium.make_vec("CartPole-v1", math.prod(shape), "vector_entry_point")
    states, _ = environments.reset(seed=1)
    returns, playing = np.zeros(math.prod(shape)), np.ones(math.prod(shape), bool)
    while playing.any():
        actions = network(NUMPY, weights, states.reshape(*shape, 4).mT * INPUT_SCALE).argmax(axis=1)
        states, rewards, failed, timed_out, _ = environments.step(actions.ravel())
        returns += rewards * playing
        playing &= ~(failed | timed_out)
    return returns.reshape(shape)
