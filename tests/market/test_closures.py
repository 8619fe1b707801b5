"""Closed, halted and delisted are three things."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tapereader
from tapereader.prices.api import inspect_prices
from tests.market.scenes import rough_panel

FREE = {"cost": 0, "fill": "next_close"}
DAYS = pd.date_range("2024-03-01", periods=12)  # From a Friday.
WEEKEND = pd.DataFrame(
    {"COIN": np.linspace(50, 61, 12), "STOCK": np.linspace(100, 111, 12)}, DAYS
).mask(np.outer(DAYS.day_of_week >= 5, [False, True]))


def orders(rows):
    return pd.DataFrame.from_dict(rows, "index", columns=["COIN", "STOCK"]).rename(pd.Timestamp)


def test_an_order_waits_for_its_exchange_and_the_rest_is_not_traded_again():
    result = tapereader.backtest(WEEKEND, weights=orders({"2024-03-01": [0.4, 0.4]}), **FREE)
    coins = 4000 / 51
    on_monday = 6000 + coins * 53
    shares = 0.4 * on_monday / 103
    assert result["final_wealth"] == round(6000 - shares * 103 + coins * 61 + shares * 111, 2)
    assert result["lapsed_orders"] == 0


def test_a_purchase_waits_for_the_sale_that_pays_for_it():
    weights = orders({"2024-03-04": [0, 1], "2024-03-08": [1, 0]})
    result = tapereader.backtest(WEEKEND, weights=weights, **FREE)
    assert result["final_wealth"] == round(10_000 * 110 / 104 * 61 / 60, 2)


def test_a_coin_that_trades_on_a_stocks_holiday_does_not_make_it_a_halt():
    prices = WEEKEND.copy()
    prices.loc["2024-03-11", "STOCK"] = np.nan
    result = tapereader.backtest(prices, weights=orders({"2024-03-08": [0, 1]}), **FREE)
    assert (result["lapsed_orders"], result.holdings["STOCK"].iloc[-1]) == (0, 1)


def test_a_new_order_replaces_one_that_waits():
    weights = orders({"2024-03-01": [0, 1], "2024-03-02": [0, 0]})
    assert tapereader.backtest(WEEKEND, weights=weights, **FREE)["exposure"] == 0


def test_a_stock_is_not_sold_because_the_prices_end_on_a_sunday():
    result = tapereader.backtest(WEEKEND[:10], weights=orders({"2024-03-04": [0, 1]}))
    assert result.holdings["STOCK"].iloc[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("symbol", "lacks", "lapsed"),
    [("7203.T", "2024-03-20", 0), ("7203.T", "2024-03-19", 1), ("TOYOTA", "2024-03-20", 1)],
)
def test_a_calendar_tells_a_holiday_from_a_halt(symbol, lacks, lapsed):
    prices = pd.DataFrame({"SPY": 100.0, symbol: 10.0}, pd.bdate_range("2024-03-11", "2024-03-22"))
    prices.loc[["2024-03-20", lacks], symbol] = np.nan  # Tokyo shuts for the spring equinox.
    weights = pd.DataFrame({symbol: 1.0}, [pd.Timestamp(lacks) - pd.Timedelta(days=1)])
    result = tapereader.backtest(prices, weights=weights, **FREE)
    assert (result["lapsed_orders"], result.holdings[symbol].iloc[-1]) == (lapsed, 1 - lapsed)


def test_a_suspended_share_is_not_traded_at_its_repeated_close():
    days = pd.bdate_range("2024-03-04", periods=6)
    bars = pd.DataFrame({"close": [20, 21, 21, 21, 23, 23.1], "volume": [5, 5, 0, 0, 9, 5]}, days)
    weights = pd.Series(1.0, days[2:3])
    result = tapereader.backtest(bars, weights=weights, **FREE)
    assert (result["final_wealth"], result["lapsed_orders"]) == (10_000, 1)
    # A fund or an index has no volume on any day.
    assert tapereader.backtest(bars.assign(volume=0), weights=weights, **FREE)["exposure"] > 0


def test_orders_that_a_price_limit_turns_away_are_counted():
    days = pd.bdate_range("2024-03-04", periods=4)
    prices, weights = pd.Series([10, 11, 12.1, 12.2], days), pd.Series(1.0, days)
    assert tapereader.backtest(prices, weights=weights, price_limit=0.1)["lapsed_orders"] == 2


def test_a_stock_stays_listed_through_the_night(tmp_path):
    hours = pd.date_range("2024-03-04 14:00", periods=400, freq="h")
    prices = pd.DataFrame({"COIN": 50.0, "STOCK": 100.0}, hours)
    prices.loc[(hours.day_of_week >= 5) | (hours.hour < 14) | (hours.hour > 20), "STOCK"] = np.nan
    bought_once = 10_000 * (1 - 0.001 * 2 / 3)
    assert tapereader.backtest(prices, "ucrp", cost=0.001)["final_wealth"] == pytest.approx(
        bought_once, abs=0.1
    )
    held = tapereader.backtest(prices, "buy_and_hold", start="2024-03-06").holdings
    assert held.iloc[-1].tolist() == pytest.approx([0.5, 0.5], abs=1e-3)
    prices.to_csv(tmp_path / "p.csv")
    kinds = {finding.kind for finding in inspect_prices(tmp_path / "p.csv")[1]}
    assert not kinds & {"halt", "delisting"}


@given(st.integers(0, 999), st.sampled_from(["B", "D", "5h"]), st.integers(2, 59))
def test_later_bars_change_nothing_that_was_said_of_a_bar(seed, freq, bars):
    panel = rough_panel(np.random.default_rng(seed), 60, 3, gaps=0.1, freq=freq)
    for state in "closed", "listed", "traded":
        np.testing.assert_array_equal(getattr(panel[:bars], state), getattr(panel, state)[:bars])
