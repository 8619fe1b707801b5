"""Paper 2's Q-learning that goes on through the test period, from rewards already realised."""

from typing import TYPE_CHECKING

import numpy as np

from tapereader.agents.backend import Array, Parameters
from tapereader.agents.building import algorithm_for
from tapereader.agents.loop.checkpoints import refuse_divergence
from tapereader.agents.loop.seed_group import SeedGroup, as_tensors
from tapereader.agents.runtime import tf
from tapereader.agents.tasks.single_asset import SingleAssetWorld

if TYPE_CHECKING:
    from tapereader.agents.algorithms.q_learning import QLearning
    from tapereader.agents.training_set import TrainingSet
    from tapereader.features.folds import Fold

RECENT_BARS = 250
RATE_SHARE = 0.1
"""Of the learning rate that training began with."""


def scores_learning_online(
    algorithm: QLearning, parameters: Parameters, prices: TrainingSet, fold: Fold, bars: range
) -> Array:
    """(seeds, 3, bars) values of the positions, each after more steps on the latest bars."""
    settings, task = algorithm.settings, algorithm.task(prices, fold)
    world = as_tensors(task.world)

    def realised_by(bar: int) -> SingleAssetWorld:
        known = prices.rewarded(range(max(fold.train.start, bar - RECENT_BARS), bar + 1))
        return world._replace(bounds=tf.constant([known.start, known.stop], tf.float32))

    changes = {
        "learning_rate": settings.learning_rate * RATE_SHARE,
        "schedule": "constant",
        "replay_size": RECENT_BARS * settings.lanes // 4,
    }
    online = algorithm_for(settings.model_copy(update=changes), algorithm.spaces)
    seeds = range(settings.first_seed, settings.first_seed + settings.seeds)
    group = SeedGroup(online, realised_by(bars[0]), seeds, bars[0], settings.online_steps)
    trained = as_tensors(parameters)
    policy = group.state.policy._replace(parameters=trained)
    group.state = group.state._replace(policy=policy, target=trained)
    scores = []
    for bar in bars:
        group.world = realised_by(bar)
        group.advance(settings.online_steps)
        scores.append(algorithm.policy.scores(group.parameters, task.windows[bar, None]))
        refuse_divergence(settings, group.steps_done, scores[-1:])
    return np.concatenate(scores, axis=2)
