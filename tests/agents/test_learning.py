"""Every agent, at its default settings, finds what is there to find and nothing else."""

import numpy as np
import pytest

from tapereader.params.agents import ALGORITHMS, choose_settings
from tests.agents.helpers import assets_for, train_and_decide
from tests.markets import best_planted_weights, market_of, panel_of, planted_closes


@pytest.fixture(scope="module", params=ALGORITHMS)
def settings(request):
    """Tests of one agent run together, and so share its compiled loop."""
    widest = {"bound": 1.0} if request.param == "tilt" else {}
    return choose_settings({"algorithm": request.param, "seeds": 2} | widest)


def accounts_on(settings, closes, cost=0.0):
    market = market_of(panel_of(closes), cost=cost, fill="close")
    decisions = train_and_decide(settings, market)[1]
    return market, [market.simulate(weights) for weights in decisions.by_seed]


@pytest.mark.parametrize("phi", [0.3, -0.3])
def test_earns_most_of_the_planted_signal(settings, phi):
    closes = planted_closes(assets=assets_for(settings.algorithm), phi=phi, seed=11)
    market, accounts = accounts_on(settings, closes)
    best = market.simulate(best_planted_weights(closes, phi)[market.test.start :])
    growth = np.median([np.log(account.wealth[-1]) for account in accounts])
    assert growth >= 0.8 * np.log(best.wealth[-1]) > 1


def test_all_but_stops_trading_when_costs_exceed_the_signal(settings):
    closes = planted_closes(assets=assets_for(settings.algorithm), seed=12)
    _, accounts = accounts_on(settings, closes, cost=0.02)
    assert max(account.turnover.mean() for account in accounts) < 0.02


def test_shows_no_edge_on_a_random_walk(settings):
    closes = planted_closes(assets=assets_for(settings.algorithm), phi=0, seed=13)
    for account in accounts_on(settings, closes)[1]:
        returns = np.diff(np.log(account.wealth))
        assert returns.mean() <= 2.5 * returns.std() / np.sqrt(len(returns))


def test_moves_to_an_asset_that_gains_steadily(settings):
    closes = planted_closes(assets=assets_for(settings.algorithm), phi=0, seed=14)
    closes[:, -1] *= np.exp(0.003 * np.arange(len(closes)))
    for account in accounts_on(settings, closes, cost=0.00025)[1]:
        assert account.weights[:, -1].mean() > 0.8


def test_the_gru_earns_most_of_the_planted_signal():
    closes = planted_closes(4000, assets=3, phi=-0.3, seed=11)
    given = {"algorithm": "eiie", "network": "gru", "width": 8, "seeds": 1, "steps": 400}
    market, [account] = accounts_on(choose_settings(given), closes)
    best = market.simulate(best_planted_weights(closes, -0.3)[market.test.start :])
    assert np.log(account.wealth[-1]) >= 0.8 * np.log(best.wealth[-1]) > 1
