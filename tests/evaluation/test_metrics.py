import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import linregress
from skfolio import Portfolio

from tapereader.evaluation.metrics import measure
from tests.evaluation.scripted import constant, trend_follower
from tests.markets import market_of, panel_of, planted_closes


def measured(market, decisions):
    return measure(market.simulate(decisions), market, market.simulate(constant(market, 1)))


def held(closes, freq="B", **rules):
    market = market_of(panel_of(closes, freq), test=str(len(closes) - 100), **rules)
    return measured(market, constant(market, 1))


def test_metrics_agree_with_skfolio_and_scipy():
    market = market_of(panel_of(planted_closes(1500)))
    per_year, decisions = market.panel.bars_per_year, trend_follower(market)
    ours, passive = (
        wealth[1:] / wealth[:-1] - 1
        for wealth in (market.simulate(rows).wealth for rows in (decisions, constant(market, 1)))
    )
    theirs = Portfolio(
        ours[:, None], [1], annualization_factor=per_year, compounded=True, min_acceptable_return=0
    )
    growth, line = theirs.cumulative_returns[-1], linregress(passive, ours)
    annual_return = growth ** (per_year / len(ours)) - 1
    expected = {
        "final_wealth": 10_000 * growth,
        "annual_return": annual_return,
        "volatility": theirs.annualized_standard_deviation,
        "sharpe": theirs.annualized_sharpe_ratio,
        # skfolio divides the squared losses by n - 1, and Sortino by n.
        "sortino": theirs.annualized_sortino_ratio * np.sqrt(len(ours) / (len(ours) - 1)),
        "max_drawdown": theirs.max_drawdown,
        "calmar": annual_return / theirs.max_drawdown,
        "alpha": line.intercept * per_year,
        "beta": line.slope,
    }
    found = measured(market, decisions)
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-6, abs=1e-4)


def test_turnover_exposure_and_costs_of_one_round_trip():
    market = market_of(panel_of(np.full(105, 50.0), "D"), test="5", cost=0.01)
    found = measured(market, np.array([[1], [np.nan], [0], [np.nan], [np.nan]]))
    assert found["costs_paid"] == pytest.approx(10_000 * (1 - 0.99**2))
    assert found["exposure"] == 0.5
    assert found["turnover"] == pytest.approx((0.99 + 1) / 4 * 365.25, abs=1e-3)


def test_falling_wealth_has_a_negative_sharpe_ratio_and_flat_wealth_none():
    assert held(100 * 0.99 ** np.arange(200), cost=0, fill="close")["sharpe"] < 0
    assert held(np.full(200, 100.0), cost=0)["sharpe"] == 0


@pytest.mark.parametrize(("freq", "per_year"), [("W", 52.18), ("D", 365.25), ("h", 8766)])
def test_each_kind_of_bar_is_annualised_at_its_own_rate(freq, per_year):
    closes = planted_closes(2400)[:, 0]
    returns = closes[101:] / closes[100:-1] - 1
    expected = returns.mean() / returns.std(ddof=1) * np.sqrt(per_year)
    assert held(closes, freq, cost=0, fill="close")["sharpe"] == pytest.approx(expected, rel=2e-3)


def test_cash_earns_its_rate_and_has_no_sharpe_ratio():
    market = market_of(panel_of(planted_closes(1200)), cash_rate=0.04)
    found = measured(market, constant(market, 0))
    assert found["annual_return"] == pytest.approx(0.04, abs=1e-4)
    assert found["sharpe"] == found["sortino"] == found["calmar"] == found["alpha"] == 0


@given(
    moves=st.lists(st.floats(-3, 3), min_size=2, max_size=8),
    position=st.sampled_from([-1, 0, 1]),
    freq=st.sampled_from(["min", "B"]),
)
def test_every_figure_is_finite_even_in_ruin(moves, position, freq):
    closes = np.exp(np.cumsum([0.0] * 100 + moves))
    market = market_of(panel_of(closes, freq), test=str(len(moves)))
    found = measured(market, constant(market, position))
    json.dumps(found, allow_nan=False)
    assert 0 <= found["max_drawdown"] <= 1
    assert found["annual_return"] >= -1
