"""The arithmetic that `pg`, `a2c` and `ppo` share. Samples are on axis 2.

What looks along a trajectory takes arrays that end in (bars, lanes).
"""

import numpy as np

from tapereader.agents.runtime import TF, tf
from tapereader.market.ops import Array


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


def against_siblings(values: Array) -> Array:
    """Subtract the mean of the samples that met the same bars, and with it the market's luck."""
    return values - tf.reduce_mean(values, axis=2, keepdims=True)


def generalised_advantages(r_t: Array, v_tm1: Array, discount: float, lambda_: float) -> Array:
    """Schulman et al. (2016). The last bar bootstraps from its own value, for want of the next."""
    v_t = tf.concat([v_tm1[..., 1:, :], v_tm1[..., -1:, :]], axis=-2)
    return discounted_sums(r_t + discount * v_t - v_tm1, discount * lambda_)
