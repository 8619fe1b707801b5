"""Experience replay: a ring of rows for each seed, written and read inside the compiled loop."""

import math

import numpy as np

from tapereader.agents.backend import Array
from tapereader.agents.runtime import tf


def empty(size: int, steps: int, lanes: int, width: int) -> np.ndarray:
    """One seed's buffer, of shape (slots, lanes, width). Each step fills one slot."""
    return np.zeros((min(steps, math.ceil(size / lanes)), lanes, width), np.float32)


def store(buffer: Array, step: Array, rows: Array) -> Array:
    """Write (seeds, width, lanes) over the oldest slot."""
    seeds, slots = buffer.shape[:2]
    places = tf.stack([tf.range(seeds), tf.fill([seeds], step % slots)], axis=1)
    return tf.tensor_scatter_nd_update(buffer, places, tf.linalg.matrix_transpose(rows))


def sample(buffer: Array, step: Array, uniform: Array) -> Array:
    """(seeds, width, batch): one stored row for each of (seeds, batch) numbers in [0, 1)."""
    seeds, slots, lanes, width = buffer.shape
    picks = below(tf.minimum(step + 1, slots) * lanes, uniform)
    own_rows = picks + tf.range(seeds)[:, None] * (slots * lanes)
    return tf.linalg.matrix_transpose(tf.gather(tf.reshape(buffer, (-1, width)), own_rows))


def below(limit: Array | int, uniform: Array) -> Array:
    """Whole numbers in [0, limit) from numbers in [0, 1)."""
    return tf.minimum(tf.cast(uniform * tf.cast(limit, tf.float32), tf.int32), limit - 1)
