"""How agents stray from their policy while training."""

import numpy as np

from tapereader.agents.runtime import TF, tf
from tapereader.market.ops import Array
from tapereader.params.agents import NoiseParams, PortfolioParams, QParams

BARRED_BELOW = -1e6
EPSILON_DECAY = 0.1
"""The share of training over which epsilon falls from 1."""


def choose_action(settings: QParams, q: Array, uniform: Array, progress: Array) -> Array:
    """Paper 2's three policies. `uniform` has one number for each action, and one more."""
    if settings.exploration == "boltzmann":
        gumbel = -tf.math.log(-tf.math.log(uniform[:, 1:] + 1e-20))
        q = q / settings.temperature + gumbel  # its argmax is a draw from softmax(q / temperature)
    elif settings.exploration == "epsilon_greedy":
        epsilon = settings.epsilon + (1 - settings.epsilon) * tf.nn.relu(
            1 - progress / EPSILON_DECAY
        )
        q = tf.where((uniform[:, :1] < epsilon) & (q > BARRED_BELOW), uniform[:, 1:], q)
    return tf.argmax(q, axis=1, output_type=tf.int32)


def ornstein_uhlenbeck(settings: NoiseParams, level: Array, normal: Array) -> Array:
    """The process after each of several bars, which are on axis 2 of `normal`."""
    kept = 1 - settings.noise_theta * settings.noise_dt
    bars = np.arange(normal.shape[2])
    decay = np.float32(np.tril(kept ** np.abs(bars[:, None] - bars)))
    shocks = settings.noise_sigma * settings.noise_dt**0.5 * normal
    shocks = tf.concat([shocks[:, :, :1] + kept * level, shocks[:, :, 1:]], axis=2)
    return tf.einsum("ts,absl->abtl", decay, shocks)


def noise_shape(settings: NoiseParams, bars: int, assets: int, inputs: int) -> tuple[int, ...]:
    """Of one seed's noise: a value for each input, or for each logit."""
    values = inputs * assets if settings.noise_on == "observations" else assets + 1
    return values, bars, settings.lanes


def perturb(
    settings: NoiseParams, windows: Array, level: Array, normal: Array
) -> tuple[Array, Array, Array]:
    """The windows to act on, the noise to add to logits, and the process's new level."""
    noise = ornstein_uhlenbeck(settings, level, normal)
    level = noise[:, :, -1:]
    if settings.noise_on == "observations":
        return windows + tf.reshape(noise, windows.shape), 0.0, level
    return windows, tf.reshape(noise, (*noise.shape[:2], 1, -1)), level


def silence(level: Array, over: Array) -> Array:
    """The process starts again from zero in each of (seeds, lanes) whose episode is over."""
    return tf.where(over[:, None, None], 0.0, level)


def entropy_bonus(settings: PortfolioParams, logits: Array) -> Array:
    """For spreading wealth. It makes the best logits the expected rewards over `entropy`."""
    logits -= TF.largest(logits)
    odds = tf.exp(logits)
    total = TF.total(odds)
    return settings.entropy * (tf.math.log(total) - TF.total(odds * logits) / total)
