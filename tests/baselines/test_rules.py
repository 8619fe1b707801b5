"""Each baseline's own rule, on cases that can be worked by hand or whose answer is known."""

import numpy as np
import pytest
from sklearn.linear_model import ridge_regression

from tapereader.baselines.orders import hold_the_best, place_orders
from tapereader.baselines.registry import decide
from tapereader.baselines.ridge import _regress
from tapereader.market.market import Market
from tapereader.params.markets import Rules
from tests.markets import market_of, panel_of, planted_closes

NAN = np.nan


def bare(closes, holds_cash=True, **rules):
    rules = Rules(**{"cost": 0, "fill": "close"} | rules)
    return Market.untrained(panel_of(closes), rules, holds_cash=holds_cash)


def growth(name, market):
    return market.simulate(decide(name, market)).wealth[-1]


def test_ucrp_gives_cash_a_share_and_a_late_listing_none():
    decisions = decide("ucrp", bare([[1, NAN], [1, 1]]))
    np.testing.assert_allclose(decisions, [[1 / 2, 0], [1 / 3, 1 / 3]])


def test_winner_and_loser_count_cash_as_an_asset():
    market = bare([[10, 10], [11, 12], [10, 9]])
    assert decide("follow_winner", market)[1:].tolist() == [[0, 1], [0, 0]]
    assert decide("follow_loser", market)[1:].tolist() == [[0, 0], [0, 1]]


def test_buy_and_hold_trades_once():
    market = bare([[1, 1], [2, 1], [4, 0.5]], cost=0.01)
    assert np.isnan(decide("buy_and_hold", market)[1:]).all()
    assert growth("buy_and_hold", market) == pytest.approx(0.99 * 2.25)


def test_buy_and_hold_waits_out_a_holiday_or_a_limit():
    holiday = bare([[1, 1], [1, NAN], [1, 1], [1, 3]], fill="next_close")
    assert growth("buy_and_hold", holiday) == pytest.approx(2)
    limit_up = bare([100, 110, 121, 120, 126], fill="next_close", price_limit=0.1)
    assert growth("buy_and_hold", limit_up) == pytest.approx(126 / 120)


def test_a_barred_order_is_repeated_until_it_fills_and_no_longer():
    market = bare([100, 100, 90, 81, 82, 83, 84], price_limit=0.1)
    orders = place_orders(market, market.test, np.array([[1.0]] * 2 + [[-1.0]] * 5))
    np.testing.assert_array_equal(orders[:, 0], [1, NAN, -1, -1, -1, NAN, NAN])


def test_a_band_holds_a_position_until_the_other_side_pays():
    scores = np.array([[0.5], [1.5], [-0.5], [-1.5], [0.9], [1.1]])
    assert hold_the_best(bare([1] * 6), scores, 1)[:, 0].tolist() == [0, 1, 1, -1, -1, 1]
    long_only = bare([1] * 6, shorts=False)
    assert hold_the_best(long_only, scores, 1)[:, 0].tolist() == [0, 1, 1, 0, 0, 1]


def test_one_update_of_eg_and_pamr():
    market = bare([[1, 1], [0.6, 0.5]], holds_cash=False)
    odds = np.exp(0.05 * 0.1 / 0.55)
    assert decide("eg", market)[1] == pytest.approx([odds / (1 + odds), 1 / (1 + odds)])
    # The return of 0.6 has to fall to epsilon, 0.5.
    assert decide("pamr", bare([[1, 1], [0.8, 0.4]], False))[1] == pytest.approx([0.25, 0.75])


def test_olmar_buys_what_is_furthest_below_its_average():
    closes = np.array([[1, 1, 1]] * 7 + [[1, 0.8, 1], [0.95, 0.81, 1]])
    assert decide("olmar", bare(closes, holds_cash=False))[-1] == pytest.approx([0, 1, 0])


def test_hindsight_on_covers_example():
    market = bare(np.column_stack([[1, 2] * 5 + [1], 1.001 ** np.arange(11)]))
    assert decide("bcrp", market)[0] == pytest.approx([0.5, 0.5], abs=0.01)
    assert growth("bcrp", market) == pytest.approx(1.125**5, rel=0.01)
    assert growth("best_asset", market) == pytest.approx(1.001**10)


def test_the_best_asset_may_list_late():
    assert growth("best_asset", bare([[1, NAN], [1, 1], [2, 3]])) == pytest.approx(3)


@pytest.mark.parametrize("volatility", [1, 0.01])
def test_min_variance_weighs_independent_assets_by_inverse_variance(volatility):
    closes = planted_closes(800, 2, phi=0) ** (np.array([1, 2]) * volatility)
    decisions = decide("min_variance", market_of(panel_of(closes), "50"))
    assert decisions[0] == pytest.approx([0.8, 0.2], abs=0.04)
    assert np.flatnonzero(~np.isnan(decisions[:, 0])).tolist() == [0, 21, 42]


@pytest.mark.parametrize("assets", [1, 4])
@pytest.mark.parametrize(("name", "phi"), [("ridge", 0.3), ("ridge", -0.3), ("momentum", 0.3)])
def test_the_planted_signal_is_found(name, phi, assets):
    closes = planted_closes(8000, assets, phi)
    market = market_of(panel_of(closes), cost=0, fill="close")
    signal = phi * np.diff(np.log(closes), axis=0)[-1000:]
    top = (signal == signal.max(axis=1, keepdims=True)) & (signal > 0)
    best = market.simulate(np.sign(signal) if assets == 1 else top * 1.0).wealth[-1]
    assert np.log(growth(name, market)) > 0.8 * np.log(best)


@pytest.mark.parametrize("rows", [8, 10_000])
def test_ridges_coefficients_are_scikit_learns(rows):
    rng = np.random.default_rng(0)
    inputs, outcomes = rng.standard_normal((rows, 20), np.float32), rng.uniform(-1, 1, rows)
    alphas = np.array([0.1, 1000])
    expected = [ridge_regression(inputs.astype(float), outcomes, alpha) for alpha in alphas]
    np.testing.assert_allclose(_regress(inputs, outcomes, alphas), expected, rtol=1e-9)


def test_ridge_learns_what_is_true_of_one_asset_only():
    closes = np.hstack([planted_closes(3000, 1, 0.3), planted_closes(3000, 1, -0.3, seed=1)])
    assert growth("ridge", market_of(panel_of(closes), cost=0, fill="close")) > 4


@pytest.mark.parametrize("name", ["ridge", "momentum"])
def test_trading_all_but_stops_when_costs_exceed_the_signal(name):
    market = market_of(panel_of(planted_closes(3000)), cost=0.03, fill="close")
    assert market.simulate(decide(name, market)).turnover.sum() < 20


@pytest.mark.parametrize("name", ["ridge", "momentum"])
def test_shorts_are_used_only_where_allowed(name):
    panel = panel_of(planted_closes(1500))
    assert np.nanmin(decide(name, market_of(panel, "200", fill="close"))) == -1
    assert np.nanmin(decide(name, market_of(panel, "200", fill="close", shorts=False))) == 0


def test_each_fold_learns_from_the_bars_before_it():
    closes = np.vstack([planted_closes(1000, phi=0.5), planted_closes(3000, phi=-0.5, seed=1)])
    split = {"folds": 3, "history": "rolling"}
    market = market_of(panel_of(closes), "3000", split=split, cost=0, fill="close")
    wealth = market.simulate(decide("ridge", market)).wealth
    assert wealth[1000] < 0.5 * wealth[1]
    assert wealth[-1] > 10 * wealth[2000]
