from dataclasses import replace

import numpy as np
import pytest

from tapereader.baselines import registry
from tapereader.evaluation.assess import Search
from tapereader.evaluation.curves import MAX_POINTS, MAX_TRADES
from tapereader.evaluation.results import Results
from tapereader.evaluation.stress import break_even_cost
from tests.evaluation.scripted import assess, constant, trend_follower
from tests.markets import market_of, panel_of, planted_closes


@pytest.fixture(scope="module")
def market():
    return market_of(panel_of(planted_closes(2200)), test="2000", fill="close")


@pytest.fixture(scope="module")
def scores(market):
    agents = {"trend": trend_follower(market), "contrary": -trend_follower(market)}
    return assess(market, agents, ["cash", "follow_winner", "best_asset"])


def test_the_planted_signal_beats_and_its_opposite_loses(scores):
    assert [agent.verdict.outcome for agent in scores.agents.values()] == ["beats", "loses"]
    assert scores.best_classic == "follow_winner"
    assert scores.agents["contrary"].against_classic.outcome == "loses"
    assert scores.baselines["best_asset"].hindsight


def test_at_the_break_even_cost_the_agent_ends_level_with_the_benchmark(market, scores):
    cost = scores.agents["trend"].break_even_cost
    dearer = replace(market, rules=market.rules.model_copy(update={"cost": cost}))
    level = dearer.simulate(registry.decide("buy_and_hold", market)).wealth[-1]
    assert dearer.simulate(trend_follower(market)).wealth[-1] == pytest.approx(level, rel=0.02)
    assert scores.agents["contrary"].break_even_cost == 0
    assert break_even_cost(np.array([0, 0.01]), np.array([3, 2]), np.ones(2)) is None


def test_a_bar_of_delay_takes_most_of_a_one_bar_signal(scores):
    agent = scores.agents["trend"]
    assert agent.delayed["sharpe"] < 0.5 * agent.traded.metrics["sharpe"]


def test_thinned_curves_keep_the_ends_and_the_worst_drawdown(market, scores):
    agent = scores.agents["trend"]
    figures = agent.traded.metrics
    assert len(scores.times) == len(agent.traded.wealth) == MAX_POINTS
    assert scores.times[-1] == str(market.panel.timestamps[-1].date())
    assert agent.traded.wealth[[0, -1]] == pytest.approx([10_000, figures["final_wealth"]], 1e-5)
    assert agent.traded.drawdown.max() == figures["max_drawdown"]
    assert agent.band[:, -1] == pytest.approx(np.sort(agent.seed_wealth.values), 1e-4)
    assert agent.trades.count > len(agent.trades.sizes) == MAX_TRADES
    assert agent.traded.last_decision == trend_follower(market)[-1]


def test_results_come_back_as_they_were_saved(scores, tmp_path):
    saved = Results(scores=scores)
    saved.save(tmp_path)
    assert Results.load(tmp_path).model_dump() == saved.model_dump()


def test_trades_are_shown_at_the_bar_and_price_of_their_fill():
    closes = planted_closes(104)
    market = market_of(panel_of(closes, open=closes * 1.01), test="4", fill="next_open", cost=0)
    decisions = np.array([[1], [np.nan], [0], [1]])
    trades = assess(market, {"once": decisions}).agents["once"].trades
    assert trades.times == [str(day.date()) for day in market.panel.timestamps[[101, 103]]]
    assert trades.prices == pytest.approx(closes[[101, 103], 0] * 1.01, rel=1e-5)
    assert trades.sizes.tolist() == [1, -1]


def test_every_trial_deflates_the_sharpe_ratio():
    market = market_of(panel_of(planted_closes(400)), test="250", fill="close")
    agents = {"trend": trend_follower(market)}
    search = Search(validation_sharpes=[0.5, 1.0, 1.5], overfitting_probability=0.25)
    alone = assess(market, agents)
    tuned = assess(market, agents, searches={"trend": search})
    declared = assess(market, agents, searches={"trend": search}, earlier_trials=500)
    assert [one.trials for one in (alone, tuned, declared)] == [1, 4, 504]
    ratios = [one.agents["trend"].deflated_sharpe for one in (alone, tuned, declared)]
    assert ratios[0] > ratios[1] > ratios[2]
    assert tuned.agents["trend"].overfitting_probability == 0.25


def test_disguises_of_one_asset():
    market = market_of(panel_of(planted_closes(400)), test="250")
    long = constant(market, 1)
    agents = {
        "cash": long * 0.01,
        "buy_and_hold": long * 0.7 * (np.arange(250) % 50 != 9)[:, None],
        "fixed_weights": -long,
        None: trend_follower(market),
    }
    found = assess(market, {f"as_{name}": rows for name, rows in agents.items()})
    assert [agent.disguise for agent in found.agents.values()] == list(agents)


def test_disguises_of_a_portfolio():
    market = market_of(panel_of(planted_closes(700, assets=3)), test="500")
    agents = {
        "equal_weights": constant(market, 0.33, 0.34, 0.33),
        "buy_and_hold": registry.decide("buy_and_hold", market),
        "fixed_weights": constant(market, 0.9, 0.1, 0),
        None: trend_follower(market),
    }
    found = assess(market, {f"as_{name}": rows for name, rows in agents.items()})
    assert [agent.disguise for agent in found.agents.values()] == list(agents)


def test_many_assets_are_charted_as_the_largest_and_the_rest():
    market = market_of(panel_of(planted_closes(160, assets=12)), test="50")
    shares = np.arange(1, 13) / 78
    weights = assess(market, {"graded": constant(market, *shares)}).agents["graded"].weights
    assert list(weights.assets) == list(market.panel.symbols[4:])
    assert (sum(weights.assets.values()) + weights.others)[1:] == pytest.approx(1, abs=0.01)
