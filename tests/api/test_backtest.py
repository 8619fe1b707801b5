import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tapereader
from tapereader.baselines.registry import decide, is_fitted
from tapereader.cli import app
from tapereader.errors import TapereaderError
from tapereader.params.baselines import BASELINES
from tapereader.strategies.weights_file import write_decisions
from tests.market.scenes import frame_of, rough_panel
from tests.markets import market_of, panel_of, planted_closes

FLAT = "date,A,B\n2020-01-06,10,20\n2020-01-07,10,20\n2020-01-08,10,20\n"
DAYS = pd.bdate_range("2020-01-06", periods=4)
RISING = pd.DataFrame({"A": [100, 110, 121, 133.1], "B": [50, 50, 50, 40]}, DAYS)
FREE = {"cost": 0, "fill": "close"}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*options, prices=FLAT, weights=None):
        (tmp_path / "p.csv").write_text(prices)
        if weights:
            (tmp_path / "w.csv").write_text(weights)
            options = (*options, "--weights", "w.csv")
        command = ["backtest", "p.csv", *options]
        return CliRunner().invoke(app, command, catch_exceptions=False).stdout

    return run


def weights_on(*days, **columns):
    return pd.DataFrame(columns, DAYS[list(days)])


@pytest.mark.parametrize(
    ("second", "wealth"), [(",", 9900), ("1,0", 9900), ("0,0", 9801), ("0,1", 9702.99)]
)
def test_the_cost_cases(run, second, wealth):
    weights = f"timestamp,A,B\n2020-01-06,1,0\n2020-01-07,{second}\n"
    assert json.loads(run("--cost", "0.01", "--json", weights=weights))["final_wealth"] == wealth


def test_no_cash_keeps_a_baseline_invested(run):
    options = "--strategy", "UCRP", "--cost", "0.01", "--json"
    assert json.loads(run(*options))["exposure"] == pytest.approx(2 / 3, abs=1e-3)
    assert json.loads(run(*options, "--no-cash"))["final_wealth"] == 9900


def test_the_table_names_the_rules_the_benchmark_and_hindsight(run):
    text = run("--strategy", "best_asset", "--cost", "0.01")
    assert all(part in text for part in ("cost 1%", "ucrp", "hindsight", "9,900.00"))


@pytest.mark.parametrize(
    ("name", "assets"),
    [*((name, 4) for name in BASELINES if name != "carry"), ("ridge", 1), ("momentum", 1)],
)
def test_a_studys_decisions_rebuild_its_wealth(tmp_path, name, assets):
    panel = rough_panel(np.random.default_rng(1), 160, assets)
    for values in panel.columns.values():  # A late listing, a halt and a delisting.
        values[:130, 1:2] = values[125:128, 2:3] = values[140:, 3:] = np.nan
    rules = {"cost": 0.001, "price_limit": 0.04, "cash_rate": 0.02}
    market = market_of(panel, "40", **rules)
    decisions, times = decide(name, market), panel.timestamps[120:]
    write_decisions(tmp_path / "w.csv", times, panel.symbols, decisions)
    expected = 10_000 * market.simulate(decisions).wealth
    for asked in {"weights": tmp_path / "w.csv"}, {"strategy": name, "start": times[0]}:
        result = tapereader.backtest(frame_of(panel), **asked, **rules)
        np.testing.assert_allclose(result.wealth, expected, rtol=1e-9)


@pytest.mark.parametrize("name", [name for name in BASELINES if is_fitted(name)])
def test_a_fitted_baseline_walks_forward_from_a_warm_up(name):
    prices = frame_of(panel_of(planted_closes(220, 2)))
    whole, cut = (tapereader.backtest(part, name, **FREE) for part in (prices, prices[:380]))
    pd.testing.assert_frame_equal(whole.decisions[:190], cut.decisions)
    assert not whole.holdings[:91].any(axis=None)
    assert whole.holdings[91:].any(axis=None)
    assert "stays in cash until 2000-05-08" in whole.summary


def test_weights_are_scored_from_their_first_row_and_drift_between_rows():
    result = tapereader.backtest(RISING, weights=weights_on(1, A=[0.5], B=[0.5]), **FREE)
    assert result.wealth.tolist() == pytest.approx([10_000, 10_500, 10_050])
    assert result.benchmark_name == "ucrp"


def test_daily_rows_are_matched_by_date():
    weights = weights_on(1, A=[1])
    for prices, rows in (RISING.shift(16, "h"), weights), (RISING, weights.shift(16, "h")):
        assert tapereader.backtest(prices, weights=rows, **FREE)["final_wealth"] == 12_100


def test_start_and_end_cut_the_weights():
    weights = weights_on(0, 3, A=[1, 0], B=[0, 1])
    result = tapereader.backtest(RISING, weights=weights, start=DAYS[1], end="2020-01-08", **FREE)
    assert result.wealth.tolist() == pytest.approx([10_000, 11_000])


def test_weights_for_one_of_several_assets_may_be_short_and_leave_the_benchmark_whole():
    result = tapereader.backtest(RISING, weights=weights_on(0, B=[-1])["B"], **FREE)
    assert (result["final_wealth"], list(result.holdings)) == (12_000, ["B"])
    assert result.benchmark == tapereader.backtest(RISING, "ucrp", **FREE)


def test_notes_and_totals_among_the_weights_are_passed_over(run):
    rows = "date,A,B,Total,why,who\n2020-01-06,1,0,1,Q1 sale,\n2020-01-07,0,1,1,,\nTotal,1,1,2,,\n"
    assert json.loads(run("--cost", "0.01", "--json", weights=rows))["final_wealth"] == 9702.99


def test_one_return_has_no_sharpe_ratio():
    assert tapereader.backtest(RISING[:2], "ucrp", cost=0.01)["sharpe"] == 0


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({}, "either a strategy or weights"),
        ({"strategy": "ucrp", "weights": weights_on(0, A=[1])}, "not both"),
        ({"strategy": "pmar"}, "Did you mean 'pamr'"),
        ({"strategy": "ridge"}, "learns from the first 90"),
        ({"strategy": "ucrp", "fill": "open"}, "Did you mean 'next_open'"),
        ({"strategy": "ucrp", "cost": -1}, "cost"),
        ({"strategy": "ucrp", "shorts": True}, "`shorts` does nothing on a portfolio"),
        ({"strategy": "ucrp", "interval": "minute"}, "`interval` does nothing"),
        ({"strategy": "ucrp", "start": "2021-01-01"}, "they end at 2020-01-09"),
        ({"strategy": "ucrp", "start": "01/07/2020"}, "YYYY-MM-DD"),
        ({"weights": weights_on(0, A=[-0.5], B=[0.5])}, "long-only"),
        ({"weights": weights_on(0, A=[-0.5]), "shorts": False}, "shorts are turned off"),
        ({"weights": weights_on(0, A=[1]).shift(-1, "D")}, "no bar at 2020-01-05"),
        ({"weights": weights_on(3, A=[1])}, "Nothing to score"),
        ({"weights": [0.5, 0.5]}, "DataFrame"),
    ],
)
def test_faults_are_named(asked, message):
    with pytest.raises(TapereaderError, match=message):
        tapereader.backtest(RISING, **asked)


def test_a_published_benchmark_from_its_file(shared_data):
    path = shared_data / "olps" / "djia.csv"
    result = tapereader.backtest(path, "pamr", cash=False, adjusted=True, **FREE)
    assert result["final_wealth"] == pytest.approx(6800.50, abs=0.01)


def test_the_command_takes_the_headings_that_its_refusal_asks_for(tmp_path):
    (tmp_path / "a.csv").write_text("Date,Wert,Volume\n2020-01-06,10,1\n2020-01-07,11,1\n")
    options = ["--strategy", "buy_and_hold", "--cost", "0", "--fill", "close", "--json"]
    command = ["backtest", str(tmp_path / "a.csv"), *options]
    assert "--column" in str(CliRunner().invoke(app, command).exception)
    result = CliRunner().invoke(app, [*command, "--column", "close=Wert"])
    assert json.loads(result.stdout)["final_wealth"] == 11_000
