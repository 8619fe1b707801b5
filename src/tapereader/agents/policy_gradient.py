"""The arithmetic that `pg`, `a2c` and `ppo` share. Bars are on axis 1 and samples on axis 3."""

import numpy as np

from tapereader.agents.runtime import tf
from tapereader.market.ops import Array


def mirrored(normal: Array) -> Array:
    """Twice the samples: each with its opposite, which cancels much of the gradient's noise."""
    return tf.concat([normal, -normal], axis=3)


def log_likelihood(action: Array, mean: Array, spread: float) -> Array:
    """Of a Gaussian policy over logits, up to a constant."""
    return -0.5 * tf.reduce_sum(tf.square((action - mean) / spread), axis=-1)


def discounted_sums(values: Array, factor: float) -> Array:
    """`values[t] + factor * values[t+1] + ...` to the end of the trajectory."""
    bars = np.arange(values.shape[1])
    powers = np.float32(np.triu(factor ** np.abs(bars[:, None] - bars)))
    return tf.einsum("ts,as...->at...", powers, values)


def against_siblings(values: Array) -> Array:
    """Subtract the mean of the samples that met the same bars, and with it the market's luck."""
    return values - tf.reduce_mean(values, axis=3, keepdims=True)


def generalised_advantages(r_t: Array, v_tm1: Array, discount: float, lambda_: float) -> Array:
    """Schulman et al. (2016). The last bar bootstraps from its own value, for want of the next."""
    v_t = tf.concat([v_tm1[:, 1:], v_tm1[:, -1:]], axis=1)
    return discounted_sums(r_t + discount * v_t - v_tm1, discount * lambda_)
