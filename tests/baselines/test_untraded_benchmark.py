"""A benchmark whose symbols the market does not trade."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

import tapereader
from tapereader.api.study import _decisions
from tapereader.baselines import benchmark
from tapereader.cli import app
from tapereader.errors import TapereaderError
from tapereader.evaluation.results import Results
from tapereader.flows import incoming
from tapereader.market.opening import open_market
from tapereader.params.markets import FeatureParams
from tapereader.params.study import Params
from tapereader.pipeline import freshness, paths, scripts
from tapereader.pipeline.inputs import inputs_of
from tapereader.pipeline.loading import load_market
from tapereader.signals.forward import score_log
from tapereader.signals.log import Entry
from tapereader.signals.records import Signals
from tests.prices import vendors
from tests.prices.samples import ohlcv, unsplit
from tests.signals.scenes import signal

yahoo = vendors.yahoo
TABLES = {symbol: ohlcv(150, seed) for seed, symbol in enumerate(["A", "Z", "SPY", "AGG"])}
MIX = {"spy": 0.6, "AGG": 0.4}
PICKER = {"symbols": ["A", "Z"], "benchmark": MIX}
COSTS = {"A": {"cost": 0.002, "group": "shares"}, "SPY": {"cost": 0.0001, "holding_cost": 0.01}}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def frame(**changed):
    return pd.concat(TABLES | changed, names=["symbol"]).reset_index()


def folder(**changed):
    Path("prices").mkdir(exist_ok=True)
    for symbol, table in (TABLES | changed).items():
        table.to_csv(f"prices/{symbol}.csv")
    return "prices"


def opened(prices, **settings):
    return open_market(prices, settings, FeatureParams.parse({}))


def wealth(market):
    return market.with_benchmark.simulate(benchmark.decisions(market)).wealth


def paying():
    """SPY with two large dividends, of which the last was paid after these prices end."""
    return TABLES["SPY"].assign(adj_close=TABLES["SPY"]["close"] * np.repeat([0.8, 0.9], 75))


@pytest.mark.parametrize(
    "keys",
    [
        {"start": "2021-05-03", "instruments": COSTS, "cash_rate": 0.03, "fill": "next_open"},
        {"capital": 1e9, "rebalance": "weekly", "target_volatility": 0.05},
        {"resample": "monthly"},
    ],
)
def test_it_earns_what_it_would_in_a_market_that_traded_it(keys):
    prices = frame(SPY=paying())
    apart, within = opened(prices, **PICKER, **keys), opened(prices, benchmark=MIX, **keys)
    assert apart.panel.symbols == ("A", "Z")
    assert_allclose(wealth(apart), wealth(within), rtol=1e-12)
    assert abs(wealth(apart)[-1] - 1) > 0.001


def test_it_is_neither_traded_nor_shown_and_adds_no_bars():
    def rule(prices):
        assert set(prices.columns.get_level_values("symbol")) == {"A", "Z"}
        return 0 * prices["close"] + 0.5

    prices = frame(SPY=ohlcv(230, freq="D", start="2021-02-20"))
    alone = tapereader.backtest(prices, rule, symbols=["A", "Z"])
    judged = tapereader.backtest(prices, rule, **PICKER)
    assert judged.wealth.equals(alone.wealth) and judged.decisions.equals(alone.decisions)


def test_context_can_be_the_benchmark():
    result = tapereader.backtest(frame(), "ucrp", benchmark="SPY", features={"context": ["spy"]})
    assert list(result.decisions) == ["A", "AGG", "Z"] and result.benchmark_name == "SPY"
    assert result.benchmark == tapereader.backtest(frame(), "ucrp", benchmark="SPY").benchmark


def test_on_other_days_it_has_its_latest_close_and_never_a_later_one():
    spy = ohlcv(230, freq="D", start="2021-02-20")
    spy = spy[spy.index.day_of_week != 0]
    keys = {"symbols": ["A"], "benchmark": "SPY", "cost": 0, "fill": "next_close"}
    whole = opened(frame(SPY=spy), **keys)
    known = spy["close"].reindex(whole.panel.timestamps, method="ffill").to_numpy()
    assert_allclose(wealth(whole)[1:], known[1:] / known[1])
    cut = opened(frame(SPY=spy[:"2021-06-07"], A=TABLES["A"][:"2021-06-07"]), **keys)
    assert_array_equal(wealth(cut), wealth(whole)[: len(cut.panel)])


def test_a_holiday_does_not_put_its_week_a_week_late():
    short_week = TABLES["A"].drop(pd.Timestamp("2021-04-02"))
    market = opened(frame(A=short_week), symbols=["A"], benchmark="SPY", resample="weekly")
    fridays = TABLES["SPY"]["close"][4::5]
    assert_allclose(market.panel.benchmark.columns["close"][:, 0], fridays)


def test_an_index_pays_no_impact_and_needs_no_extra_column():
    prices = folder(A=TABLES["A"].assign(mood=1.0), GSPC=TABLES["SPY"][["close"]])
    keys = {"symbols": ["A"], "benchmark": "GSPC", "features": {"extra": ["mood"]}}
    small, large = (
        tapereader.backtest(prices, "buy_and_hold", **keys, capital=c) for c in (1, 1e9)
    )
    assert large["final_wealth"] < small["final_wealth"] - 10
    assert large.benchmark["final_wealth"] == small.benchmark["final_wealth"]


def test_it_is_checked_and_mended_like_any_prices():
    prices = frame(SPY=unsplit(TABLES["SPY"], 70, 2))
    with pytest.raises(TapereaderError, match=r"(?s)benchmark: .*spy.*2:1 split"):
        opened(prices, **PICKER)
    split = {"symbol": "SPY", "date": str(TABLES["SPY"].index[70].date()), "ratio": 2}
    mended = opened(prices, **PICKER, splits=[split], exchange={"SPY": "XNYS"})
    assert_allclose(wealth(mended), wealth(opened(frame(), **PICKER)), rtol=1e-4)
    assert mended.with_benchmark.panel.exchanges == (None, None, None, "XNYS")


def test_prices_that_end_early_are_named():
    found = []
    tapereader.backtest(folder(SPY=TABLES["SPY"][:100]), "ucrp", **PICKER, on_findings=found.extend)
    assert any("end at 2021-07-16, so the benchmark holds cash" in one.message for one in found)


@pytest.mark.parametrize(
    ("stated", "table", "message"),
    [
        ("ucrb", TABLES["SPY"], "benchmark: 'ucrb' is neither.*Did you mean 'ucrp'"),
        ("SPY", TABLES["SPY"][60:], "SPY is not listed on 2021-03-01"),
        ("SPY", ohlcv(40, freq="W-FRI"), "weekly bars, and the market has daily"),
    ],
)
def test_faults_are_named(stated, table, message):
    with pytest.raises(TapereaderError, match=message):
        tapereader.backtest(frame(SPY=table), "ucrp", symbols=["A", "Z"], benchmark=stated)


def test_a_comparison_has_its_decisions_and_a_report():
    keys = {"test": 50, "instruments": COSTS, "limits": {"max_weight": 0.4}, "benchmark": MIX}
    apart = tapereader.compare(frame(), "ucrp", symbols=["A", "Z"], **keys)
    within = tapereader.compare(frame(), "ucrp", **keys)
    assert apart.decisions["benchmark"].iloc[0].to_dict() == {
        "A": 0,
        "Z": 0,
        "AGG": 0.4,
        "spy": 0.6,
    }
    assert list(apart.decisions["ucrp"]) == ["A", "Z"]
    assert_allclose(apart.wealth["benchmark"], within.wealth["benchmark"])
    figures = ["sharpe", "holding_costs_paid", "costs_paid"]
    assert apart.table.loc["benchmark", figures].equals(within.table.loc["benchmark", figures])
    assert "spy 60.0%, AGG 40.0%" in apart.report().read_text()


def study(**market):
    own = market | {"test": 20, "baselines": ["ucrp"]}
    return Params.parse({"markets": {"m": own}, "agents": {}, "runs": {}})


def run(params, *later):
    for stage in ("ingest", "validate", "features", "split", *later):
        scripts.run(stage, params, "m" * (stage == "evaluate"))
    return paths.training_set("m").read_bytes()


def test_a_study_scores_it_and_signals_it_and_retrains_nothing(monkeypatch):
    market = {"source": "file", "path": folder(SPY=paying()), "symbols": ["A", "Z"], "capital": 1e9}
    before, params = study(**market), study(**market, benchmark={"SPY": 0.6, "AGG": 0.4})
    assert run(before) == run(params, "evaluate", "signals")
    for stage in ("ingest", "validate"):
        assert (
            inputs_of(stage, "", before).fingerprint() != inputs_of(stage, "", params).fingerprint()
        )

    stored, scores = load_market("m", params.markets["m"]), Results.load(paths.results("m")).scores
    account = stored.with_benchmark.simulate(_decisions("m", scores, stored)["benchmark"])
    within = opened("prices", benchmark=MIX, capital=1e9)
    assert_allclose(account.wealth, wealth(replace(within, start=stored.test.start)))

    closes = Signals.load(paths.SIGNALS).markets["m"].market_of("benchmark").closes
    assert closes["SPY"] == pytest.approx(TABLES["SPY"]["close"].iloc[-1])
    monkeypatch.setattr("tapereader.params.study.load_params", lambda: params)
    monkeypatch.setattr(freshness, "fresh_signals", lambda params: Signals.load(paths.SIGNALS))
    for strategy, held, absent in (("benchmark", "SPY", " Z "), ("ucrp", " Z ", "SPY")):
        said = CliRunner().invoke(app, ["signal", "--strategy", strategy, "--cash", "1e6"]).stdout
        assert held in said and absent not in said


def test_the_forward_log_scores_it_and_its_own_signals():
    day = "2021-06-01"
    signals = {"mine": signal(A=1), "SPY": signal(SPY=1)}
    entry = Entry(format=1, as_of=day, published=f"{day}T20:00Z", opens="00:00", signals=signals)
    apart, within = (
        opened(frame(), symbols=["A"], benchmark="SPY"),
        opened(frame(), benchmark="SPY"),
    )
    forward = score_log([entry], apart.panel, apart.rules, apart.features)
    assert forward == score_log([entry], within.panel, within.rules)
    assert forward.scores["SPY"].metrics == forward.scores["mine"].passive_metrics


def test_a_vendors_is_downloaded_and_refreshed_with_the_rest(yahoo):
    yahoo.now, params = "2030-01-02 12:00", study(source="yahoo", symbols=["A"], benchmark="^GSPC")
    for bars in (140, 150):
        yahoo.table = TABLES["SPY"][:bars]
        incoming.fetch(params, refresh=True)
        run(params)
        own = load_market("m", params.markets["m"]).panel.benchmark
        assert own.symbols == ("^GSPC",) and own.quoted.sum() == bars
