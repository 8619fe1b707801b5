"""The operations that networks need, so that one definition trains in TensorFlow and decides in
NumPy.

Agents' arrays have the seeds on axis 0, and the assets, actions or features on axis 1, along which
`total`, `largest` and `join` work. The many rows of a batch come last, to fill vector instructions.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from tapereader.market import ops
from tapereader.market.ops import Array

Weights = dict[str, Array]
"""A network's parameters. Each has the seeds on its first axis."""


@dataclass(frozen=True, slots=True)
class Backend(ops.Ops):
    affine: Callable[[Array, Array, Array], Array]
    """`kernel @ x + bias`."""
    relu: Callable[[Array], Array]
    exp: Callable[[Array], Array]
    tanh: Callable[[Array], Array]
    sin: Callable[[Array], Array]
    cos: Callable[[Array], Array]
    rsqrt: Callable[[Array], Array]
    largest: Callable[[Array], Array]
    reshape: Callable[[Array, Sequence[int]], Array]
    once: Callable[[Array], Array]
    """The same values, computed once however often they are used."""
    join: Callable[[Sequence[Array]], Array]
    unstack: Callable[[Array], Sequence[Array]]

    def softmax(self, logits: Array) -> Array:
        odds = self.exp(logits - self.largest(logits))
        return odds / self.total(odds)


NUMPY = Backend(
    **asdict(replace(ops.NUMPY, total=partial(np.add.reduce, axis=1, keepdims=True))),
    affine=lambda kernel, x, bias: kernel @ x + bias,
    relu=lambda values: np.maximum(values, 0),
    exp=np.exp,
    tanh=np.tanh,
    sin=np.sin,
    cos=np.cos,
    rsqrt=lambda values: 1 / np.sqrt(values),
    largest=partial(np.maximum.reduce, axis=1, keepdims=True),
    reshape=np.reshape,
    once=lambda values: values,
    join=partial(np.concatenate, axis=1),
    unstack=partial(np.unstack, axis=1),
)
