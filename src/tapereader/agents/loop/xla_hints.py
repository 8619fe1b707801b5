"""Operations whose plain TensorFlow forms XLA compiles badly for a CPU."""

from collections.abc import Callable

import tensorflow as tf

from tapereader.agents.backend import Array


def _barrier(values: Array) -> Array:
    """XLA's OptimizationBarrier: the same values, with nothing fused across it.

    `tf.raw_ops` has no function for this op, so it is added to the graph by its registered name.
    """
    if tf.executing_eagerly():
        return values
    tensor, attribute = tf.convert_to_tensor(values), tf.compat.v1.AttrValue
    types = attribute(list=attribute.ListValue(type=[tensor.dtype.as_datatype_enum]))
    graph = tf.compat.v1.get_default_graph()
    return graph.create_op("XlaOptimizationBarrier", [tensor], attrs={"T": types}).outputs[0]


@tf.custom_gradient
def once(values: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Compute the values, and their gradient, in one place. XLA would redo it in every use."""
    return _barrier(values), _barrier


@tf.custom_gradient
def affine(kernel: Array, x: Array, bias: Array) -> tuple[Array, Callable[..., tuple[Array, ...]]]:
    """`kernel @ x + bias`, for x of shape (seeds, inputs, rows)."""

    def gradients(dy: Array) -> tuple[Array, ...]:
        seeds, outputs, rows = dy.shape
        # XLA copies the right-hand matrix of a product, so the smaller one goes on the right.
        if outputs < x.shape[1]:
            d_kernel = tf.linalg.matrix_transpose(_barrier(tf.matmul(x, dy, transpose_b=True)))
        else:
            d_kernel = tf.matmul(dy, x, transpose_b=True)
        d_bias = dy @ tf.ones((seeds, rows, 1))  # four times as fast as a sum along the last axis
        return d_kernel, tf.matmul(kernel, dy, transpose_a=True), d_bias

    return kernel @ x + bias, gradients
