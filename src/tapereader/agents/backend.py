"""The operations that networks need, so that one definition trains in TensorFlow and decides in
NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from tapereader.market import ops
from tapereader.market.ops import Array

Weights = dict[str, Array]
"""A network's parameters. Each has the seeds on its first axis."""


@dataclass(frozen=True, slots=True)
class Backend(ops.Ops):
    relu: Callable[[Array], Array]
    exp: Callable[[Array], Array]
    tanh: Callable[[Array], Array]
    sin: Callable[[Array], Array]
    cos: Callable[[Array], Array]
    rsqrt: Callable[[Array], Array]
    softmax: Callable[[Array], Array]
    reshape: Callable[[Array, Sequence[int]], Array]
    join: Callable[[Sequence[Array]], Array]
    """Concatenate along the last axis."""


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


NUMPY = Backend(
    **asdict(ops.NUMPY),
    relu=lambda values: np.maximum(values, 0),
    exp=np.exp,
    tanh=np.tanh,
    sin=np.sin,
    cos=np.cos,
    rsqrt=lambda values: 1 / np.sqrt(values),
    softmax=_softmax,
    reshape=np.reshape,
    join=lambda parts: np.concatenate(parts, axis=-1),
)
