"""Paper 2's learning that goes on through the test period, from rewards already realised."""

import numpy as np

from tapereader.agents import positions
from tapereader.agents.backend import Weights
from tapereader.agents.learner import SeedGroup, as_tensors
from tapereader.agents.q_tasks import TradingTask
from tapereader.agents.runtime import tf
from tapereader.agents.training import learner_for, refuse_divergence
from tapereader.agents.training_set import TrainingSet, rewarded
from tapereader.features.folds import Fold
from tapereader.params.agents import QParams

RECENT_BARS = 250
RATE_SHARE = 0.1
"""Of the learning rate that training began with."""


def values_learning_online(
    settings: QParams, weights: Weights, prices: TrainingSet, fold: Fold, bars: range
) -> np.ndarray:
    """(seeds, bars, 3) values of the positions, each after more steps on the latest bars."""
    task = TradingTask(settings, prices, fold)
    data = as_tensors(task.data)

    def realised_by(bar: int) -> object:
        known = rewarded(range(max(fold.train.start, bar - RECENT_BARS), bar + 1))
        return data._replace(bounds=tf.constant([known.start, known.stop], tf.float32))

    online = settings.model_copy(
        update={
            "learning_rate": settings.learning_rate * RATE_SHARE,
            "schedule": "constant",
            "replay_size": RECENT_BARS * settings.lanes // 4,
        }
    )
    seeds = range(settings.first_seed, settings.first_seed + settings.seeds)
    group = SeedGroup(
        learner_for(online), realised_by(bars[0]), seeds, bars[0], settings.online_steps
    )
    trained = as_tensors(weights)
    group.state |= {"policy": group.state["policy"]._replace(weights=trained), "target": trained}
    values = []
    for bar in bars:
        group.data = realised_by(bar)
        group.advance(settings.online_steps)
        values.append(positions.position_values(settings, group.weights, task.windows[bar, None]))
        refuse_divergence(settings, group.steps_done, values[-1:])
    return np.concatenate(values, axis=1)
