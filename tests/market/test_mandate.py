import gymnasium
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tapereader
from tapereader.errors import TapereaderError
from tapereader.market.market import Market
from tapereader.market.ops import BATCH
from tapereader.params.idle import refuse_idle
from tapereader.params.markets import FeatureParams, Rules
from tapereader.prices.periods import first_bars
from tests.market.mandates import MANDATES, assert_obeys
from tests.market.scenes import frame_of, rough_panel, with_other_future
from tests.markets import market_of, panel_of, planted_closes

BARS, START = 90, 30


def market_under(panel, **rules):
    return Market.untrained(panel, Rules(**rules), FeatureParams(window=2), START)


def wishes(rng, assets):
    """Of every size and sign, with rows of cash and rows of no order."""
    wanted = rng.standard_normal((BARS - START, assets)) * rng.choice([0.01, 0.3, 5], (1, 1))
    wanted *= rng.random(wanted.shape) < 0.7
    wanted[rng.random(len(wanted)) < 0.3] = np.nan
    return wanted


@pytest.mark.parametrize(
    ("limits", "wanted", "allowed"),
    [
        ({"max_weight": 0.4}, [0.9, 0.1, 0], [0.4, 0.1, 0]),
        ({"max_weight": 0.4}, [0.3, -0.2, 0.2], [0.3, 0, 0.2]),
        ({"max_weight": 0.6}, [2, 1, 1], [0.5, 0.25, 0.25]),
        ({"net": 1}, [0.3, 0.1, 0], [0.75, 0.25, 0]),
        ({"net": 1, "max_weight": 0.5}, [1, 0, 0], [0.5, 0.25, 0.25]),
        ({"net": 1}, [0, 0, 0], [1 / 3] * 3),
        ({"min_weight": -1, "net": 0}, [1, 0, 0], [0.5, -0.25, -0.25]),
        ({"min_weight": -1, "net": 0}, [0.2, 0.2, 0.2], [0, 0, 0]),
        ({"min_weight": -0.5, "gross": 2}, [1.2, -0.7, 0], [1.2, -0.5, 0]),
        ({"min_weight": 0.1}, [1, 0, 0], [0.8, 0.1, 0.1]),
    ],
)
def test_worked_cases(limits, wanted, allowed):
    market = market_under(panel_of(planted_closes(BARS, 3)), limits=limits)
    orders = market.orders(np.array([wanted, allowed], float))
    assert_allclose(orders.decisions, [allowed, allowed], atol=1e-12)
    assert orders.limited.tolist() == [True, False]


@settings(max_examples=8)
@given(seed=st.integers(0, 10**6))
@pytest.mark.parametrize("name", MANDATES)
def test_orders_obey_the_mandate_and_are_left_alone_a_second_time(name, seed):
    rng = np.random.default_rng(seed)
    market = market_under(rough_panel(rng, BARS, 12, gaps=0.05), **MANDATES[name])
    decisions = market.orders(wishes(rng, 12)).decisions
    assert_obeys(decisions, market)
    assert_allclose(market.orders(decisions.round(12)).decisions, decisions, atol=1e-9)
    if target := market.rules.target_volatility:
        mandate = market.mandate.at(slice(START, None))
        assert np.nanmax(mandate.volatility(BATCH, decisions)) == pytest.approx(target, rel=0.5)
        assert np.nanmax(mandate.volatility(BATCH, decisions)) < target * 1.0001


@settings(max_examples=5)
@given(seed=st.integers(0, 10**6), bar=st.integers(START, BARS - 2))
@pytest.mark.parametrize("name", MANDATES)
def test_replacing_or_cutting_the_future_changes_no_earlier_order(name, seed, bar):
    rng = np.random.default_rng(seed)
    panel, future = (rough_panel(rng, BARS, 6, gaps=0.05) for _ in range(2))
    wanted, known = wishes(rng, 6), bar + 1 - START
    first = market_under(panel, **MANDATES[name]).orders(wanted).decisions
    for other in (with_other_future(panel, bar, future), panel[: bar + 1]):
        again = market_under(other, **MANDATES[name]).orders(wanted[: len(other) - START])
        assert_allclose(again.decisions[:known], first[:known], atol=1e-12)


@settings(max_examples=5)
@given(seed=st.integers(0, 10**6))
@pytest.mark.parametrize("name", MANDATES)
def test_the_environment_and_the_backtest_give_the_same_wealth(name, seed):
    rng = np.random.default_rng(seed)
    panel = rough_panel(rng, BARS, 12, gaps=0.1)
    vars(panel)["closed"] = panel.listed & ~panel.quoted & (rng.random(panel.quoted.shape) < 0.7)
    market, wanted = market_under(panel, **MANDATES[name]), np.nan_to_num(wishes(rng, 12))
    env = gymnasium.make("tapereader/Portfolio-v0", prices=market).unwrapped
    env.reset()
    wealth = [env.step(row)[4]["wealth"] for row in wanted[:-1]]
    decisions = market.orders(wanted).decisions
    assert_allclose(env.decisions, decisions[:-1], atol=1e-12)
    assert_allclose(wealth, market.simulate(decisions).wealth[1:], rtol=1e-9)


@pytest.mark.parametrize(
    "rules",
    [
        {"rebalance": "weekly"},
        {"limits": {"min_weight": -0.3, "gross": 2}, "capital": 1e3},
        {"target_volatility": 0.5, "limits": {"gross": 3}, "rebalance": "weekly", "futures": True},
    ],
)
def test_so_does_the_environment_of_one_asset(rules):
    rng = np.random.default_rng(0)
    market, wanted = market_under(rough_panel(rng, BARS, 1), **rules), wishes(rng, 1).clip(-1, 1)
    wanted[~market.mandate.due[START:, 0] if "rebalance" in rules else []] = np.nan
    env = gymnasium.make("tapereader/SingleAsset-v0", prices=market, actions="weights").unwrapped
    env.reset()
    wealth = [env.step(row)[4]["wealth"] for row in wanted[:-1]]
    assert_allclose(wealth, market.simulate(market.orders(wanted).decisions).wealth[1:], rtol=1e-9)


def test_an_order_waits_for_the_first_bar_of_the_next_month_and_is_placed_once():
    market = market_under(panel_of(planted_closes(BARS, 2)), rebalance="monthly")
    wanted = np.full((BARS - START, 2), np.nan)
    wanted[:2] = [[1, 0], [0.2, 0.3]]
    decisions = market.orders(wanted).decisions
    [placed] = np.flatnonzero(~np.isnan(decisions[:, 0]))
    assert str(market.panel.timestamps[START + placed].date()) == "2000-03-01"
    assert_array_equal(decisions[placed], [0.2, 0.3])


def test_hourly_bars_are_rebalanced_on_each_days_first():
    market = market_under(panel_of(planted_closes(BARS, 2), "bh"), rebalance="daily")
    assert_array_equal(market.mandate.due[:, 0], market.panel.timestamps.hour == 9)


def test_a_capped_asset_leaves_its_risk_to_the_others():
    closes = planted_closes(600, 5, phi=0) ** np.array([0.02, 1, 1, 1, 1])
    rules = {"limits": {"max_weight": 0.5, "gross": 3}, "target_volatility": 0.1}
    market = market_under(panel_of(closes), **rules)
    account = market.simulate(market.orders(np.tile([50.0, 1, 1, 1, 1], (570, 1))).decisions)
    assert np.diff(np.log(account.wealth)).std() * 261**0.5 == pytest.approx(0.1, rel=0.2)


@pytest.mark.parametrize(
    ("rules", "assets", "reason"),
    [
        (
            {"limits": {"max_weight": 0.1, "net": 1}},
            5,
            "5 assets .* come to 0.5, short of `net: 1`",
        ),
        ({"limits": {"min_weight": 0.3}}, 5, "come to 1.5, over `gross: 1`"),
        ({"limits": {"min_weight": 0.2, "net": 0.5}}, 3, "over `net: 0.5`"),
        ({"limits": {"min_weight": -0.1, "net": -1}}, 5, "come to -0.5, over `net: -1`"),
        ({"limits": {"min_weight": 0.3, "max_weight": 0.2}}, None, "is above `max_weight"),
        ({"limits": {"max_weight": 15}}, None, "For 15%, write 0.15"),
        ({"limits": {"max_weight": 0}}, 2, "allows no long position"),
        ({"limits": {"net": 1.5}}, None, "needs a `gross` of at least 1.5"),
        ({"limits": {"net": 0}}, None, "needs short positions"),
        ({"limits": {"net": 0, "min_weight": -1}}, 1, "another that is short"),
        ({"limits": {"min_weight": -1}, "shorts": False}, None, "`shorts` is false"),
        ({"limits": {"net": 1}, "target_volatility": 0.1}, None, "must be free to change"),
        ({"impact": 2}, None, "does nothing without `capital`"),
        ({"futures": True, "borrow_rate": 0.01}, None, "are not borrowed"),
    ],
)
def test_settings_that_cannot_hold_together_are_refused(rules, assets, reason):
    with pytest.raises(TapereaderError, match=reason):
        refuse_idle(Rules.parse(rules), assets)


def test_a_mandate_that_the_test_period_cannot_meet_is_refused():
    closes = planted_closes(200, 3)
    with pytest.raises(TapereaderError, match="places no order from 2000-09-04 to 2000-09-21"):
        market_of(panel_of(closes[:190]), test="15", rebalance="monthly")
    with pytest.raises(TapereaderError, match="the risk of 20 returns, and there are only 21 bars"):
        tapereader.backtest(frame_of(panel_of(closes[:21])), "ucrp", target_volatility=0.1)
    closes[:180, 0] = np.nan
    with pytest.raises(TapereaderError, match="30 bars, the last of them 2000-09-08: 2 assets"):
        market_of(panel_of(closes), test="50", limits={"max_weight": 0.4, "net": 1})


def test_a_sunday_opens_the_week_where_saturday_is_the_weekend():
    days = pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu")
    market = market_under(panel_of(planted_closes(BARS, 2), days), rebalance="weekly")
    assert set(market.panel.timestamps[market.mandate.due[:, 0]][1:].day_name()) == {"Sunday"}


def test_later_trading_hours_move_no_earlier_rebalancing_bar():
    hours = pd.date_range("2021-01-03 18:00", periods=1500, freq="h")
    hours = hours[(hours + pd.Timedelta(hours=6)).day_of_week < 5]
    usual = hours[~hours.hour.isin([16, 17])]
    extended = usual.union(hours[800:])
    assert_array_equal(first_bars(usual, "daily")[:700], first_bars(extended, "daily")[:700])
    assert set(usual[first_bars(usual, "daily")].hour) == {18}


def test_a_long_short_order_is_finished_when_a_closed_exchange_opens():
    closes = np.ones((8, 3))
    closes[4, 0] = np.nan
    panel = panel_of(closes)
    vars(panel)["closed"] = np.isnan(closes)
    decisions = np.full((8, 3), np.nan)
    decisions[[0, 3]] = [[1, -0.5, -0.5], [0, 1, -1]]
    account = Market.untrained(panel, Rules(cost=0)).simulate(decisions)
    assert_allclose(account.weights[-1], [0, 1, -1], atol=1e-12)


def test_flat_is_flat_after_a_long_that_could_not_be_taken():
    market = Market.untrained(
        panel_of(planted_closes(BARS)), Rules(target_volatility=0.1), FeatureParams(window=2)
    )
    env = gymnasium.make("tapereader/SingleAsset-v0", prices=market).unwrapped
    env.reset()
    held = [env.step(action)[0][-1] for action in [2, *[1] * 40, 2]]
    assert not any(held[:-1]) and held[-1] > 0
    assert env.decisions.iloc[-1].item() == market.orders(np.ones((BARS, 1))).decisions[43].item()
