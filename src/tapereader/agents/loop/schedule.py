"""How the learning rate and the lasso's strength change over training."""

from typing import NamedTuple

from tapereader.agents.backend import Array
from tapereader.agents.runtime import tf
from tapereader.params.agents import AgentParams

WARM_UP = 0.03
"""The share of training over which the learning rate rises, while the replay is nearly empty."""
SPARSE_BARS, MOST_SPARSE = 6000, 1.75
"""Like any prior, shrinkage counts for less the more bars there are. `sparsity` is its strength at
this many, and it is at most that multiple of it."""
PRUNING = 0.3
"""In this last share of training the learning rate restarts and the lasso is at its strongest, so
that validation can choose between a full network and a pruned one."""


class Rates(NamedTuple):
    """Of one update. Both kinds of shrinkage are multiplied by the learning rate."""

    learning_rate: Array | float
    weight_decay: float = 0.0
    sparsity: Array | None = None


def progress(settings: AgentParams, step: Array) -> Array:
    """The share of training that is done."""
    return tf.cast(step, tf.float32) / settings.steps


def schedule(settings: AgentParams, step: Array, bars: Array | None) -> Rates:
    """`bars` is how many there are to learn from."""
    done = progress(settings, step)
    rate, sparsity, left = settings.learning_rate, None, 1 - done
    if settings.sparsity and bars is not None:
        pruning = left <= PRUNING
        usual = tf.minimum(SPARSE_BARS / tf.cast(bars, tf.float32), MOST_SPARSE)
        sparsity = settings.sparsity * tf.where(pruning, MOST_SPARSE, usual)
        left = tf.where(pruning, left, (left - PRUNING) / (1 - PRUNING))
    if settings.schedule == "linear":
        rate *= tf.minimum((done + 1 / settings.steps) / WARM_UP, left)
    return Rates(rate, settings.weight_decay, sparsity)
