"""Baselines under limits, a risk target, rebalancing days and costs by asset."""

import numpy as np
import pytest

from tapereader.baselines.forecasting import Examples, _purged_splits, _returns_ahead
from tapereader.baselines.registry import decide
from tapereader.baselines.weighting import hedged, in_bands, spread, top_at_cap
from tapereader.market.market import Market
from tapereader.params.limits import Bounds
from tapereader.params.markets import Rules
from tapereader.params.study import Params
from tests.market.scenes import rough_panel, with_other_future
from tests.markets import market_of, panel_of, planted_closes

NAN = np.nan
FREE = {"cost": 0, "fill": "close"}
NEUTRAL = {"limits": {"min_weight": -1, "gross": 4, "net": 0}, "target_volatility": 0.1}


def account_of(name, market):
    return market.simulate(market.orders(decide(name, market)).decisions)


def test_bands_are_those_of_a_plain_loop():
    scores, bands = np.random.default_rng(0).random((2, 37, 3)) * [[[4]], [[1]]] - [[[2]], [[0]]]
    held = np.zeros(3)
    for score, band, found in zip(scores, bands, in_bands(scores, bands), strict=True):
        held = held.clip(score - band, score + band)
        np.testing.assert_array_equal(found, held)


def test_hedging_inverts_the_shrunk_correlations():
    factors, ratios = np.array([[0.9, 0.1], [0.8, -0.3], [0, 0.5]]), np.array([[1.0, 2, 3]])
    matrix = 0.25 * factors @ factors.T
    np.fill_diagonal(matrix, 1)
    found = hedged(ratios, ratios > 0, np.array([5]), [(slice(3, 9), factors)])
    np.testing.assert_allclose(found[0], np.linalg.solve(matrix, ratios[0]))


@pytest.mark.parametrize(
    ("bounds", "top", "spread_out"),
    [
        (Bounds(0, 0.4, 1), [0.4, 0.4, 0.2, 0], [0.4, 0.4, 0.2, 0]),
        (Bounds(0, 0.6, 1), [0.6, 0.4, 0, 0], [0.6, 0.8 / 3, 0.4 / 3, 0]),
        (Bounds(-0.3, 0.5, 1), [0.5, 0.2, 0, -0.3], [0.5, 2 / 14, 1 / 14, -4 / 14]),
        (Bounds(-0.6, 1, 2, 0), [1, 0, -0.4, -0.6], [1, 0, -0.4, -0.6]),
    ],
)
def test_what_a_cap_cuts_off_goes_to_the_next_best(bounds, top, spread_out):
    scores = np.array([[9.0, 2, 1, -4]])
    assert top_at_cap(scores, 0 * scores, bounds, True)[0] == pytest.approx(top)
    assert spread(scores, np.ones((1, 4)), bounds, True)[0] == pytest.approx(spread_out)


def test_the_top_changes_only_for_a_gain_that_pays_both_trades():
    scores = np.array([[3, 1], [3, 4.5], [3, 5.5], [3, NAN]])
    weights = top_at_cap(scores, np.ones((4, 2)), Bounds(0, 1, 1), True)
    assert weights.tolist() == [[1, 0], [1, 0], [0, 1], [1, 0]]


def test_no_outcome_that_is_learnt_from_overlaps_a_trials():
    bars = np.arange(90.0)[:, None]
    for train, trial in _purged_splits(Examples(bars[..., None], bars), 5):
        assert np.nanmin(np.abs(train.outcomes - trial.outcomes.T)) == 6


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("momentum", NEUTRAL | {"rebalance": "weekly", "borrow_rate": 0.02}),
        ("ridge", {"limits": {"max_weight": 0.4, "min_weight": -0.4}, "capital": 0.1}),
        ("boosted", {"limits": {"min_weight": -1, "gross": 3}, "rebalance": "monthly"}),
    ],
)
def test_later_bars_change_no_decision(name, rules):
    panel, future = (rough_panel(np.random.default_rng(seed), 200, 4) for seed in (1, 2))
    start, features = str(panel.timestamps[150].date()), {"window": 3, "horizons": [21]}
    whole, *others = (
        decide(name, market_of(own, start, features, **rules))
        for own in (panel, with_other_future(panel, 175, future), panel[:176])
    )
    assert np.nansum(np.abs(whole[:26])) > 0
    for other in others:
        np.testing.assert_array_equal(other[:26], whole[:26])


@pytest.mark.parametrize("name", ["ridge", "momentum", "boosted"])
def test_the_planted_signal_is_found_under_a_cap(name):
    closes = planted_closes(1200, 6, 0.4)
    market = market_of(panel_of(closes), "300", {"window": 3}, limits={"max_weight": 0.25}, **FREE)
    latest = np.diff(np.log(closes), axis=0)[-300:]
    best = 0.25 * ((latest > 0) & (latest >= np.sort(latest, axis=1)[:, -4:-3]))
    growths = (np.log(own.wealth[-1]) for own in (account_of(name, market), market.simulate(best)))
    assert next(growths) > 0.85 * next(growths)


@pytest.mark.parametrize("name", ["ridge", "momentum"])
def test_a_neutral_book_meets_its_risk_target_and_earns(name):
    market = market_of(panel_of(planted_closes(900, 6)), "300", {"window": 3}, **NEUTRAL, **FREE)
    returns = np.diff(np.log(account_of(name, market).wealth))
    assert returns.std() * np.sqrt(261) == pytest.approx(0.1, rel=0.2)
    assert returns.mean() > 0.3 * returns.std()


def test_an_asset_that_is_dear_to_trade_or_to_hold_is_left_alone(tmp_path):
    (path := tmp_path / "i.csv").write_text("symbol,cost,holding_cost\nS00,0.04,0\nS01,0,90%\n")
    closes = planted_closes(900, 3) ** [1, 0.3, 1]
    rules = FREE | {"instruments": str(path), "limits": {"min_weight": -1}}
    market = market_of(panel_of(closes), "200", {"window": 3}, **rules)
    traded = np.abs(account_of("ridge", market).changes).sum(axis=0)
    assert traded[:2].max() < 0.1 * traded[2]


def test_a_future_is_not_measured_against_cash_twice():
    flat = panel_of(np.ones((5, 2)))
    shares, futures = (Market.untrained(flat, Rules(cash_rate=0.1, futures=f)) for f in (0, 1))
    assert _returns_ahead(shares, range(5), 1)[0, 0] < 0
    assert _returns_ahead(futures, range(5), 1)[0, 0] == 0


def test_buy_and_hold_buys_on_rebalancing_days_until_it_is_invested():
    closes = np.ones((70, 2))
    closes[22, 1] = NAN  # Halted just when the first order, that of 1 February, is to fill.
    market = Market.untrained(panel_of(closes), Rules(cost=0, rebalance="monthly"), start=5)
    account = account_of("buy_and_hold", market)
    assert (np.flatnonzero(account.turnover) + 5).tolist() == [21, 42]
    assert account.weights[-1] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("name", ["min_variance", "best_asset", "bcrp"])
def test_a_cap_leaves_the_older_baselines_fully_invested(name):
    closes = planted_closes(200, 3, 0) ** [0.1, 0.2, 0.3]
    closes *= np.exp(np.arange(200)[:, None] * [0.004, 0.003, 0.002])
    market = market_of(panel_of(closes), "50", limits={"max_weight": 0.4})
    assert decide(name, market)[0] == pytest.approx([0.4, 0.4, 0.2], abs=0.02)


def test_a_study_may_have_a_rule_of_its_own_under_a_classic_name():
    study = {"markets": {"m": {"source": "simulated"}}, "agents": {"blend": {"algorithm": "dqn"}}}
    runs = {"runs": {"r": {"market": "m", "agent": "blend"}}}
    assert list(Params.parse(study | runs).agents) == ["blend"]


@pytest.mark.parametrize("name", ["momentum", "ridge"])
def test_a_cost_that_is_too_small_to_matter_changes_no_decision(name):
    panel = rough_panel(np.random.default_rng(0), 400, 3)
    plain, other = (
        decide(name, market_of(panel, "100", **rules))
        for rules in ({}, {"capital": 1e-12, "instruments": {"S00": {"cost": 0.00025}}})
    )
    np.testing.assert_array_equal(plain, other)
    assert np.nansum(plain) > 0
