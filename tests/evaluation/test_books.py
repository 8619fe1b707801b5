"""Long-short and levered books, costs by asset, and the user's benchmark, up to the report."""

from dataclasses import replace

import numpy as np
import pytest

from tapereader.evaluation.judge import judge
from tapereader.evaluation.metrics import measure
from tapereader.evaluation.results import Results
from tapereader.market.market import Market
from tapereader.params.markets import MarketParams
from tapereader.params.strategies import RuleParams
from tapereader.params.study import Params
from tapereader.pipeline.inputs import inputs_of
from tapereader.report import answers, figures, page, records
from tapereader.report.sections import behaviour
from tapereader.report.study import Study
from tapereader.strategies.kinds import Baseline
from tapereader.strategies.strategy import Entrant
from tests.evaluation.scripted import constant, trend_follower
from tests.markets import market_of, panel_of, planted_closes

PANEL = replace(panel_of(planted_closes(300, 3)), symbols=("<i>A", "B", "C"))
LEVERED = {"min_weight": -100, "gross": 100}


def judged(strategies, panel=PANEL, **keys):
    given = {"source": "file", "path": "p.csv", "test": "150", "fill": "close", "baselines": []}
    settings = MarketParams.parse(given | keys)
    market = Market.of(panel, settings)
    entrants = {
        name: Baseline(one) if isinstance(one, str) else Entrant(one(market))
        for name, one in strategies.items()
    }
    scores = judge(market, settings, entrants).scores
    params = Params.of({"m": settings}, {"m": dict.fromkeys(strategies, RuleParams(rule="cash"))})
    return scores, Study.of(params, {"m": Results(scores=scores)}, {})


def holding(*weights):
    return lambda market: constant(market, *weights)


@pytest.fixture
def instruments(tmp_path):
    def write(times=1.0):
        path = tmp_path / f"{times}.csv"
        rows = ("<i>A", 0.0002, "<b>x"), ("B", 0.0004, "<b>x"), ("C", 0.0008, "")
        lines = [f"{symbol},{times * cost},0.02,{group}" for symbol, cost, group in rows]
        path.write_text("\n".join(["symbol,cost,holding_cost,group", *lines]))
        return str(path)

    return write


def test_costs_by_asset_are_stressed_together_and_break_even_is_their_multiple(instruments):
    scores, study = judged({"trend": trend_follower}, instruments=instruments())
    trend = scores.agents["trend"]
    assert trend.traded.wealth_by_cost[scores.costs == 1] == trend.traded.metrics["final_wealth"]
    level = judged({"trend": trend_follower}, instruments=instruments(trend.break_even_cost))[0]
    ours, theirs = (one.metrics["final_wealth"] for one in level.strategies.values())
    assert ours == pytest.approx(theirs, rel=2e-3)
    assert "paying 0.02% to 0.08% a trade" in answers.markdown(study)


def test_holding_costs_are_all_that_flat_prices_lose(instruments):
    panel = replace(panel_of(np.full((300, 3), 10.0)), symbols=PANEL.symbols)
    market = market_of(panel, "150", instruments=instruments(0), borrow_rate=0.05, limits=LEVERED)
    account = market.simulate(constant(market, 2, -1, 0.5))
    found = measure(account, market, account)
    assert found["holding_costs_paid"] == pytest.approx(10_000 - found["final_wealth"], abs=0.02)
    assert found["holding_costs_paid"] > 500
    assert (found["exposure"], found["net_exposure"]) == pytest.approx((3.5, 1.5), abs=0.01)


def test_the_report_of_a_long_short_book_against_fixed_weights(instruments):
    strategies = {"book": holding(2, -1, -0.5), "ruined": holding(0, 100, 0)}
    keys = {"instruments": instruments(), "limits": LEVERED, "benchmark": {"<i>A": 0.6, "B": 0.4}}
    scores, study = judged(strategies, **keys)
    groups = scores.strategies["book"].groups
    assert (groups["<b>x"].gross, groups["<b>x"].net) == pytest.approx((3, 1), abs=0.02)
    assert groups["no group"].net == pytest.approx(-0.5, abs=0.01)
    assert scores.agents["ruined"].verdict.outcome == "loses"
    assert records.metrics(study)["m"]["benchmark"]["benchmark"]

    chart = behaviour.weights(study.markets[0]).views["book"]
    stacks = {trace["meta"]: trace["stackgroup"] for trace in chart["data"]}
    assert stacks == {"<i>A": "long", "B": "short", "C": "short"}
    assert "range" not in chart["layout"]["yaxis"]

    text = page.render(study).partition("<script")[0]
    assert "The benchmark is 60% &lt;i&gt;A and 40% B." in text
    assert "Longs and shorts add up to at most 10,000%." in text
    assert "ruined lost everything." in text
    assert "&lt;b&gt;x" in text
    assert "<b>x" not in text
    assert figures.draw(study)["wealth.png"]


def test_against_cash_the_verdict_is_on_the_sharpe_ratio_itself():
    strategies = {"trend": trend_follower, "idle": "cash"}
    scores = judged(strategies, benchmark="cash", cash_rate=0.03, cost=0)[0]
    trend, idle = scores.agents.values()
    assert scores.baselines["cash"].metrics["sharpe"] == 0
    assert trend.verdict.difference == trend.traded.metrics["sharpe"]
    assert (trend.verdict.outcome, idle.verdict.outcome) == ("beats", "no_evidence")


def test_a_strategy_that_is_the_benchmark_is_exempt_under_that_name_only():
    scores = judged({"ucrp": "ucrp", "even": "ucrp"}, limits={"max_weight": 0.01})[0]
    exposures = [one.metrics["exposure"] for one in scores.strategies.values()]
    assert exposures == pytest.approx([0.75, 0.03], abs=1e-3)
    assert scores.agents["even"].disguise != "cash"


def test_a_copy_of_the_users_benchmark_is_named():
    scores = judged({"copy": holding(0.3, 0.2, 0)}, benchmark={"<i>A": 0.6, "B": 0.4})[0]
    assert scores.agents["copy"].disguise == "benchmark"


def test_a_small_book_at_a_low_risk_target_is_not_called_cash():
    strategies = {"even": "ucrp", "trend": lambda market: market.orders(trend_follower(market))[0]}
    scores = judged(strategies, target_volatility=0.003)[0]
    assert scores.strategies["even"].metrics["exposure"] < 0.05
    assert [one.disguise for one in scores.agents.values()] == ["equal_weights", None]


def test_an_edit_of_the_instruments_makes_evaluation_stale(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    market = {"source": "simulated", "instruments": "i.csv"}
    params, found = Params.parse({"markets": {"m": market}, "agents": {}, "runs": {}}), set()
    for group in "ab":
        (tmp_path / "i.csv").write_text(f"symbol,group\nA,{group}\n")
        found.add(inputs_of("evaluate", "m", params).fingerprint()["files"])
    assert len(found) == 2
