"""Train every seed on one task, and keep each one's best checkpoint on validation data."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from tapereader.agents.algorithms.base import Algorithm
from tapereader.agents.backend import Array, Parameters
from tapereader.agents.checks import check_learning
from tapereader.agents.loop.seed_group import SeedGroup, as_tensors
from tapereader.agents.runtime import devices, tf
from tapereader.agents.tasks.base import Measures, Task, World
from tapereader.errors import TapereaderError
from tapereader.params.agents import AgentParams

SEEDS_PER_THREAD = 5
"""Fixed, so that the number of cores changes no result."""
MANY_ASSETS = 32
"""From here one seed outgrows a core's cache, and a batch of them only takes more memory."""


class Trained(NamedTuple):
    parameters: Parameters
    history: Measures
    """As `Model.history`."""


def train_seeds(
    algorithm: Algorithm,
    task: Task,
    on_progress: Callable[[float], object],
    fold: int = 0,
    assets: int = 1,
) -> Trained:
    """`on_progress` gets each finished share of this work."""
    settings = algorithm.settings
    groups = seed_groups(settings, assets)
    report = partial(on_progress, 1 / (len(groups) * len(_iteration_steps(settings))))
    world = as_tensors(task.world)
    if fold == 0:
        check_learning(algorithm, world)
    work = partial(_train_group, algorithm, task, world, fold, report)
    with threadpool_limits(1), ThreadPoolExecutor(len(devices())) as pool:
        results = list(pool.map(work, groups))
    return tf.nest.map_structure(lambda *each: np.concatenate(each)[: settings.seeds], *results)


def stack_folds(folds: list[Trained]) -> Trained:
    return tf.nest.map_structure(lambda *each: np.stack(each), *folds)


def seed_groups(settings: AgentParams, assets: int = 1) -> list[range]:
    """Groups of one size, so that all share one compiled loop. Any surplus seeds are dropped."""
    size = 1 if assets >= MANY_ASSETS else min(SEEDS_PER_THREAD, math.ceil(settings.seeds / 2))
    if "GPU" in devices()[0]:
        size = settings.seeds
    firsts = range(settings.first_seed, settings.first_seed + settings.seeds, size)
    return [range(first, first + size) for first in firsts]


def refuse_divergence(settings: AgentParams, step: int, arrays: list[Array]) -> None:
    if not all((np.abs(values) < 1e6).all() for values in arrays):
        raise TapereaderError(
            f"{settings.algorithm} diverged by step {step}: its weights or values blew up. "
            f"Lower `learning_rate`, which is {settings.learning_rate:g}."
        )


def _train_group(
    algorithm: Algorithm,
    task: Task,
    world: World,
    fold: int,
    report: Callable[[], object],
    seeds: range,
) -> Trained:
    settings, iteration_steps = algorithm.settings, _iteration_steps(algorithm.settings)
    group = SeedGroup(algorithm, world, seeds, fold, max(iteration_steps))
    best, best_iteration = group.parameters, np.zeros(len(seeds), int)
    best_score, reward = np.full(len(seeds), -np.inf), np.zeros(len(seeds))
    measured = []
    for iteration, steps in enumerate(iteration_steps):
        group.advance(steps)
        parameters, (total, count) = group.parameters, group.take_tally().T
        with np.errstate(all="ignore"), tf.device(group.device):
            measures = task.validate(parameters)
        refuse_divergence(settings, group.steps_done, [*parameters.values(), *measures.values()])
        reward = np.where(count > 0, total * task.reward_unit / np.maximum(count, 1), reward)
        step = np.full(len(seeds), group.steps_done)
        measured.append({"step": step, "train_reward": reward, **measures})
        better = measures["validation"] >= best_score
        best_score[better], best_iteration[better] = measures["validation"][better], iteration
        for name, values in parameters.items():
            best[name][better] = values[better]
        report()
    history = {name: np.stack([one[name] for one in measured], axis=1) for name in measured[0]}
    return Trained(best, history | {"chosen": np.eye(len(measured))[best_iteration]})


def _iteration_steps(settings: AgentParams) -> list[int]:
    iterations = min(settings.iterations, settings.steps)
    return np.diff(np.arange(iterations + 1) * settings.steps // iterations).tolist()
