"""The operations that networks need, so that one definition trains in TensorFlow and decides in
NumPy. Code that runs on both takes a `Backend` called `xp`: `NP` from here, or `runtime.TF`.

Agents' arrays have the seeds on axis 0, and the assets, actions or features on axis 1, along which
`total`, `largest`, `join` and `unstack` work. The rows of a batch come last, which is fastest.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial, reduce

import numpy as np

from tapereader.market import ops

type Array = np.ndarray
"""In training it is a tensor, with the same shape, indexing and operators. TensorFlow ships no
types, so NumPy's stands for both."""
type Parameters = dict[str, Array]
"""What an agent has learnt, by name. Each array has the seeds on its first axis."""


@dataclass(frozen=True, slots=True)
class Backend(ops.BatchOps):
    affine: Callable[[Array, Array, Array], Array]
    """`affine(kernel, x, bias)` is `kernel @ x + bias`, for x of shape (seeds, inputs, rows)."""
    relu: Callable[[Array], Array]
    exp: Callable[[Array], Array]
    tanh: Callable[[Array], Array]
    sin: Callable[[Array], Array]
    cos: Callable[[Array], Array]
    rsqrt: Callable[[Array], Array]
    transpose: Callable[[Array, Sequence[int]], Array]
    join: Callable[[Sequence[Array]], Array]
    unstack: Callable[[Array], Sequence[Array]]
    recur: Callable[[Callable[[Array, Array], Array], Array, Array], Array]
    """`recur(step, state, sequence)` is the last of `state = step(state, sequence[:, :, t])`, for
    a sequence of shape (seeds, features, steps, rows). It compiles as a loop."""
    once: Callable[[Array], Array]
    """The same values, computed once however often they are used."""
    for_each_seed: Callable[[Array, Array], Array]
    """Inputs that all seeds share, repeated to match a parameter. In training none are shared."""

    def sigmoid(self, values: Array) -> Array:
        return (1 + self.tanh(values / 2)) / 2

    def softmax(self, logits: Array) -> Array:
        odds = self.exp(logits - self.largest(logits))
        return odds / self.total(odds)


def _for_each_seed(values: Array, parameter: Array) -> Array:
    values = values.astype(np.result_type(values, parameter), copy=False)
    return np.broadcast_to(values, (len(parameter), *values.shape[1:]))


NP = Backend(
    **asdict(ops.BATCH),
    affine=lambda kernel, x, bias: kernel @ x + bias,
    relu=lambda values: np.maximum(values, 0),
    exp=np.exp,
    tanh=np.tanh,
    sin=np.sin,
    cos=np.cos,
    rsqrt=lambda values: 1 / np.sqrt(values),
    transpose=np.transpose,
    join=partial(np.concatenate, axis=1),
    unstack=partial(np.unstack, axis=1),
    recur=lambda step, state, sequence: reduce(step, np.unstack(sequence, axis=2), state),
    once=lambda values: values,
    for_each_seed=_for_each_seed,
)
