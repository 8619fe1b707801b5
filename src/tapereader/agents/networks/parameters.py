"""How a network declares what it learns. Training goes by this, never by a name or a rank."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tapereader.agents.backend import Array, Parameters
from tapereader.errors import TapereaderError

type Initialiser = Callable[[np.random.Generator, tuple[int, ...]], Array]


@dataclass(frozen=True)
class Parameter:
    """One seed's array. Its shape and axes leave out the axis of seeds."""

    shape: tuple[int, ...]
    initial: Initialiser = lambda rng, shape: np.zeros(shape)
    decay: bool = False
    """Whether `weight_decay` applies."""
    lasso_axes: tuple[int, ...] | None = None
    """The axes that tell inputs apart. `sparsity` shrinks each input's values as one group."""
    asset_axis: int | None = None
    """An axis with one entry for each asset. An asset that lists after training gets zeros."""


type Declared = dict[str, Parameter]


def lecun_normal(gain: float = 1.0) -> Initialiser:
    """For a kernel with its outputs on axis 0: a variance of `gain` squared over the fan-in."""
    return lambda rng, shape: (
        rng.standard_normal(shape[::-1]).T * gain / np.sqrt(math.prod(shape[1:]))
    )


def initialise(declared: Declared, rng: np.random.Generator) -> Parameters:
    """One seed's starting values."""
    return {name: np.asarray(one.initial(rng, one.shape), "f") for name, one in declared.items()}


def size(declared: Declared) -> int:
    return sum(math.prod(one.shape) for one in declared.values())


def together(first: Declared, second: Declared) -> Declared:
    if taken := sorted(first.keys() & second.keys()):
        raise TapereaderError(f"The policy has a parameter '{taken[0]}'. Rename the network's.")
    return first | second


def for_symbols(
    declared: Declared, parameters: Parameters, trained: tuple[str, ...], symbols: tuple[str, ...]
) -> Parameters:
    """The parameters that were learnt for the `trained` symbols, widened to all `symbols`."""
    widened = dict(parameters)
    for name, one in declared.items():
        if one.asset_axis is not None:
            axis = 1 + one.asset_axis % len(one.shape)
            learnt = np.moveaxis(parameters[name], axis, -1)
            values = np.zeros((*learnt.shape[:-1], len(symbols)), learnt.dtype)
            values[..., np.isin(symbols, trained)] = learnt
            widened[name] = np.moveaxis(values, -1, axis)
    return widened
