"""CartPole-v1's equations of motion, in a form that compiles."""

import math

import numpy as np

from tapereader.agents.backend import Array, Backend
from tapereader.agents.networks.base import Spaces

GRAVITY, CART_MASS, POLE_MASS, HALF_POLE, FORCE, SECONDS = 9.8, 1.0, 0.1, 0.5, 10.0, 0.02
TRACK_END, FALLEN_ANGLE, MAX_STEPS, START_RANGE = 2.4, math.radians(12), 500, 0.05
SPACES = Spaces(bars=1, channels=4, actions=2)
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
