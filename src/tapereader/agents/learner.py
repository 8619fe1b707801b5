"""What an algorithm provides, and the compiled loop that runs it."""

import math
import threading
from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

import numpy as np

from tapereader.agents.backend import Weights
from tapereader.agents.optimiser import Pace
from tapereader.agents.runtime import DEVICES, tf
from tapereader.market.ops import Array
from tapereader.params.agents import AgentParams

S = TypeVar("S", bound=AgentParams)
State = dict[str, Any]
"""Nested arrays with the seeds first. `policy` is the `Trainee` that is saved, and `tally` sums
the rewards met and counts them."""
Draws = dict[str, Array]
"""One step's random numbers. A name that starts with `normal` is Gaussian, any other uniform."""

EPISODE_BARS = 256
"""The mean length of a trading episode, after which it starts afresh in cash at a random bar."""
WARM_UP = 0.03
"""The share of training over which the learning rate rises, while the replay is nearly empty."""
SPARSE_BARS, MOST_SPARSE = 6000, 1.75
"""Like any prior, shrinkage counts for less the more bars there are. `sparsity` is its strength at
this many, and it is at most that multiple of it."""
PRUNING = 0.3
"""The last share of training starts again from the settled network and shrinks it hardest, so that
validation can choose between the two."""
CHUNK_DRAWS, SHORTEST_CHUNK = 500_000, 12
"""Random numbers held at once for each seed, unless they last fewer steps than this: each call of
the loop pays for fresh memory."""
_TRACING = threading.Lock()


class Learner(ABC, Generic[S]):
    """An algorithm. `data` is its task's arrays, shared by all seeds."""

    def __init__(self, settings: S) -> None:
        self.settings = settings
        self.run_steps = tf.function(self._run_steps, jit_compile=True, autograph=False)

    @abstractmethod
    def start(self, rng: np.random.Generator, data: Any) -> State:
        """One seed's state before training, in NumPy and with no axis of seeds."""

    @abstractmethod
    def draw_shapes(self, data: Any) -> dict[str, tuple[int, ...]]:
        """The random numbers that one seed uses in one step."""

    @abstractmethod
    def step(self, state: State, data: Any, draws: Draws, step: Array) -> State:
        """Act, store, sample and update, once for every seed."""

    def progress(self, step: Array) -> Array:
        return tf.cast(step, tf.float32) / self.settings.steps

    def pace(self, step: Array, data: Any) -> Pace:
        settings, progress = self.settings, self.progress(step)
        rate, sparsity, left = settings.learning_rate, None, 1 - progress
        if settings.sparsity and hasattr(data, "bounds"):
            bars = tf.cast(data.bounds[1] - data.bounds[0], tf.float32)
            pruning = left <= PRUNING
            usual = tf.minimum(SPARSE_BARS / bars, MOST_SPARSE)
            sparsity = settings.sparsity * tf.where(pruning, MOST_SPARSE, usual)
            left = tf.where(pruning, left, (left - PRUNING) / (1 - PRUNING))
        if settings.schedule == "linear":
            rate *= tf.minimum((progress + 1 / settings.steps) / WARM_UP, left)
        return Pace(rate, settings.weight_decay, sparsity)

    def _run_steps(self, state: State, data: Any, draws: Draws, first: Array, n: Array) -> State:
        def body(i: Array, state: State) -> tuple[Array, State]:
            drawn = {name: tf.gather(values, i, axis=1) for name, values in draws.items()}
            drawn |= {name: gaussian(drawn[name]) for name in drawn if name.startswith("normal")}
            return i + 1, state | self.step(state, data, drawn, first + i)

        return tf.while_loop(lambda i, _: i < n, body, (0, state))[1]


class SeedGroup:
    """Seeds that train as one batch. Each has a generator of its own, and nothing is pooled."""

    def __init__(self, learner: Learner, data: Any, seeds: range, fold: int, stint: int) -> None:
        """`stint` is the usual number of steps asked of `advance`."""
        self.learner, self.data, self.steps_done = learner, data, 0
        self.device = DEVICES[seeds.start // len(seeds) % len(DEVICES)]
        self._rngs = [np.random.default_rng([seed, fold]) for seed in seeds]
        starts = [learner.start(rng, data) | {"tally": np.zeros(2, "f")} for rng in self._rngs]
        self.state = tf.nest.map_structure(lambda *each: tf.constant(np.stack(each)), *starts)
        self._shapes = learner.draw_shapes(data)
        draws_per_step = sum(map(math.prod, self._shapes.values()))
        longest = max(CHUNK_DRAWS / draws_per_step, SHORTEST_CHUNK)
        self._chunk = math.ceil(stint / math.ceil(stint / longest))

    def advance(self, steps: int) -> None:
        stop = self.steps_done + steps
        while self.steps_done < stop:
            count = min(self._chunk, stop - self.steps_done)
            draws = {name: self._draw(shape) for name, shape in self._shapes.items()}
            counters = tf.constant(self.steps_done), tf.constant(count)
            arguments = self.state, self.data, draws, *counters
            with _TRACING:  # or groups that start together would each trace the loop
                run = self.learner.run_steps.get_concrete_function(*arguments)
            with tf.device(self.device):
                self.state = run(*arguments)
            self.steps_done += count

    @property
    def weights(self) -> Weights:
        return {name: values.numpy() for name, values in self.state["policy"].weights.items()}

    def take_tally(self) -> np.ndarray:
        """Each seed's (sum, count) of rewards since the last call."""
        tally = self.state["tally"].numpy()
        self.state["tally"] = tf.constant(np.zeros_like(tally))
        return tally

    def _draw(self, shape: tuple[int, ...]) -> Array:
        values = np.empty((len(self._rngs), self._chunk, *shape), np.float32)
        for rng, own in zip(self._rngs, values, strict=True):
            rng.random(dtype=np.float32, out=own)
        return tf.constant(values)


def gaussian(uniform: Array) -> Array:
    """Faster than NumPy's normal draws. Half of float32's step keeps 0 from minus infinity."""
    return math.sqrt(2) * tf.math.erfinv(2 * uniform - (1 - 2**-24))


def as_tensors(data: Any) -> Any:
    """A task's arrays on the device, in 32 bits."""

    def convert(values: Any) -> Any:
        if values is None:
            return None
        dtype = {"f": np.float32, "i": np.int32, "b": np.bool_}[np.asarray(values).dtype.kind]
        return tf.constant(np.asarray(values, dtype))

    return tf.nest.map_structure(convert, data)
