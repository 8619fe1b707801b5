"""The few array operations that differ between NumPy, TensorFlow and plain floats.

Code written against `Ops` runs on all three: floats serve the single-asset environment, whose
steps would otherwise be all NumPy overhead.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

Array = Any


@dataclass(frozen=True, slots=True)
class Ops:
    total: Callable[[Array], Array]
    """Sum over the assets, keeping their axis. It is the last, except in `BatchOps`."""
    where: Callable[[Array, Array, Array], Array]
    maximum: Callable[[Array, Array], Array]
    log: Callable[[Array], Array]
    cost_passes: int
    """Newton passes that solve for the remainder factor to this precision."""
    may_be_true: Callable[[Array], bool] = field(default=lambda condition: True, kw_only=True)
    """False only if no entry is true, so that work can be skipped. A compiled graph cannot tell."""

    def minimum(self, one: Array, other: Array) -> Array:
        return -self.maximum(-one, -other)


@dataclass(frozen=True, slots=True)
class BatchOps(Ops):
    """For many portfolios at once: bars or seeds on axis 0, and the assets on axis 1."""

    largest: Callable[[Array], Array]
    """The maximum over axis 1, keeping it. No gradient flows through it."""
    reshape: Callable[[Array, Sequence[int]], Array]


NUMPY = Ops(
    total=lambda values: np.add.reduce(values, axis=-1, keepdims=True),
    where=np.where,
    maximum=np.maximum,
    log=np.log,
    cost_passes=4,
    may_be_true=lambda condition: condition.any(),
)

BATCH = BatchOps(
    **asdict(replace(NUMPY, total=partial(np.add.reduce, axis=1, keepdims=True))),
    largest=partial(np.maximum.reduce, axis=1, keepdims=True),
    reshape=np.reshape,
)

FLOATS = Ops(
    total=float,
    where=lambda condition, yes, no: yes if condition else no,
    maximum=lambda one, other: one if one > other else other,  # Quicker than `max`.
    log=math.log,
    cost_passes=1,
    may_be_true=bool,
)
