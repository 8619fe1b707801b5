import numpy as np

from tapereader.agents.building import algorithm_for
from tapereader.agents.decide import decide
from tapereader.agents.networks.base import Network, Spaces
from tapereader.agents.networks.parameters import Parameter, lecun_normal
from tapereader.agents.training import train
from tapereader.agents.training_set import TrainingSet
from tapereader.params.agents import ALGORITHMS, choose_settings, load_algorithm

Q_AGENTS = [name for name in ALGORITHMS if load_algorithm(name).Settings.single_asset]


def assets_for(algorithm):
    return 1 if algorithm in Q_AGENTS else 4


def brief(algorithm, **settings):
    return choose_settings(
        {"algorithm": algorithm, "seeds": 2, "steps": 30, "iterations": 2} | settings
    )


def built(algorithm, bars=1, channels=1, **settings):
    return algorithm_for(brief(algorithm, **settings), Spaces(bars, channels))


def train_and_decide(settings, market):
    model = train(settings, TrainingSet.of(market))
    return model, decide(model, market)


def play(agent, env, informed):
    observation, _ = env.reset()
    over = False
    while not over:
        action = agent.predict(observation, env if informed else None)
        assert env.action_space.contains(action) or np.isnan(action).all()
        observation, _, _, over, _ = env.step(action)
    return env.unwrapped.decisions


def same_arrays(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


class AnyRank(Network):
    """Linear, with parameters of three axes, one and none."""

    def parameters(self):
        shape = (self.outputs, self.channels, self.bars)
        return {
            "kernel": Parameter(shape, lecun_normal(), decay=True, lasso_axes=(2,)),
            "gain": Parameter((self.inputs,), lambda rng, shape: np.ones(shape), lasso_axes=(0,)),
            "offset": Parameter(()),
        }

    def __call__(self, xp, parameters, x):
        kernel = xp.reshape(parameters["kernel"], (-1, self.outputs, self.inputs))
        return kernel @ (parameters["gain"][..., None] * x) + parameters["offset"][:, None, None]
