"""The settings and the arithmetic that `pg`, `a2c` and `ppo` share. Samples are on axis 2.

Functions that sum along a trajectory take arrays that end in (bars, lanes).
"""

import numpy as np
from pydantic import Field

from tapereader.agents.algorithms.on_policy import OnPolicyParams
from tapereader.agents.algorithms.portfolio import DISCOUNTS
from tapereader.agents.backend import Array
from tapereader.agents.loop.draws import Draw
from tapereader.agents.runtime import TF, tf
from tapereader.params.agents import SearchSpace


class SamplingParams(OnPolicyParams):
    samples: int = Field(8, ge=2, le=256, multiple_of=2)
    """Trajectories drawn over the same bars. Each is judged against the others."""
    spread: float = Field(1.0, gt=0)
    """Standard deviation of the Gaussian policy's logits."""
    discount: float = Field(0.5, ge=0, le=1)
    """Gamma. An action reaches later rewards only through costs, so a low one loses little."""

    @property
    def trajectories_per_lane(self) -> int:
        return self.samples

    def search_space(self) -> SearchSpace:
        return super().search_space() | {"discount": DISCOUNTS}


def action_draw(settings: SamplingParams, assets: int) -> Draw:
    """Noise on the logits for half of the samples. `mirrored` makes the other half."""
    rows = settings.horizon * settings.lanes
    return Draw((assets + 1, settings.samples // 2, rows), gaussian=True)


def mirrored(normal: Array) -> Array:
    """Twice the samples: each with its opposite, which cancels much of the gradient's noise."""
    return tf.concat([normal, -normal], axis=2)


def log_likelihood(action: Array, mean: Array, spread: float) -> Array:
    """Of a Gaussian policy over logits, up to a constant."""
    return -0.5 * TF.total(tf.square((action - mean) / spread))


def discounted_sums(values: Array, factor: float) -> Array:
    """`values[t] + factor * values[t+1] + ...` to the end of the trajectory."""
    bars = np.arange(values.shape[-2])
    powers = np.float32(np.triu(factor ** np.abs(bars[:, None] - bars)))
    return tf.einsum("ts,...sl->...tl", powers, values)


def less_sample_mean(values: Array) -> Array:
    """Subtract REINFORCE's baseline: the mean of the samples that met the same bars."""
    return values - tf.reduce_mean(values, axis=2, keepdims=True)


def generalised_advantages(r_t: Array, v_tm1: Array, discount: float, lambda_: float) -> Array:
    """Schulman et al. (2016). The last bar bootstraps from its own value, for want of the next."""
    v_t = tf.concat([v_tm1[..., 1:, :], v_tm1[..., -1:, :]], axis=-2)
    return discounted_sums(r_t + discount * v_t - v_tm1, discount * lambda_)
