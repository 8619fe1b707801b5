"""Agents whose decisions are written down, so that what is said of them can be checked."""

import numpy as np

from tapereader.agents.model import Model
from tapereader.baselines import benchmark
from tapereader.evaluation.assess import assess_trading
from tapereader.params.agents import choose_settings
from tapereader.params.markets import FeatureParams
from tapereader.strategies.kinds import Baseline
from tapereader.strategies.strategy import Entrant, Learning


def model_of(seeds=3, **settings):
    rising = np.linspace(0, 1, 4) * np.arange(1, seeds + 1)[None, :, None] / 100
    history = dict.fromkeys(["validation", "train_reward", "q_predicted", "q_realised"], rising)
    history["step"] = np.broadcast_to(np.arange(1, 5) * 10, rising.shape)
    chosen = choose_settings({"algorithm": "dqn", "seeds": seeds, **settings})
    return Model(chosen, (), FeatureParams(), (), {}, history)


def entrant_of(market, decisions, **settings):
    """Its three seeds hold half, all and three quarters of `decisions`."""
    wealth = [market.simulate(share * decisions).wealth for share in (0.5, 1, 0.75)]
    model = model_of(**settings)
    learning = Learning(model.history, np.array(wealth))
    return Entrant(decisions, model.settings.model_dump(mode="json"), learning)


def assess(market, agents, baselines=("cash",), searches=None, earlier_trials=0):
    names = dict.fromkeys([benchmark.name(market), *baselines])
    entrants = {
        name: one if isinstance(one, Entrant) else entrant_of(market, one)
        for name, one in agents.items()
    }
    yardsticks = {name: Baseline(name).enter(market) for name in names}
    return assess_trading(market, yardsticks, entrants, searches or {}, earlier_trials)


def trend_follower(market):
    """The best policy on the planted signal."""
    moves = np.diff(np.log(market.panel.marks), axis=0)[market.test.start - 1 :]
    if moves.shape[1] == 1:
        return np.sign(moves)
    return ((moves == moves.max(axis=1, keepdims=True)) & (moves > 0)).astype(float)


def constant(market, *weights):
    return np.tile(np.array(weights, float), (len(market.test), 1))
