import gymnasium
import numpy as np
import pandas as pd
import pytest

import tapereader
from tapereader.agents.model import Model
from tapereader.errors import TapereaderError
from tests.agents.helpers import play
from tests.markets import planted_closes

DAYS = pd.bdate_range("2015-01-01", periods=700, name="date")
PRICES = pd.DataFrame(planted_closes(700, 3), DAYS, ["A", "B", "C"])
TEST, COST = str(DAYS[550].date()), 0.001
BRIEF = {"steps": 40, "iterations": 1, "test": TEST, "cost": COST, "progress": False}

# One asset is halted, one is delisted, and one lists during the test.
RAGGED = PRICES.assign(D=planted_closes(700, seed=1))
RAGGED.iloc[570:574, 0] = RAGGED.iloc[640:, 1] = RAGGED.iloc[:600, 3] = np.nan


def assert_same(played, decided, tolerance=1e-6):
    """The last bar has a decision and no step."""
    assert len(decided.drop_duplicates()) > 2
    pd.testing.assert_frame_equal(played, decided[:-1], atol=tolerance, rtol=0, check_freq=False)


@pytest.fixture(scope="module")
def agent():
    return tapereader.train(PRICES, "eiie", seeds=4, **BRIEF)


def test_an_agent_decides_as_it_does_in_a_comparison_and_after_loading(agent, tmp_path):
    entries = {"new": {"algorithm": "eiie", "seeds": 4, "steps": 40, "iterations": 1}, "old": agent}
    result = tapereader.compare(PRICES, entries, test=TEST, cost=COST, progress=False)
    agent.save(tmp_path / "agent")
    decided = tapereader.load_agent(tmp_path / "agent").decide(PRICES)
    assert decided.index[0] == DAYS[550]
    for other in (result.decisions["new"], result.decisions["old"], agent.decide(PRICES)):
        pd.testing.assert_frame_equal(decided, other, check_exact=True)
    assert Model.load(tmp_path / "agent").settings.seeds == 4


def test_other_stretches_of_prices_change_no_decision(agent):
    whole = agent.decide(PRICES)
    pd.testing.assert_frame_equal(agent.decide(PRICES[400:620]), whole[:70], atol=1e-6)
    assert agent.decide(PRICES[-30:]).index[0] == DAYS[-10]


def test_an_agent_is_never_scored_on_bars_that_it_learnt_from(agent):
    with pytest.raises(TapereaderError, match=f"learnt from the bars before {TEST}"):
        tapereader.compare(PRICES, {"old": agent}, test=DAYS[549])
    with pytest.raises(TapereaderError, match="nothing to decide"):
        agent.decide(PRICES[:550])


def test_bars_of_another_kind_are_refused(agent):
    with pytest.raises(TapereaderError, match="these are of 7 days"):
        agent.decide(PRICES[::5])
    hourly = PRICES.set_axis(pd.date_range("2020-01-01", periods=700, freq="h"))
    naive = tapereader.train(hourly, "eiie", seeds=4, **BRIEF | {"test": "150"})
    with pytest.raises(TapereaderError, match="without a time zone"):
        naive.decide(hourly.tz_localize("America/New_York"))


def test_a_portfolio_agent_plays_the_plain_environment_from_observations_alone(agent):
    env = gymnasium.make("tapereader/Portfolio-v0", prices=PRICES, start=TEST, cost=COST)
    for _ in range(2):
        assert_same(play(agent, env, informed=False), agent.decide(PRICES), 1e-4)
    assert_same(play(agent, env, informed=True), agent.decide(PRICES))


def test_it_plays_through_halts_listings_and_refits_if_it_is_given_the_environment():
    tilt = {"algorithm": "tilt", "anchor": "inverse_volatility", "seeds": 2}
    agent = tapereader.train(RAGGED, tilt, folds=2, **BRIEF)
    env = agent.environment(RAGGED)
    assert_same(play(agent, env, informed=True), agent.decide(RAGGED))
    with pytest.raises(TapereaderError, match=r"shape|predict.observation, env"):
        agent.predict(env.reset()[0])


@pytest.mark.parametrize("actions", ["positions", "orders"])
def test_a_q_agent_of_one_seed_takes_the_discrete_actions(actions):
    prices = PRICES[["A"]]
    agent = tapereader.train(prices, "dqn", seeds=1, actions=actions, **BRIEF | {"steps": 200})
    keywords = {"prices": prices, "start": TEST, "cost": COST, "actions": actions}
    env = gymnasium.make("tapereader/SingleAsset-v0", **keywords)
    assert_same(play(agent, env, informed=False), agent.decide(prices))


def test_a_q_agents_seeds_are_averaged_into_a_weight():
    prices = PRICES[["A"]]
    agent = tapereader.train(prices, "dqn", seeds=4, **BRIEF)
    env, decided = agent.environment(prices), agent.decide(prices)
    assert_same(play(agent, env, informed=True), decided)
    with pytest.raises(TapereaderError, match="shorts drift"):
        play(agent, env, informed=False)
    discrete = gymnasium.make("tapereader/SingleAsset-v0", prices=prices, start=TEST, cost=COST)
    with pytest.raises(TapereaderError, match='needs actions="weights"'):
        play(agent, discrete, informed=True)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"start": TEST, "window": 5}, "shape"),
        ({"start": DAYS[600]}, "other features or scales"),
        ({}, "other features or scales"),
    ],
)
def test_an_environment_that_does_not_suit_the_agent_is_refused(agent, keywords, message):
    env = gymnasium.make("tapereader/Portfolio-v0", prices=PRICES, **keywords)
    with pytest.raises(TapereaderError, match=message):
        agent.predict(env.reset()[0], env)


def test_an_outside_policys_decisions_get_a_verdict():
    env = gymnasium.make("tapereader/Portfolio-v0", prices=PRICES, start=DAYS[200], fill="close")
    (observation, _), over = env.reset(), False
    while not over:
        observation, _, _, over, info = env.step(observation[:, -2] > 0)
    result = tapereader.compare(PRICES, env.unwrapped.decisions, test=DAYS[200], fill="close")
    assert result.table.loc["weights", "verdict"] == "beats"
    assert result.wealth["weights"].iloc[-1] == pytest.approx(10_000 * info["wealth"])
