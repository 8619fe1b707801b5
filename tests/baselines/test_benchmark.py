from dataclasses import replace

import numpy as np
import pytest

from tapereader.baselines import benchmark
from tapereader.errors import TapereaderError
from tapereader.market.market import Market
from tapereader.params.markets import Rules
from tapereader.params.strategies import RuleParams
from tests.markets import panel_of, planted_closes

CLOSES = planted_closes(200, 4)
SYMBOLS = ("AGG", "EG", "SPY", "^GSPC")
TIGHT = {"limits": {"max_weight": 0.1}, "target_volatility": 0.02, "rebalance": "monthly"}


def market_with(stated, closes=CLOSES, **rules):
    panel = replace(panel_of(closes), symbols=SYMBOLS)
    return Market.untrained(panel, Rules.parse({"benchmark": stated, **rules}), start=100)


@pytest.mark.parametrize(
    ("stated", "name"),
    [
        (None, "ucrp"),
        ("Buy-And-Hold", "buy_and_hold"),
        ("spy", "SPY"),
        ("eg", "eg"),
        ("EG", "benchmark"),
        ("^GSPC", "benchmark"),
        ({"SPY": 0.6, "cash": 0.4}, "benchmark"),
    ],
)
def test_its_name_is_fit_for_a_file_of_its_own(stated, name):
    assert benchmark.name(market_with(stated)) == name


def test_fixed_weights_are_restored_each_month_whatever_the_limits_and_the_target():
    market = market_with({"spy": 0.9, "AGG": 0.6}, **TIGHT)
    decisions = benchmark.decisions(market)
    placed = ~np.isnan(decisions[:, 0])
    days = market.panel.timestamps[100:][placed].strftime("%m-%d")
    assert days.tolist() == ["06-01", "07-03", "08-01", "09-01", "10-02"]
    assert (decisions[placed] == [0.6, 0, 0.9, 0]).all()


def test_a_symbol_is_ordered_until_it_is_bought_and_then_held():
    halted = CLOSES.copy()
    halted[101, 2] = np.nan
    market = market_with("SPY", halted, cost=0, fill="next_close")
    decisions = benchmark.decisions(market)
    assert np.flatnonzero(decisions[:, 2] == 1).tolist() == [0, 1]
    assert market.simulate(decisions).wealth[-1] == pytest.approx(CLOSES[-1, 2] / CLOSES[102, 2])


def test_a_baseline_follows_the_risk_target_and_the_days_but_no_limit():
    loose, tight = (
        benchmark.decisions(market_with(None, **TIGHT | {"target_volatility": target}))
        for target in (0.06, 0.03)
    )
    assert (~np.isnan(loose[:, 0])).sum() == 5
    assert np.nanmax(loose) > 0.15
    np.testing.assert_allclose(loose, 2 * tight)


@pytest.mark.parametrize("stated", ["ridge", "tsmom", "SPY", {"SPY": 0.6, "AGG": 0.4}])
def test_cutting_the_future_changes_no_order(stated):
    whole, cut = (benchmark.decisions(market_with(stated, CLOSES[:n], **TIGHT)) for n in (200, 160))
    np.testing.assert_allclose(whole[:60], cut, atol=1e-12)


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ("bcrp", "hindsight"),
        ("SPYY", "Did you mean 'SPY'"),
        ("ucrb", "Did you mean 'ucrp'"),
        ({"SPY": 0.6, "AGGG": 0.4}, "Did you mean 'AGG'"),
        ({"SPY": 60, "AGG": 40}, "100 times wealth.*0.6"),
        ({"SPY": "60%"}, "shares of wealth"),
        ({"SPY": 0.5, "spy": 0.5}, "twice"),
        ({"SPY": 0.5, "cash": 0.4}, "sum to 0.9"),
        ({}, "holds nothing"),
        (600519, "quotes"),
        ("EG", "not listed on 2000-05-22.*2000-06-19 or later"),
        ("SPY", "spy is the name of the benchmark"),
    ],
)
def test_faults_are_named(stated, message):
    late = CLOSES.copy()
    late[:120, 1] = np.nan
    with pytest.raises(TapereaderError, match=message):
        benchmark.refuse_unfit(market_with(stated, late), {"spy": RuleParams(rule="olmar")})


@pytest.mark.parametrize("stated", ["momentum", "ridge", "tsmom", "equal_risk"])
@pytest.mark.parametrize(
    "limits", [{"max_weight": 0.1, "min_weight": 0}, {"net": 1, "gross": 1.01}]
)
def test_a_baseline_does_not_plan_for_the_limits_or_borrow_without_a_reason(stated, limits):
    free, limited = (benchmark.decisions(market_with(stated, limits=own)) for own in (None, limits))
    np.testing.assert_array_equal(limited, free)


@pytest.mark.parametrize("rules", [{"target_volatility": 0.3}, {}])
def test_a_long_short_markets_benchmark_is_short_and_borrows_whatever_the_caps(rules):
    tight, wide = (
        benchmark.decisions(market_with("momentum", limits=limits, **rules))
        for limits in ({"min_weight": -0.1, "gross": 1.1, "net": 0}, {"min_weight": -3, "gross": 9})
    )
    np.testing.assert_array_equal(tight, wide)
    assert np.nanmin(tight) < -0.2 and np.nanmax(np.abs(tight).sum(axis=1)) > 1.2
