"""Operations whose plain TensorFlow forms XLA compiles badly for a CPU. `runtime` imports them."""

from collections.abc import Callable

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from tapereader.market.ops import Array


def _barrier(values: Array) -> Array:
    return xla.optimization_barrier(values)[0]


@tf.custom_gradient
def once(values: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Compute the values, and their gradient, in one place. XLA would redo it in every use."""
    return _barrier(values), _barrier


@tf.custom_gradient
def affine(kernel: Array, x: Array, bias: Array) -> tuple[Array, Callable[..., tuple[Array, ...]]]:
    """`kernel @ x + bias`, for x of shape (seeds, inputs, rows)."""

    def gradients(dy: Array) -> tuple[Array, ...]:
        seeds, outputs, rows = dy.shape
        if outputs < x.shape[1]:  # A product copies its right side first, so make that the smaller.
            d_kernel = tf.linalg.matrix_transpose(_barrier(tf.matmul(x, dy, transpose_b=True)))
        else:
            d_kernel = tf.matmul(dy, x, transpose_b=True)
        d_bias = dy @ tf.ones((seeds, rows, 1))  # four times as fast as a sum along the last axis
        return d_kernel, tf.matmul(kernel, dy, transpose_a=True), d_bias

    return kernel @ x + bias, gradients
