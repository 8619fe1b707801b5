"""The docs' commands run, and their generated parts are up to date."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from ruamel.yaml import YAML

import tapereader
from docs import generate
from tapereader.params.study import load_params
from tests.agents.helpers import train_and_decide
from tests.documents import blocks
from tests.market.scenes import frame_of, rough_panel
from tests.markets import market_of, panel_of, planted_closes

ROOT = Path(__file__).parents[1]
PEERS = ROOT / "benchmarks/.venv/lib" / f"python3.{sys.version_info.minor}/site-packages"


@pytest.fixture
def folder(tmp_path):
    days = pd.bdate_range("2020-01-01", periods=600, name="date")
    pd.DataFrame(planted_closes(600, 2), days, ["A", "B"]).to_csv(tmp_path / "prices.csv")
    return tmp_path


def run(folder, *command):
    people = ("AUTHOR", "COMMITTER")
    identity = {f"GIT_{who}_{part}": "test" for who in people for part in ("NAME", "EMAIL")}
    environment = os.environ | identity
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_first_study(folder):
    output = run(folder, "bash", "-ec", "".join(blocks("first-study.md", "sh")))
    assert "portfolio.eiie.final_wealth" in output
    assert "eiie" in (folder / "study/dvc_plots/index.html").read_text()


def test_the_python_api(folder):
    own = [block for block in blocks("python.md", "python") if "stable_baselines3" not in block]
    lines = run(folder, sys.executable, "-c", "".join(own)).splitlines()
    assert lines[-1] == "True"
    assert np.isfinite(float(lines[-2]))


def test_from_an_idea_to_a_verdict(tmp_path):
    output = run(tmp_path, sys.executable, "-c", *blocks("idea.md", "python"))
    assert re.search(r"mine +(no evidence|beats|loses)", output)
    assert (tmp_path / "report.html").is_file()


def test_the_notebook(tmp_path):
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = nbformat.writes(notebook)
    assert "data:image/png" in shown
    assert "cheap: it looks ahead" in shown


def test_the_example_rule_and_feature(folder, monkeypatch):
    monkeypatch.chdir(folder)
    Path("rules.py").write_text(
        "".join(blocks("rules.md", "python") + blocks("features.md", "python"))
    )
    Path("weights.csv").write_text("date,A\n2020-01-02,1\n")
    entries, market = (
        YAML(typ="safe").load(blocks(f"{page}.md", "yaml")[-1]) for page in ("rules", "features")
    )
    table = tapereader.compare("prices.csv", entries["agents"], baselines="ridge", **market).table
    assert (table.loc[[*entries["runs"], "ridge"], "exposure"] > 0).all()


@pytest.mark.skipif(not PEERS.is_dir(), reason="Stable-Baselines3 is installed by `make bench`")
def test_stable_baselines3_trains_on_our_environment(folder):
    script = f"import sys; sys.path.append({str(PEERS)!r})\n"
    script += "".join(blocks("python.md", "python")).partition("# The steps")[0]
    assert run(folder, sys.executable, "-c", script).split()[-1] in (
        "beats",
        "no_evidence",
        "loses",
    )


@pytest.mark.parametrize("page", ["algorithms.md", "networks.md"])
def test_the_example_plugin_learns_from_its_own_file(page, tmp_path, monkeypatch):
    [code], [table] = blocks(page, "python"), blocks(page, "yaml")
    monkeypatch.chdir(tmp_path)
    Path("rules.py").write_text(code)
    Path("params.yaml").write_text(f"markets: {{m: {{source: arch}}}}\nruns: {{}}\n{table}")
    [settings] = load_params().learners.values()
    assert any(plugin.startswith("rules.py:") for plugin in settings.plugins)
    market = market_of(panel_of(planted_closes(4000, 3)), cost=0, fill="close")
    decisions = train_and_decide(settings.model_copy(update={"seeds": 1, "steps": 300}), market)[1]
    assert market.simulate(decisions.averaged).wealth[-1] > 3


def test_the_params_page_is_up_to_date():
    assert (ROOT / "docs/params.md").read_text() == generate.params_page()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="there are no committed metrics")
def test_the_readmes_results_are_the_committed_metrics():
    readme, metrics = (
        run(ROOT, "git", "show", f"HEAD:{file}") for file in ("README.md", "reports/metrics.json")
    )
    assert "<!-- results -->\n| Market" in readme
    assert generate.with_results(readme, json.loads(metrics)) == readme


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


@pytest.mark.parametrize("recipe", range(5))
def test_each_recipe_for_a_mandate_does_what_it_says(recipe):
    keys = YAML(typ="safe").load(blocks("mandate.md", "yaml")[recipe])
    funds = ["AGG", "SPY", *(f"S{number}" for number in range(6))]
    panel = replace(rough_panel(np.random.default_rng(0), 700, 9, 0.01), symbols=(*funds, "^VIX"))
    # A simulated VIX that swings slowly, and funds that fall while it is high.
    fear = np.sin(np.arange(700) / 6)[:, None]
    for name in ("open", "high", "low", "close"):
        panel.columns[name][:, :-1] *= np.exp(-0.003 * fear.cumsum(axis=0))
        panel.columns[name][:, -1:] = 20 + 8 * fear
    prices = frame_of(panel).assign(volume=1e6)
    if "features" not in keys:
        prices = prices[prices["symbol"] != "^VIX"]

    def leader(prices):
        return 1.0 * (prices["close"].pct_change(20).rank(axis=1, ascending=False) == 1)

    def compared(prices, **keys):
        strategies = {"mine": leader, "ridge": "ridge"}
        return tapereader.compare(prices, strategies, test="400", baselines=["cash"], **keys)

    result = compared(prices, **keys)
    orders, mine = result.decisions["mine"].dropna(), result.table.loc["mine"]
    assert sorted(orders.columns) == sorted(funds)
    match recipe:
        case 0:
            assert orders.max().max() == pytest.approx(0.15)
            assert len(orders) == orders.index.to_period("M").nunique() >= 18
            assert orders.index.day.max() <= 3
            assert mine["limited"] == 1
        case 1:
            assert orders.sum(axis=1).abs().max() < 1e-9
            assert mine["volatility"] == pytest.approx(0.1, rel=0.25)
        case 2:
            held = result.decisions["benchmark"].iloc[0]
            assert held[held != 0].to_dict() == {"SPY": 0.6, "AGG": 0.4}
        case 3:
            blind = compared(prices[prices["symbol"] != "^VIX"])
            assert result.table.loc["ridge", "sharpe"] > blind.table.loc["ridge", "sharpe"] + 0.3
        case 4:
            assert mine["final_wealth"] < 0.8 * compared(prices).table.loc["mine", "final_wealth"]
