"""The Q agents balance Gymnasium's pole, after training on our own dynamics."""

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

from tapereader.agents.backend import NP
from tapereader.cartpole.dynamics import dynamics
from tapereader.cartpole.scoring import score
from tapereader.cartpole.training import train
from tapereader.errors import TapereaderError
from tapereader.params.agents import choose_settings
from tests.agents.helpers import Q_AGENTS


def test_cartpoles_dynamics_are_gymnasiums():
    environment, rng = gymnasium.make("CartPole-v1"), np.random.default_rng(0)
    environment.reset(seed=0)
    for action in rng.integers(2, size=500):
        [ours], [failed] = dynamics(NP, np.array([environment.unwrapped.state]), action)
        theirs, _, terminated, _, _ = environment.step(action)
        assert_allclose(ours, theirs, atol=1e-6)
        assert failed[0] == terminated
        if terminated:
            environment.reset()


@pytest.mark.parametrize("algorithm", Q_AGENTS)
def test_balances_gymnasiums_pole_within_5000_steps(algorithm):
    settings, shares = choose_settings({"algorithm": algorithm, "preset": "cartpole"}), []
    assert settings.steps * settings.lanes == 5000
    assert np.median(score(train(settings, shares.append)).mean(axis=1)) >= 475
    assert sum(shares) == pytest.approx(1)


def test_an_agent_for_prices_is_refused():
    with pytest.raises(TapereaderError, match="needs a Q agent"):
        train(choose_settings({"algorithm": "pg"}))
