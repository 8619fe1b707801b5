"""Baselines, rules and weights under a market's mandate, through `compare` and `backtest`."""

import json
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import tapereader
from tapereader.cli import app
from tapereader.errors import TapereaderError
from tests.markets import planted_closes

DAYS = pd.bdate_range("2020-01-01", periods=150, name="date")
PRICES = pd.DataFrame(planted_closes(150, 4), DAYS, list("ABCD"))
PRICES.iloc[:125, 3] = np.nan  # D lists during the test.
RISING = pd.DataFrame({"A": [100, 110, 121], "B": [50, 50, 40], "C": 10}, DAYS[:3])
FREE = {"cost": 0, "fill": "close"}
MANDATES = [
    {"limits": {"max_weight": 0.15}},
    {"limits": {"min_weight": 0.1, "max_weight": 0.4, "net": 1}},
    {"limits": {"min_weight": -0.5, "max_weight": 0.9, "gross": 1.6, "net": 1}},
    {"limits": {"min_weight": -0.7, "gross": 2, "net": 0}, "target_volatility": 0.1},
    {"limits": {"min_weight": -1, "max_weight": 1, "gross": 3}, "target_volatility": 0.3},
    {"target_volatility": 0.05},
]


def compare(strategies, prices=PRICES, **keywords):
    return tapereader.compare(prices, strategies, test=str(DAYS[112].date()), **keywords)


def row(**weights):
    return pd.DataFrame(weights, DAYS[:1])


def bold(prices):
    return 3 * np.sign(prices["close"].diff(3))


def assert_obeyed(decisions, limits, rebalance):
    orders = decisions.dropna(how="all")
    assert len(orders)
    if rebalance != "bar":
        assert orders.index.isin(DAYS[~DAYS.to_period(rebalance[0].upper()).duplicated()]).all()
    listed = orders.where(PRICES.notna())
    assert listed.min(axis=None) >= limits.get("min_weight", 0) - 1e-6
    assert listed.max(axis=None) <= limits.get("max_weight", np.inf) + 1e-6
    assert orders.abs().sum(axis=1).max() <= limits.get("gross", 1) + 1e-6
    if "net" in limits:
        np.testing.assert_allclose(orders.sum(axis=1), limits["net"], atol=1e-5)


@pytest.mark.parametrize(
    ("mandate", "rebalance"), [*zip(MANDATES, cycle(["monthly", "weekly", "bar"]))]
)
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_orders_obey_the_mandate_and_a_backtest_of_them_agrees(mandate, rebalance, seed):
    wild = pd.DataFrame(np.random.default_rng(seed).normal(0, 2, PRICES.shape), DAYS, list("ABCD"))
    strategies = {"rule": bold, "sheet": wild[::3], "olmar": "olmar", "tsmom": "tsmom"}
    keys, limits = {**mandate, "rebalance": rebalance}, mandate.get("limits", {})
    result = compare(strategies, **keys)
    for name in strategies:
        assert_obeyed(result.decisions[name], limits, rebalance)
    for name in "rule", "sheet":
        again = tapereader.backtest(PRICES, weights=result.decisions[name].round(12), **keys)
        np.testing.assert_allclose(again.wealth, result.wealth[name], rtol=1e-6)
        assert_obeyed(again.decisions, limits, rebalance)
    baseline = tapereader.backtest(PRICES, "olmar", start=DAYS[112], **keys)
    pd.testing.assert_frame_equal(baseline.decisions, result.decisions["olmar"])


def test_how_often_the_limits_bit_is_told_only_where_there_are_any():
    sheet = pd.DataFrame({"A": [0.5, 0.2, 0.1, 0.2]}, DAYS[[112, 115, 120, 130]])
    table = compare({"sheet": sheet}, limits={"max_weight": 0.2}).table
    assert table["limited"].to_dict() == {"sheet": 0.25, "ucrp": 0}
    assert "limited" not in compare({"sheet": sheet}, rebalance="weekly").table


def test_cash_stays_cash_and_its_decisions_are_accepted():
    keys = {"limits": {"net": 1}}
    result = compare({"idle": "cash"}, baselines="cash", **keys)
    assert not result.table.loc[["idle", "cash"], "exposure"].any()
    assert tapereader.backtest(PRICES, weights=result.decisions["cash"], **keys)["exposure"] == 0


def test_orders_from_before_the_risk_was_known_are_accepted():
    keys = {"limits": {"min_weight": -1, "gross": 2, "net": 0}, "target_volatility": 0.1}
    first = tapereader.backtest(PRICES, "tsmom", **keys)
    assert not first.decisions[:10].any(axis=None)
    again = tapereader.backtest(PRICES, weights=first.decisions, **keys)
    assert again["final_wealth"] == first["final_wealth"] != 10_000


def test_a_row_is_accepted_when_too_few_assets_are_listed_to_meet_net():
    keys = {"limits": {"max_weight": 0.3, "net": 1}}
    assert (
        tapereader.backtest(PRICES, weights=row(A=0.3, B=0.3, C=0.3, D=0), **keys)["limited"] == 0
    )
    with pytest.raises(TapereaderError, match=r"0\.8, and not `net: 1`"):
        tapereader.backtest(PRICES, weights=row(A=0.3, B=0.3, C=0.2, D=0), **keys)
    with pytest.raises(TapereaderError, match="Too few assets are listed"):
        tapereader.backtest(PRICES, "ucrp", **keys)


def test_a_period_with_no_rebalancing_day_is_refused():
    with pytest.raises(TapereaderError, match="places no order"):
        tapereader.backtest(RISING, weights=row(A=1), start=DAYS[1], rebalance="monthly")


@pytest.mark.parametrize(
    ("weights", "limits", "message"),
    [
        (row(A=0.1, B=0.16), {"max_weight": 0.15}, "2020-01-01, B is at 0.16.*max_weight: 0.15"),
        (row(A=-0.3, B=0.1), {"min_weight": -0.2}, "2020-01-01, A is at -0.3.*min_weight: -0.2"),
        (row(A=-0.3, B=0.1), {"gross": 2}, "A is at -0.3, below `min_weight: 0`"),
        (row(A=-1, B=1.1), {"min_weight": -2, "gross": 2}, "2020-01-01.* 2.1 .*gross: 2.* B"),
        (row(A=0.5, B=0.4), {"net": 1}, "2020-01-01.* 0.9, and not `net: 1`"),
        (row(A=60, B=40), {"gross": 2}, "100 times wealth.*25%"),
        (row(A=1, B=0.5), None, "1.5 times wealth.*`limits` a `gross`"),
        (row(A=0.5, B=-0.5), None, "B at 2020-01-01.*long-only.*`limits` a `min_weight`"),
    ],
)
def test_a_backtest_refuses_weights_that_break_the_limits(weights, limits, message):
    with pytest.raises(TapereaderError, match=message):
        tapereader.backtest(RISING, weights=weights, limits=limits)


def test_a_backtest_refuses_such_a_rule_and_compare_refuses_it_with_no_limits():
    with pytest.raises(TapereaderError, match="below `min_weight: -1`"):
        tapereader.backtest(PRICES, bold, limits={"min_weight": -1, "gross": 20})
    with pytest.raises(TapereaderError, match="`limits` a `gross`"):
        compare({"bold": bold}, rebalance="weekly")


def test_rounding_past_a_limit_is_mended_among_the_assets_named():
    limits = {"max_weight": 2 / 3, "net": 1}
    result = tapereader.backtest(RISING, weights=row(A=0.667, B=0.331), limits=limits, **FREE)
    assert result.decisions.iloc[0].tolist() == pytest.approx([2 / 3, 1 / 3], abs=1e-3)
    assert result.decisions.iloc[0].sum() == pytest.approx(1)
    assert result.decisions.max(axis=None) <= 2 / 3


def test_one_named_asset_may_still_be_short():
    result = tapereader.backtest(RISING, weights=row(B=-2), limits={"gross": 2}, **FREE)
    assert result["final_wealth"] == 14_000


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RISING.to_csv("p.csv")

    def run(options, weights="date,A,B\n2020-01-01,1.5,-1\n"):
        (tmp_path / "w.csv").write_text(weights)
        command = f"backtest p.csv --weights w.csv --fill close --min-weight -1 --gross 3 {options}"
        return CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout

    return run


@pytest.mark.parametrize(
    ("weights", "options"),
    [
        ("date,A,B,Cash\n2020-01-01,1.5,-1,0.5\n", ""),
        ("date;A;B;cash;Net;Gross exposure\n01.01.2020;150%;-100%;50%;50%;250%\n", ""),
        ("date,A,B,cash\n2020-01-01,1.5,-1,1\n", "--futures"),
    ],
)
def test_a_file_of_a_levered_long_short_book(run, weights, options):
    figures = json.loads(run(f"--cost 0 --json {options}", weights))
    assert figures["final_wealth"] == pytest.approx(10_000 * (1 + 1.5 * 0.21 + 0.2))


def test_a_column_that_is_no_total_is_not_passed_over(run):
    with pytest.raises(TapereaderError, match="no symbol 'NET'"):
        run("", "date,A,NET\n2020-01-01,0.7,0.3\n")


def test_the_summary_states_the_costs_the_mandate_and_the_benchmark(run, tmp_path):
    (tmp_path / "i.csv").write_text(
        "symbol,cost,holding_cost\nA,0.001,0.01\nB,0.002,0\nC,0.003,0\n"
    )
    text = run(
        "--instruments i.csv --cash-rate 0.02 --max-weight 2 --net 0.5 --rebalance monthly "
        "--benchmark a=0.6,B=40%"
    )
    for part in (
        "cost 0.1% to 0.3%",
        "holding cost",
        "Cash earns 2% a year, and borrowed cash pays the same",
        "from -100% to 200%",
        "at most 300%, and longs less shorts come to 50%",
        "first bar of each month",
        "60% A and 40% B",
    ):
        assert part in text


def test_ruin_is_dated():
    limits = {"min_weight": -20, "gross": 20}
    result = tapereader.backtest(RISING, weights=row(A=-8), limits=limits, **FREE)
    assert result["final_wealth"] == 0
    assert "lost everything by 2020-01-03" in result.summary
