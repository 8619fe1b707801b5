"""Agents under a mandate: in training, in their test, and in the environments."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tapereader.agents.actor import Actor
from tapereader.agents.algorithms.ddpg import q_value
from tapereader.agents.loop.seed_group import as_tensors
from tapereader.agents.policies import sizing
from tapereader.agents.policies.base import Known
from tapereader.agents.runtime import TF, tf
from tapereader.agents.tasks.portfolio import PortfolioTask, transition
from tapereader.agents.training import train
from tapereader.agents.training_set import TrainingSet
from tapereader.api.agent import Agent
from tapereader.errors import TapereaderError
from tapereader.market.mandate import Mandate
from tapereader.market.simulate import simulate
from tapereader.params.limits import Bounds
from tapereader.params.markets import MarketParams
from tests.agents.helpers import brief, built, play, train_and_decide
from tests.market.mandates import MANDATES, assert_obeys
from tests.market.scenes import frame_of, rough_panel, with_other_future
from tests.markets import market_of, panel_of, planted_closes

BARS = 330


@pytest.fixture(scope="module")
def instruments(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("costs")
    rows = [f"S0{asset},{0.001 * asset},{0.05 * asset}" for asset in range(5)]
    (path := tmp_path / "instruments.csv").write_text(
        "\n".join(["symbol,cost,holding_cost", *rows])
    )
    return str(path)


@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
@pytest.mark.parametrize("name", MANDATES)
def test_training_gives_the_backtests_wealth(name, instruments, seed):
    """With `fill: close`, the rewards of the steps add up to the log of wealth at a close."""
    rng = np.random.default_rng(seed)
    panel = rough_panel(rng, 160, 5)
    panel.columns["close"][[53, 70, 85], [0, 1, 1]] = np.nan
    market = market_of(panel, "30", fill="close", instruments=instruments, **MANDATES[name])
    prices, wanted = TrainingSet.of(market), rng.standard_normal((130, 5))
    policy = built("eiie", bars=20).policy
    world, due = as_tensors(PortfolioTask(policy, prices, market.folds[0]).world), prices.due
    steps, bars = prices.rewarded(range(40, 130))[:12], np.arange(130)[due]
    held, rewards = tf.zeros((1, 5, 1, 1)), []
    for step in steps:
        now = world.at(tf.constant([[step]]))
        target = now.known.mandate.allow(TF, as_tensors(wanted[bars[step]].reshape(held.shape)))
        held, reward = transition(held, target, now)
        rewards.append(reward.numpy().item())
    rows = slice(bars[steps.start], bars[steps.stop] + 1)
    decisions = market.mandate.at(rows).orders(wanted[rows]).decisions
    wealth = simulate(decisions, prices.tape.at(rows)).wealth
    assert sum(rewards) == pytest.approx(np.log(wealth[-1]), abs=1e-5)


@pytest.mark.parametrize(
    ("algorithm", "rules"),
    [
        ("eiie", MANDATES["futures"] | {"capital": 1e3}),
        ("dqn", {"target_volatility": 0.1, "rebalance": "weekly", "capital": 1e3}),
    ],
)
def test_an_agent_obeys_plays_the_same_in_an_environment_and_sees_no_future(
    algorithm, rules, instruments
):
    rng, assets = np.random.default_rng(1), 1 if algorithm == "dqn" else 5
    panel, future = (rough_panel(rng, BARS, assets) for _ in range(2))
    rules, settings = rules | {"instruments": instruments}, brief(algorithm, sparsity=0)
    market = market_of(panel, "100", split={"folds": 2}, **rules)
    model, decisions = train_and_decide(settings, market)
    for own in (decisions.averaged, *decisions.by_seed):
        assert_obeys(own, market)
    assert len(np.unique(decisions.averaged)) > 10

    agent = Agent.of(model, market, MarketParams(source="simulated", **rules))
    played = play(agent, agent.environment(frame_of(panel)), informed=True)
    assert_allclose(played, decisions.averaged[:-1], atol=1e-5)
    with pytest.raises(TapereaderError, match="depends on the date"):
        play(agent, agent.environment(frame_of(panel)), informed=False)

    cut = market.folds[1].test_start - 1
    changed = market_of(with_other_future(panel, cut, future), "100", split={"folds": 2}, **rules)
    other = train_and_decide(settings, changed)[1].averaged
    assert_array_equal(other[:50], decisions.averaged[:50])
    assert not np.array_equal(other, decisions.averaged, equal_nan=True)
    prices, actor = TrainingSet.of(market, BARS), Actor(model)
    early = actor.known(TrainingSet.of(market, cut))
    assert_allclose(early.cost, actor.known(prices).cost[: len(early.cost)])


def test_an_agent_learns_a_planted_signal_through_the_mandate():
    rules = MANDATES["neutral at a risk"] | {"cost": 0, "fill": "close"}
    market = market_of(panel_of(planted_closes(2000, 4)), "400", {"window": 2}, **rules)
    decisions = train_and_decide(brief("eiie", steps=200, seeds=1), market)[1].averaged
    best = market.orders(np.diff(np.log(market.panel.marks), axis=0)[-400:] * 10).decisions
    ours, theirs = (np.log(market.simulate(own).wealth[-1]) for own in (decisions, best))
    assert ours > 0.75 * theirs > 0


@pytest.mark.parametrize(
    ("net", "leads", "wanted"),
    [
        (None, [90, 60, 30, 2, -50], [0.4, 0.4, 0.2, 0, 0]),
        (None, [90, -60, -30, -20, -1e9], [0.4, 0, 0, 0, 0]),
        (1, [90, -60, -30, -90, -1e9], [0.4, 0.2, 0.4, 0, 0]),
    ],
)
def test_under_a_cap_the_best_assets_fill_the_book(net, leads, wanted):
    bounds, logits = Bounds(0, 0.4, 1, net), np.array([[0.0, *leads]])
    logits[:, :1] += sizing.hurdle(logits, bounds)
    assert_allclose(sizing.weights(sizing.NP, logits, bounds, 5), [wanted], atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "rules", "reason"),
    [
        (brief("dqn"), {"limits": {"min_weight": 0.2}}, "short, flat or long"),
        (brief("dqn", online_steps=1), {"rebalance": "weekly"}, "`online_steps` and `rebalance`"),
        (brief("eiie"), {"rebalance": "monthly"}, "leaves an agent 8 whole periods"),
    ],
)
def test_an_agent_that_cannot_follow_the_mandate_is_refused(settings, rules, reason):
    market = market_of(panel_of(planted_closes(BARS)), "100", **rules)
    with pytest.raises(TapereaderError, match=reason):
        train(settings, TrainingSet.of(market))


def test_a_limit_that_never_binds_does_not_raise_the_impact_that_is_expected():
    panel, policy = rough_panel(np.random.default_rng(0), 160, 1), built("dqn").policy
    rules = {"target_volatility": 0.05, "capital": 1e3}
    markets = (market_of(panel, "30", limits={"gross": gross}, **rules) for gross in (1, 100))
    tight, wide = (policy.known(TrainingSet.of(market), 0.01).cost for market in markets)
    assert_allclose(tight[30:], wide[30:])


def test_the_critic_stays_finite_when_a_levered_trade_would_cost_everything():
    known = Known(0.4, 0.01, True, mandate=Mandate(Bounds(-10, 10, 10)))
    held, nothing = tf.fill((1, 2, 1, 1), 5.0), tf.zeros((1, 2, 1, 1))
    assert np.isfinite(q_value([nothing, nothing], held, nothing, known)).all()


def test_tilt_keeps_its_bound_where_the_market_may_borrow():
    anchor = np.full(3, 0.25)
    known = Known(0.0, 0.01, False, anchor=anchor, mandate=Mandate(Bounds(0, 4, 4)))
    wanted = built("tilt", bound=0.1).policy.target(sizing.NP, np.array([[0, 50, -50, -50]]), known)
    assert_allclose(wanted, [[0.325, 0.225, 0.225]])
