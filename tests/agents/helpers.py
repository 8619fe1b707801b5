import numpy as np

from tapereader.agents.decide import decide
from tapereader.agents.training import train
from tapereader.agents.training_set import TrainingSet
from tapereader.params.agents import ALGORITHMS, QParams, choose_settings

Q_AGENTS = [name for name, kind in ALGORITHMS.items() if kind is QParams]


def assets_for(algorithm):
    return 1 if algorithm in Q_AGENTS else 4


def brief(algorithm, **settings):
    return choose_settings(
        {"algorithm": algorithm, "seeds": 2, "steps": 30, "iterations": 2} | settings
    )


def train_and_decide(settings, market):
    model = train(settings, TrainingSet.of(market))
    return model, decide(model, market)


def same_arrays(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)
