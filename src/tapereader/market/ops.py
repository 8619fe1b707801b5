"""The few array operations that differ between NumPy, TensorFlow and plain floats.

Code written against `Ops` runs on all three: floats serve the single-asset environment, whose
steps would otherwise be all NumPy overhead.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Array = Any


@dataclass(frozen=True, slots=True)
class Ops:
    total: Callable[[Array], Array]
    """Sum over the assets, keeping their axis. It is the last, except in agents' arrays."""
    where: Callable[[Array, Array, Array], Array]
    maximum: Callable[[Array, Array], Array]
    log: Callable[[Array], Array]
    cost_passes: int
    """Newton passes that solve for the remainder factor to this precision."""
    may_be_true: Callable[[Array], bool] = field(default=lambda condition: True, kw_only=True)
    """False only if no entry is true, so that work can be skipped. A compiled graph cannot tell."""


NUMPY = Ops(
    total=lambda values: np.add.reduce(values, axis=-1, keepdims=True),
    where=np.where,
    maximum=np.maximum,
    log=np.log,
    cost_passes=4,
    may_be_true=lambda condition: condition.any(),
)

FLOATS = Ops(
    total=float,
    where=lambda condition, yes, no: yes if condition else no,
    maximum=lambda one, other: one if one > other else other,  # Quicker than `max`.
    log=math.log,
    cost_passes=1,
    may_be_true=bool,
)
