"""Adam as a pure function, so that every group of seeds shares one compiled loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tapereader.agents.backend import Array, Parameters
from tapereader.agents.loop.schedule import Rates
from tapereader.agents.networks.parameters import Declared
from tapereader.agents.runtime import tf
from tapereader.errors import TapereaderError

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8


class TrainState(NamedTuple):
    """A network's parameters with Adam's moments."""

    parameters: Parameters
    mean: Parameters
    square: Parameters
    updates: Array

    @classmethod
    def of(cls, parameters: Parameters) -> Self:
        """Of one seed, before training."""
        zeros = {name: np.zeros_like(values) for name, values in parameters.items()}
        return cls(parameters, zeros, zeros, np.zeros((), np.float32))


@dataclass(frozen=True)
class Adam:
    """With decoupled weight decay and a proximal group lasso, where `declared` asks for them."""

    declared: Declared

    def gradient_step[T](
        self, state: TrainState, loss: Callable[[Parameters], tuple[Array, T]], rates: Rates
    ) -> tuple[TrainState, T]:
        """`loss` gives losses with the seeds on axis 0, and anything else that its caller wants.

        Each seed minimises the mean of its own.
        """
        with tf.GradientTape() as tape:
            tape.watch(state.parameters)
            losses, extra = loss(state.parameters)
            if losses.shape[:1] != state.updates.shape:
                raise TapereaderError(
                    f"A loss must keep the seeds on axis 0, and this has shape {losses.shape}."
                )
            total = tf.reduce_sum(losses) * (losses.shape[0] / math.prod(losses.shape))
        gradients = tape.gradient(total, state.parameters)
        if all(gradient is None for gradient in gradients.values()):
            raise TapereaderError("The loss has no gradient, so nothing would be learnt.")
        return self.apply(state, gradients, rates), extra

    def apply(self, state: TrainState, gradients: Parameters, rates: Rates) -> TrainState:
        updates, rate = state.updates + 1, rates.learning_rate
        unbiased_rate = rate * tf.sqrt(1 - BETA_2**updates) / (1 - BETA_1**updates)
        new = TrainState({}, {}, {}, updates)
        for name, values in state.parameters.items():
            declared = self.declared[name]
            gradient = tf.zeros_like(values) if gradients[name] is None else gradients[name]
            mean = BETA_1 * state.mean[name] + (1 - BETA_1) * gradient
            square = BETA_2 * state.square[name] + (1 - BETA_2) * gradient * gradient
            if declared.decay:
                values = values * (1 - rate * rates.weight_decay)
            by_seed = tf.reshape(unbiased_rate, [-1] + [1] * len(declared.shape))
            values = values - by_seed * mean * tf.math.rsqrt(square + EPSILON**2)
            if declared.lasso_axes is not None and rates.sparsity is not None:
                values = group_lasso(values, declared.lasso_axes, rate * rates.sparsity)
            new.parameters[name], new.mean[name], new.square[name] = values, mean, square
        return new


def group_lasso(values: Array, lasso_axes: tuple[int, ...], amount: Array | float) -> Array:
    """The proximal step: each group of values loses `amount` of its root mean square."""
    rank = len(values.shape) - 1
    within = sorted(set(range(1, 1 + rank)) - {1 + axis % rank for axis in lasso_axes})
    size = tf.sqrt(tf.reduce_mean(values * values, axis=within, keepdims=True))
    return values * tf.nn.relu(1 - amount / (size + EPSILON))


def huber(errors: Array) -> Array:
    """Squared within one unit and linear beyond, so that one crash does not set the values."""
    inner = tf.minimum(tf.abs(errors), 1.0)
    return inner * (tf.abs(errors) - inner / 2)


def polyak_update(target: Parameters, online: Parameters, rate: Array | float) -> Parameters:
    """Move a target network `rate` of the way to the online one."""
    return {name: old + rate * (online[name] - old) for name, old in target.items()}
