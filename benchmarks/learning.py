"""What every agent learns at its default settings: the planted signal and CartPole."""

from typing import get_args

import numpy as np

from tapereader.agents.algorithms.q_params import QParams
from tapereader.agents.decide import decide
from tapereader.agents.training import train
from tapereader.agents.training_set import TrainingSet
from tapereader.cartpole import scoring, training
from tapereader.params.agents import ALGORITHMS, choose_settings, load_algorithm
from tests.markets import best_planted_weights, market_of, panel_of, planted_closes

SERIES = (101, 102)
"""Seeds of the simulated prices. Neither the tests nor the choice of defaults used them."""
HIGH_COST = 0.02


def measure():
    q_agents = [name for name in ALGORITHMS if load_algorithm(name).Settings.single_asset]
    return {
        "planted": {algorithm: _planted(algorithm) for algorithm in ALGORITHMS},
        "cartpole": {name: _cartpole(name) for name in q_agents},
    }


def _planted(algorithm):
    """The median seed's share of the best policy's log growth, and its turnover at a high cost."""
    settings = choose_settings({"algorithm": algorithm} | {"tilt": {"bound": 1}}.get(algorithm, {}))
    assets = 1 if settings.single_asset else 4

    def accounts(closes, cost):
        market = market_of(panel_of(closes), cost=cost, fill="close")
        decisions = decide(train(settings, TrainingSet.of(market)), market)
        return market, [market.simulate(weights) for weights in decisions.by_seed]

    shares = []
    for phi in (0.3, -0.3):
        for series in SERIES:
            closes = planted_closes(assets=assets, phi=phi, seed=series)
            market, seeds = accounts(closes, 0)
            best = market.simulate(best_planted_weights(closes, phi)[market.test.start :])
            growth = np.median([np.log(account.wealth[-1]) for account in seeds])
            shares.append(float(growth / np.log(best.wealth[-1])))
    seeds = accounts(closes, HIGH_COST)[1]
    turnover = np.median([account.turnover.mean() for account in seeds])
    return {"shares": shares, "turnover_at_high_cost": float(turnover)}


def _cartpole(algorithm):
    """The median seed's mean return under each exploration policy."""
    returns = {}
    for policy in get_args(QParams.model_fields["exploration"].annotation):
        given = {"algorithm": algorithm, "preset": "cartpole", "exploration": policy}
        scores = scoring.score(training.train(choose_settings(given)))
        returns[policy] = float(np.median(scores.mean(axis=1)))
    return returns
