"""Random numbers. Each seed's come from its own NumPy generator, so reruns give the same bytes."""

import math
from typing import NamedTuple

from tapereader.agents.backend import Array
from tapereader.agents.runtime import tf


class Draw(NamedTuple):
    """Numbers that one seed uses in one step: uniform in [0, 1), or standard normal."""

    shape: tuple[int, ...]
    gaussian: bool = False


type Drawn = dict[str, Array]
"""One step's numbers, under the names of their `Draw`s, with the seeds on axis 0."""


def gaussian(uniform: Array) -> Array:
    """The normal quantile, which is faster in the loop than NumPy's normal draws are outside it.

    The numbers are first moved up by half a float32 step, so that 0 does not give minus infinity.
    """
    return math.sqrt(2) * tf.math.erfinv(2 * uniform - (1 - 2**-24))
