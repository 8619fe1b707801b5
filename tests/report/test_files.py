from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tapereader.params.study import Params
from tapereader.pipeline import scripts
from tapereader.records import written
from tapereader.report.palette import choose_looks
from tapereader.storage import read_json


@pytest.fixture
def reports(study):
    return study[0] / "reports"


def test_metrics_give_each_agent_its_seeds_and_verdict(reports):
    metrics = read_json(reports / "metrics.json")
    trend, passive = metrics["minutes"]["trend"], metrics["minutes"]["buy_and_hold"]
    assert trend["verdict"] == "beats"
    assert trend["seeds"]["min"] < trend["seeds"]["median"] < trend["seeds"]["max"]
    assert trend["seeds"]["max"] == trend["final_wealth"]
    assert {"sharpe", "max_drawdown", "turnover"} <= passive.keys()
    assert "verdict" not in passive
    assert metrics["basket"]["even"]["disguise"] == "equal_weights"
    assert metrics["ruin"]["trend"]["verdict"] == "loses"
    assert metrics["pole"] == {"steady": {"mean_return": 350, "best_of_5": 200}}


def test_only_the_simulated_market_is_labelled_so(reports):
    metrics = read_json(reports / "metrics.json")
    assert all(figures["simulated"] for figures in metrics["minutes"].values())
    assert not any("simulated" in figures for figures in metrics["basket"].values())
    assert "## minutes (simulated)\n" in (reports / "summary.md").read_text()
    assert pd.read_csv(reports / "plots/minutes.csv").strategy.str.endswith("(simulated)").all()


def test_plotted_wealth_ends_at_the_reported_wealth(reports):
    metrics = read_json(reports / "metrics.json")["basket"]
    ends = pd.read_csv(reports / "plots/basket.csv").groupby("strategy").wealth.last().to_dict()
    assert {"chaser", "even", "ucrp"} <= ends.keys()
    assert ends == pytest.approx({name: metrics[name]["final_wealth"] for name in ends}, rel=1e-5)


def test_symbols_stay_text_in_the_summary(reports):
    page = MarkdownIt().enable("table").render((reports / "summary.md").read_text())
    assert page.count("<table>") == 5
    assert "&lt;script&gt;, =1+1" in page
    assert not any(tag in page for tag in ("<script", "<img", "<a "))


def test_a_rerun_gives_the_same_bytes_drops_old_plots_and_prints_the_answers(
    study, reports, monkeypatch, capsys
):
    def contents():
        return {path: path.read_bytes() for path in reports.rglob("*.*")}

    before = contents()
    (reports / "plots/removed_market.csv").write_text("timestamp,strategy,wealth\n")
    monkeypatch.chdir(study[0])
    written.keep_only(Path("reports/plots"), [path.name for path in reports.glob("plots/*")])
    scripts.run("report", study[1])
    assert contents() == before
    assert before[reports / "figures/wealth.png"].startswith(b"\x89PNG")
    printed = capsys.readouterr().out
    assert "minutes (simulated): trend beats buy-and-hold." in printed
    assert "really equal weights" in printed


@given(st.sets(st.tuples(st.integers(0, 3), st.integers(0, 19)), min_size=1))
def test_no_two_agents_on_a_market_look_alike(pairs):
    params = Params.parse(
        {
            "markets": {f"m{market}": {"source": "simulated"} for market, _ in pairs},
            "agents": {f"a{agent}": {"algorithm": "dqn"} for _, agent in pairs},
            "runs": {f"r{m}-{a}": {"market": f"m{m}", "agent": f"a{a}"} for m, a in pairs},
        }
    )
    looks = choose_looks(params)
    assert len({(run.market, looks[run.agent]) for run in params.runs.values()}) == len(pairs)
