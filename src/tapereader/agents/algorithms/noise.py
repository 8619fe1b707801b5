"""Paper 1's Ornstein-Uhlenbeck exploration, which `pg` and `ddpg` share."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from tapereader.agents.algorithms.portfolio import PortfolioParams
from tapereader.agents.backend import Array
from tapereader.agents.loop.draws import Draw
from tapereader.agents.runtime import tf
from tapereader.agents.tasks.portfolio import PortfolioWorld


class NoiseParams(PortfolioParams):
    noise_on: Literal["actions", "observations"] = "actions"
    """Where Ornstein-Uhlenbeck noise goes: paper 1's pseudocode, or its text."""
    noise_theta: float = Field(0.15, ge=0)
    """Its pull toward zero."""
    noise_sigma: float = Field(0.3, ge=0)
    """Its volatility."""
    noise_dt: float = Field(0.01, gt=0, le=1)
    """Its time step for one bar."""

    @model_validator(mode="after")
    def _noise_is_stable(self) -> Self:
        if self.noise_theta * self.noise_dt > 1:
            raise ValueError("`noise_theta` times `noise_dt` must be at most 1.")
        return self

    def idle(self) -> Iterator[tuple[str, str]]:
        yield from super().idle()
        if not self.noise_sigma:
            for key in ("noise_theta", "noise_dt"):
                yield key, "does nothing with `noise_sigma: 0`"


def ornstein_uhlenbeck(settings: NoiseParams, level: Array, normal: Array) -> Array:
    """The process after each of several bars, which are on axis 2 of `normal`."""
    kept = 1 - settings.noise_theta * settings.noise_dt
    bars = np.arange(normal.shape[2])
    decay = np.float32(np.tril(kept ** np.abs(bars[:, None] - bars)))
    shocks = settings.noise_sigma * settings.noise_dt**0.5 * normal
    shocks = tf.concat([shocks[:, :, :1] + kept * level, shocks[:, :, 1:]], axis=2)
    return tf.einsum("ts,absl->abtl", decay, shocks)


def noise_draw(settings: NoiseParams, world: PortfolioWorld, bars: int) -> Draw:
    """The shocks of so many bars: one for each input, or for each logit."""
    _, assets, inputs = world.windows.shape
    values = inputs * assets if settings.noise_on == "observations" else assets + 1
    return Draw((values, bars, settings.lanes), gaussian=True)


def no_noise(settings: NoiseParams, world: PortfolioWorld) -> Array:
    """One seed's level of the process before training."""
    return np.zeros(noise_draw(settings, world, bars=1).shape, np.float32)


def perturb(
    settings: NoiseParams, windows: Array, level: Array, normal: Array
) -> tuple[Array, Array | float, Array]:
    """The windows to act on, the noise to add to logits, and the process's new level."""
    noise = ornstein_uhlenbeck(settings, level, normal)
    level = noise[:, :, -1:]
    if settings.noise_on == "observations":
        return windows + tf.reshape(noise, windows.shape), 0.0, level
    return windows, tf.reshape(noise, (*noise.shape[:2], 1, -1)), level


def reset_noise(level: Array, over: Array) -> Array:
    """The process starts again from zero in each of (seeds, lanes) whose episode is over."""
    return tf.where(over[:, None, None], 0.0, level)
