"""Train every seed of every fold, and keep the checkpoint that does best on validation data."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from importlib import import_module
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from tapereader.agents.backend import Weights
from tapereader.agents.learner import Learner, SeedGroup, as_tensors
from tapereader.agents.model import Model
from tapereader.agents.networks import for_symbols
from tapereader.agents.portfolio_task import PortfolioTask
from tapereader.agents.q_tasks import CartPoleTask, TradingTask
from tapereader.agents.runtime import DEVICES, tf
from tapereader.agents.suitability import refuse_unsuited
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError
from tapereader.params.agents import AgentParams, PortfolioParams, QParams
from tapereader.params.markets import FeatureParams

SEEDS_PER_THREAD = 5
"""Fixed, so that the number of cores changes no result."""
MANY_ASSETS = 32
"""From here one seed outgrows a core's cache, and a batch of them only takes more memory."""
Arrays = dict[str, np.ndarray]


class Task(Protocol):
    data: Any
    symbols: tuple[str, ...]
    volatility: float
    reward_unit: float

    def validate(self, weights: Weights) -> Arrays:
        """Measures of each seed's greedy policy. The highest `validation` is kept."""


def train(
    settings: AgentParams,
    prices: TrainingSet | None,
    on_progress: Callable[[float], object] = lambda share: None,
) -> Model:
    """Train on `prices`, or on CartPole if None. `on_progress` gets each finished share of work."""
    refuse_unsuited(settings, prices)
    folds = prices.folds if prices else ()
    symbols, features = (prices.symbols, prices.features) if prices else ((), FeatureParams())
    learner, results = learner_for(settings), []
    with threadpool_limits(1), ThreadPoolExecutor(len(DEVICES)) as pool:
        for fold, task in enumerate(_tasks(settings, prices)):
            groups = seed_groups(settings, len(task.symbols))
            stints = max(len(folds), 1) * len(groups) * len(_stints(settings))
            report = partial(on_progress, 1 / stints)
            work = partial(_train_group, learner, task, as_tensors(task.data), fold, report)
            weights, history = _combine(np.concatenate, list(pool.map(work, groups)))
            weights = for_symbols(weights, task.symbols, symbols)
            weights["volatility"] = np.full(len(history["step"]), task.volatility)
            results.append(tf.nest.map_structure(lambda v: v[: settings.seeds], (weights, history)))
    return Model(settings, symbols, features, folds, *_combine(np.stack, results))


@lru_cache(maxsize=4)
def learner_for(settings: AgentParams) -> Learner:
    """Cached, because a learner holds its compiled loop."""
    return import_module(f"tapereader.agents.{settings.algorithm}").LEARNER(settings)


def seed_groups(settings: AgentParams, assets: int = 1) -> list[range]:
    """Groups of one size, so that all share one compiled loop. Any surplus seeds are dropped."""
    size = 1 if assets >= MANY_ASSETS else min(SEEDS_PER_THREAD, math.ceil(settings.seeds / 2))
    if "GPU" in DEVICES[0]:
        size = settings.seeds
    firsts = range(settings.first_seed, settings.first_seed + settings.seeds, size)
    return [range(first, first + size) for first in firsts]


def _tasks(settings: AgentParams, prices: TrainingSet | None) -> Iterator[Task]:
    if isinstance(settings, QParams):
        if prices is None:
            return iter([CartPoleTask(settings)])
        return (TradingTask(settings, prices.known_to(fold), fold) for fold in prices.folds)
    assert isinstance(settings, PortfolioParams) and prices is not None
    return (PortfolioTask(settings, prices.known_to(fold), fold) for fold in prices.folds)


def _train_group(
    learner: Learner,
    task: Task,
    data: Any,
    fold: int,
    report: Callable[[], object],
    seeds: range,
) -> tuple[Weights, Arrays]:
    settings, stints = learner.settings, _stints(learner.settings)
    group = SeedGroup(learner, data, seeds, fold, max(stints))
    best, best_iteration = group.weights, np.zeros(len(seeds), int)
    best_score, reward = np.full(len(seeds), -np.inf), np.zeros(len(seeds))
    history = []
    for iteration, stint in enumerate(stints):
        group.advance(stint)
        weights, (total, count) = group.weights, group.take_tally().T
        with np.errstate(all="ignore"), tf.device(group.device):
            measures = task.validate(weights)
        refuse_divergence(settings, group.steps_done, [*weights.values(), *measures.values()])
        reward = np.where(count > 0, total * task.reward_unit / np.maximum(count, 1), reward)
        steps = np.full(len(seeds), group.steps_done)
        history.append({"step": steps, "train_reward": reward, **measures})
        better = measures["validation"] >= best_score
        best_score[better], best_iteration[better] = measures["validation"][better], iteration
        best = {name: np.where(better[:, None, None], weights[name], best[name]) for name in best}
        report()
    chosen = np.eye(len(stints))[best_iteration]
    return best, _combine(partial(np.stack, axis=1), history) | {"chosen": chosen}


def _stints(settings: AgentParams) -> list[int]:
    """The steps in each iteration."""
    iterations = min(settings.iterations, settings.steps)
    return np.diff(np.arange(iterations + 1) * settings.steps // iterations).tolist()


def refuse_divergence(settings: AgentParams, step: int, arrays: list[np.ndarray]) -> None:
    if not all((np.abs(values) < 1e6).all() for values in arrays):
        raise TapereaderError(
            f"{settings.algorithm} diverged by step {step}: its weights or values blew up. "
            f"Lower `learning_rate`, which is {settings.learning_rate:g}."
        )


def _combine(join: Callable[..., np.ndarray], parts: list[Any]) -> Any:
    return tf.nest.map_structure(lambda *each: join(each), *parts)
