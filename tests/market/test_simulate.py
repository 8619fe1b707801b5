import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from tapereader.market import ledger
from tapereader.market.compounding import between
from tapereader.market.ops import NUMPY
from tapereader.market.simulate import simulate
from tapereader.market.tape import make_tape
from tapereader.params.markets import Rules
from tapereader.prices.panel import Panel
from tests.market.scenes import books, count_shares, rough_panel, scenes, varied_costs
from tests.markets import panel_of

NAN = np.nan


def account_of(panel, decisions, **rules):
    rules = Rules(**{"cost": 0, "fill": "close"} | rules)
    decisions = np.reshape(decisions, (len(panel), -1)).astype(float)
    return simulate(decisions, make_tape(panel, rules))


def step_by_step(decisions, tape):
    held, wealth = np.zeros(decisions.shape[1]), [1.0]
    for bar, target in enumerate(decisions[:-1]):
        keep = np.isnan(target).all(keepdims=True)
        done = ledger.step(NUMPY, held, np.nan_to_num(target), keep, tape.at(bar))
        held, growth = done.weights, done.growth
        wealth.append(wealth[-1] * growth[0])
    return wealth


@settings(max_examples=150)
@given(scenes())
def test_it_equals_a_loop_of_steps_and_an_account_that_counts_shares(scene):
    tape = make_tape(scene.panel, scene.rules)
    account = simulate(scene.decisions, tape)
    if tape.closed is None:  # The ledger alone does not remember an order that waits.
        looped = step_by_step(scene.decisions, tape)
        np.testing.assert_allclose(account.wealth, looped, rtol=1e-9)
    for name, expected in count_shares(*scene)._asdict().items():
        np.testing.assert_allclose(getattr(account, name), expected, 1e-8, 1e-10, err_msg=name)


@given(scenes(levered=True))
def test_costs_by_bar_and_asset_shorts_and_leverage_agree_with_counting_shares(scene):
    costs = varied_costs(scene.panel)
    account = simulate(scene.decisions, make_tape(scene.panel, scene.rules)._replace(cost=costs))
    for name, expected in count_shares(*scene, costs)._asdict().items():
        np.testing.assert_allclose(getattr(account, name), expected, 1e-8, 1e-10, err_msg=name)


@settings(max_examples=100)
@given(books())
def test_side_files_impact_and_futures_agree_with_a_brokers_account(scene):
    account = simulate(scene.decisions, make_tape(scene.panel, scene.rules))
    for name, expected in count_shares(*scene)._asdict().items():
        np.testing.assert_allclose(getattr(account, name), expected, 1e-8, 1e-10, err_msg=name)


@settings(max_examples=60)
@given(books())
def test_a_tape_of_the_trading_days_alone_gives_the_same_wealth(scene):
    """But for what it cannot see between them: a waiting order, a delisting, or ruin."""
    tape = make_tape(scene.panel, scene.rules).as_known()._replace(closed=None)
    days = np.union1d(np.flatnonzero(~np.isnan(scene.decisions[:, 0])), [len(scene.panel) - 1])
    daily = simulate(scene.decisions, tape).wealth[days]
    short_tape, orders = between(tape, days), scene.decisions[days]
    for wealth in (simulate(orders, short_tape).wealth, np.array(step_by_step(orders, short_tape))):
        np.testing.assert_allclose(wealth[daily > 0] * daily[0], daily[daily > 0], rtol=1e-8)


def test_long_and_overlapping_halts_are_settled_in_order():
    rng = np.random.default_rng(0)
    panel = rough_panel(rng, 400, 4, gaps=0.1)
    for values in panel.columns.values():
        values[50:200, 0] = values[150:300, 1] = NAN
    tape, decisions = make_tape(panel, Rules()), rng.dirichlet(np.ones(4), 400)
    wealth = simulate(decisions, tape._replace(cost=0.001)).wealth
    np.testing.assert_allclose(
        wealth, step_by_step(decisions, tape._replace(cost=0.001)), rtol=1e-9
    )


@pytest.mark.parametrize(
    ("fill", "price"),
    [("close", 100), ("next_open", 102), ("next_average", 104), ("next_close", 105)],
)
def test_each_fill_trades_at_its_price(fill, price):
    panel = panel_of([100, 105], open=[90, 102], high=[100, 108], low=[80, 101])
    assert account_of(panel, [1, 1], fill=fill).wealth[-1] == pytest.approx(105 / price)


def test_the_last_decision_costs_nothing():
    account = account_of(panel_of([1, 1]), [0, 1], cost=0.01)
    assert (account.wealth[-1], account.turnover.sum(), account.costs.sum()) == (1, 0, 0)


def test_wealth_that_reaches_zero_stays_there():
    account = account_of(panel_of([1, 1.5, 2.5, 1, 3]), [-1, NAN, NAN, 1, 1])
    assert account.wealth == pytest.approx([1, 0.5, 0, 0, 0])
    assert not account.weights[2:].any()


def test_cash_earns_and_shorts_pay_by_the_calendar():
    panel = panel_of([1, 1], freq="1461D")
    assert account_of(panel, [0, 0], cash_rate=0.1).wealth[-1] == pytest.approx(1.1**4)
    assert account_of(panel, [-1, -1], borrow_rate=0.1).wealth[-1] == pytest.approx(2 - 1.1**4)


@pytest.mark.parametrize(
    ("weight", "futures", "wealth"),
    [
        (3, False, 3 * 1.5 - 2 * 1.1**4),
        (-1, False, 2 * 1.1**4 - 1.5),
        (3, True, 1.1**4 + 3 * 0.5),
        (-1, True, 1.1**4 - 0.5),
    ],
)
def test_shares_borrow_or_raise_cash_and_futures_do_neither(weight, futures, wealth):
    panel = panel_of([100, 150], freq="1461D")
    account = account_of(panel, [weight, NAN], cash_rate=0.1, futures=futures)
    assert account.wealth[-1] == pytest.approx(wealth)


def test_variation_margin_earns_interest_from_the_day_that_it_is_paid():
    panel = panel_of([100, 150, 120], freq="1461D")
    account = account_of(panel, [2, NAN, NAN], cash_rate=0.1, futures=True)
    assert account.wealth[-1] == pytest.approx((1.1**4 + 2 * 0.5) * 1.1**4 - 2 * 0.3)


def test_each_asset_pays_its_own_costs_to_trade_and_to_hold(tmp_path):
    (path := tmp_path / "own.csv").write_text("symbol,cost,holding_cost\nS01,0.02,0.03\nS00,,0.01")
    rules = {"instruments": str(path), "cost": 0.01, "borrow_rate": 0.02}
    account = account_of(panel_of(np.ones((2, 2)), "1461D"), [[2, -1], [NAN, NAN]], **rules)
    after_trading = 1 / (1 + 2 * 0.01 / 0.99 + 0.02)
    assert account.wealth[-1] == pytest.approx(after_trading * (2 * 0.99**4 - 1.05**4))


def test_impact_is_the_square_root_law_at_the_stated_capital_whatever_wealth_is():
    closes = np.exp(0.02 * np.arange(100))
    orders = np.full(100, NAN)
    orders[[70, 98]] = -0.25, 0
    rules = {"capital": 4e6, "impact": 0.5}
    account = account_of(panel_of(closes, volume=1e8 / closes), orders, **rules)
    to_sell, to_buy = (0.5 * 0.02 * (4e6 * x / 1e8) ** 0.5 for x in (0.25, -account.weights[98, 0]))
    assert account.costs[70] == pytest.approx(to_sell * -account.changes[70, 0])
    bought = account.wealth[98] * account.changes[98, 0]
    assert account.costs[98] == pytest.approx(bought * to_buy / (1 - to_buy))


def test_nothing_is_held_before_it_lists():
    account = account_of(panel_of([[1, NAN], [1, NAN], [1, 10], [1, 20]]), [[0, 1]] * 4)
    assert account.weights[:, 1] == pytest.approx([0, 0, 0, 1])
    assert account.wealth[-1] == pytest.approx(2)


def test_a_halted_asset_cannot_be_sold():
    account = account_of(panel_of([[1, 10], [1, NAN], [1, 5]]), [[0, 1], [1, 0], [1, 0]])
    assert account.wealth == pytest.approx([1, 1, 0.5])


@pytest.mark.parametrize("fill", ["close", "next_close"])
def test_an_asset_whose_prices_end_is_sold_at_the_last_one(fill):
    panel = panel_of([[1, 10], [1, 10], [1, 12], [1, NAN], [1, NAN]])
    account = account_of(panel, [[0, 1]] + [[NAN, NAN]] * 4, cost=0.01, fill=fill)
    assert account.wealth[-1] == pytest.approx(1.2 * 0.99**2)
    assert not account.weights[3:].any()


def test_price_limits_count_from_the_previous_days_close():
    minutes = ["2020-01-06 15:00", "2020-01-07 10:00", "2020-01-07 10:01", "2020-01-07 10:02"]
    up, down = (
        Panel(pd.DatetimeIndex(minutes), ("A",), panel_of(closes).columns)
        for closes in ([100, 105, 110, 108], [100, 95, 90, 92])
    )
    assert account_of(up, [0, 0, 1, 1], price_limit=0.1).weights[-1] == 0
    assert account_of(up, [1, 1, 0, 0], price_limit=0.1).weights[-1] == 0
    assert account_of(down, [1, 1, 0, 0], price_limit=0.1).weights[-1] == 1
    assert account_of(down, [0, 0, 1, 1], price_limit=0.1).weights[-1] == 1
