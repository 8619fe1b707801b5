"""The compiled loop, and a batch of seeds that it trains."""

import math
import threading
from functools import lru_cache, partial
from typing import Any

import numpy as np

from tapereader.agents.algorithms.base import Algorithm, State
from tapereader.agents.backend import Array, Parameters
from tapereader.agents.loop.draws import Drawn, gaussian
from tapereader.agents.runtime import devices, tf
from tapereader.agents.tasks.base import World
from tapereader.params.limits import Bounds

CHUNK_DRAWS, SHORTEST_CHUNK = 500_000, 12
"""About this many random numbers are drawn at once for each seed, but enough for at least this many
steps, because each call of the loop has a fixed cost."""
_TRACING = threading.Lock()


@lru_cache(maxsize=4)
def compiled_loop(algorithm: Algorithm) -> Any:
    return tf.function(partial(_run_steps, algorithm), jit_compile=True, autograph=False)


def _run_steps(
    algorithm: Algorithm,
    state: State,
    tally: Array,
    world: World,
    uniform: Drawn,
    first: Array,
    count: Array,
) -> tuple[State, Array]:
    draws = algorithm.draws(world)

    def body(i: Array, state: State, tally: Array) -> tuple[Array, State, Array]:
        drawn = {name: tf.gather(values, i, axis=1) for name, values in uniform.items()}
        drawn |= {name: gaussian(drawn[name]) for name in drawn if draws[name].gaussian}
        state, rewards = algorithm.step(state, world, drawn, first + i)
        return i + 1, state, tally + rewards

    return tf.while_loop(lambda i, *_: i < count, body, (0, state, tally))[1:]


class SeedGroup:
    """Seeds that train as one batch. Each has a generator of its own, and nothing is pooled."""

    def __init__(
        self, algorithm: Algorithm, world: World, seeds: range, fold: int, usual_steps: int
    ) -> None:
        """`usual_steps` is how many each call of `advance` will ask for."""
        self.algorithm, self.world, self.steps_done = algorithm, world, 0
        self.device = devices()[seeds.start // len(seeds) % len(devices())]
        self._rngs = [np.random.default_rng([seed, fold]) for seed in seeds]
        starts = [algorithm.start(rng, world) for rng in self._rngs]
        self.state = tf.nest.map_structure(lambda *each: tf.constant(np.stack(each)), *starts)
        self._tally = self._no_rewards = tf.zeros((len(seeds), 2))
        self._draws = algorithm.draws(world)
        draws_per_step = sum(math.prod(draw.shape) for draw in self._draws.values())
        longest = max(CHUNK_DRAWS / max(draws_per_step, 1), SHORTEST_CHUNK)
        self._chunk = math.ceil(usual_steps / math.ceil(usual_steps / longest))

    def advance(self, steps: int) -> None:
        stop = self.steps_done + steps
        while self.steps_done < stop:
            count = min(self._chunk, stop - self.steps_done)
            arguments = self._arguments(count)
            with _TRACING:  # or groups that start together would each trace the loop
                run = compiled_loop(self.algorithm).get_concrete_function(*arguments)
            with tf.device(self.device):
                self.state, self._tally = run(*arguments)
            self.steps_done += count

    def rehearse(self) -> State:
        """The state after one call of the loop, which is not compiled."""
        return _run_steps(self.algorithm, *self._arguments(self._chunk))[0]

    @property
    def parameters(self) -> Parameters:
        return {name: values.numpy() for name, values in self.state.policy.parameters.items()}

    def take_tally(self) -> Array:
        """Each seed's (sum, count) of rewards since the last call."""
        tally, self._tally = self._tally, self._no_rewards
        return tally.numpy()

    def _arguments(self, count: int) -> tuple[Any, ...]:
        uniform = {name: self._draw(draw.shape) for name, draw in self._draws.items()}
        counters = tf.constant(self.steps_done), tf.constant(count)
        return self.state, self._tally, self.world, uniform, *counters

    def _draw(self, shape: tuple[int, ...]) -> Array:
        values = np.empty((len(self._rngs), self._chunk, *shape), np.float32)
        for rng, own in zip(self._rngs, values, strict=True):
            rng.random(dtype=np.float32, out=own)
        return tf.constant(values)


def as_tensors(arrays: Any) -> Any:
    """Nested arrays on the device, in 32 bits. Bounds decide what is compiled, so they stay."""
    if arrays is None or isinstance(arrays, Bounds):
        return arrays
    if isinstance(arrays, dict):
        return {name: as_tensors(own) for name, own in arrays.items()}
    if isinstance(arrays, tuple | list):
        return getattr(arrays, "_make", type(arrays))(map(as_tensors, arrays))
    dtype = {"f": np.float32, "i": np.int32, "b": np.bool_}[np.asarray(arrays).dtype.kind]
    return tf.constant(np.asarray(arrays, dtype))
