"""Adam as a pure function, so that every group of seeds shares one compiled loop."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from tapereader.agents.backend import Weights
from tapereader.agents.networks import INPUT_LAYER, OWN_TERMS
from tapereader.agents.runtime import tf
from tapereader.market.ops import Array

T = TypeVar("T")
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8


class Pace(NamedTuple):
    """How far one update goes, and how much it shrinks the weights for each unit of that."""

    rate: Array
    weight_decay: float = 0.0
    sparsity: Array = None


class Trainee(NamedTuple):
    """A network's weights with Adam's moments."""

    weights: Weights
    mean: Weights
    square: Weights
    count: Array

    @classmethod
    def of(cls, weights: Weights) -> "Trainee":
        zeros = {name: np.zeros_like(values) for name, values in weights.items()}
        return cls(weights, zeros, zeros, np.zeros((1, 1), np.float32))


def descend(
    trainee: Trainee, loss: Callable[[Weights], tuple[Array, T]], pace: Pace
) -> tuple[Trainee, T]:
    """One step down the losses, whose first axis is the seeds and whose others are averaged.

    `loss` returns them with anything else that its caller wants back.
    """
    with tf.GradientTape() as tape:
        tape.watch(trainee.weights)
        losses, extra = loss(trainee.weights)
        total = tf.reduce_sum(losses) * (losses.shape[0] / losses.shape.num_elements())
    return adam(trainee, tape.gradient(total, trainee.weights), pace), extra


def adam(trainee: Trainee, gradients: Weights, pace: Pace) -> Trainee:
    count = trainee.count + 1
    unbiased_rate = pace.rate * tf.sqrt(1 - BETA_2**count) / (1 - BETA_1**count)
    weights, mean, square = {}, {}, {}
    for name, old in trainee.weights.items():
        gradient = tf.zeros_like(old) if gradients[name] is None else gradients[name]
        mean[name] = BETA_1 * trainee.mean[name] + (1 - BETA_1) * gradient
        square[name] = BETA_2 * trainee.square[name] + (1 - BETA_2) * gradient * gradient
        if name.endswith(".kernel"):
            old = old * (1 - pace.rate * pace.weight_decay)
        weights[name] = old - unbiased_rate * mean[name] * tf.math.rsqrt(square[name] + EPSILON**2)
    if pace.sparsity is not None:
        amount, inputs = pace.rate * pace.sparsity, f"{INPUT_LAYER}.kernel"
        weights[inputs] = shrink_inputs(weights[inputs], amount)
        for name in OWN_TERMS:  # the plain lasso: each weight is a group of its own
            if name in weights:
                weights[name] = shrink_inputs(weights[name][:, None], amount)[:, 0]
    return Trainee(weights, mean, square, count)


def shrink_inputs(kernel: Array, amount: Array) -> Array:
    """The group lasso's proximal step: each input's weights lose `amount` of their RMS."""
    size = tf.sqrt(tf.reduce_mean(kernel * kernel, axis=1, keepdims=True))
    return kernel * tf.nn.relu(1 - amount / (size + EPSILON))


def huber(errors: Array) -> Array:
    """Squared within one unit and linear beyond, so that one crash does not set the values."""
    inner = tf.minimum(tf.abs(errors), 1.0)
    return inner * (tf.abs(errors) - inner / 2)


def follow(target: Weights, online: Weights, rate: Array) -> Weights:
    """Move a target network `rate` of the way to the online one."""
    return {name: old + rate * (online[name] - old) for name, old in target.items()}
