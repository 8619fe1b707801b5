"""The real pipeline under real DVC, on a small study. The tests build on one another."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import tapereader
from tapereader.errors import TapereaderError
from tapereader.params.study import load_params
from tapereader.pipeline import guard, prepare
from tapereader.pipeline.lock import scored_markets
from tests.markets import planted_closes

PARAMS = """
markets:
  one: {source: file, path: prices.csv, symbols: [A], test: "2021-06-01", cost: 0.001}
  two: {source: file, path: prices.csv, symbols: [A, B], test: "2021-06-01", cost: 0.002,
        baselines: [cash]}
agents:
  dqn: {algorithm: dqn, seeds: 3, steps: 200, sparsity: 0, learning_rate: 0.003}
  pg: {algorithm: pg, seeds: 3, steps: 20}
runs:
  one-dqn: {market: one, agent: dqn}
  two-pg: {market: two, agent: pg}
"""


class Study:
    """With a copy of the package of its own, so that its code can be edited."""

    def __init__(self, root):
        self.folder, self.code = root / "study", root / "code/tapereader"
        shutil.copytree(Path(tapereader.__file__).parent, self.code)
        self.run("tapereader", "init", self.folder, cwd=root)
        (self.folder / "params.yaml").write_text(PARAMS)
        days = pd.bdate_range("2020-01-01", periods=420, name="date")
        self.prices = pd.DataFrame(planted_closes(420, 2), days, ["A", "B"])
        self.prices.to_csv(self.folder / "prices.csv")

    def run(self, *command, cwd=None, **environment):
        identity = {
            f"GIT_{role}_{part}": "test"
            for role in ("AUTHOR", "COMMITTER")
            for part in ("NAME", "EMAIL")
        }
        environment |= (
            os.environ | identity | {"PYTHONPATH": str(self.code.parent), "COLUMNS": "200"}
        )
        done = subprocess.run(
            command, cwd=cwd or self.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def repro(self):
        """The stages that ran."""
        return set(re.findall(r"Running stage '(.+)'", self.run("dvc", "repro"))) - {"prepare"}

    def edit(self, old, new):
        path = self.folder / "params.yaml"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def results(self):
        patterns = ("models/*/*", "data/decisions/*/*", "reports/metrics.json")
        return {path: path.read_bytes() for glob in patterns for path in self.folder.glob(glob)}


def trained(stages):
    return {stage.removeprefix("train@") for stage in stages if stage.startswith("train@")}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("pipeline"))
    assert trained(study.repro()) == {"one-dqn", "two-pg"}
    study.run("git", "add", "--all")
    study.run("git", "commit", "-m", "Results")
    return study


def test_a_second_run_redoes_no_work(study):
    assert study.repro() == set()


def test_the_lock_gives_the_settings_that_were_scored(study, monkeypatch):
    monkeypatch.chdir(study.folder)
    assert scored_markets() == load_params().markets


def test_exported_decisions_give_the_reported_wealth(study):
    metrics = json.loads((study.folder / "reports/metrics.json").read_text())
    for market, agent, symbols, cost in [
        ("one", "dqn", "A", "0.001"),
        ("two", "pg", "A,B", "0.002"),
    ]:
        weights = f"data/decisions/{market}/{agent}.csv"
        options = ["--weights", weights, "--symbols", symbols, "--cost", cost, "--json"]
        again = json.loads(study.run("tapereader", "backtest", "prices.csv", *options))
        assert again["final_wealth"] == pytest.approx(metrics[market][agent]["final_wealth"])
        assert again["turnover"] > 0


def test_another_hash_seed_core_count_and_symbol_order_give_the_same_bytes(study):
    before = study.results()
    study.edit("[A, B]", "[B, A]")
    study.prices[["B", "A"]].to_csv(study.folder / "prices.csv")
    other_cores = []
    if sys.platform == "linux":
        own = os.sched_getaffinity(0)
        chosen = str(min(own)) if len(own) > 1 else f"0-{os.cpu_count() - 1}"
        other_cores = ["taskset", "--cpu-list", chosen]
    shutil.rmtree(study.folder / "data/train")
    study.run(*other_cores, "dvc", "repro", "--force", PYTHONHASHSEED="7")
    assert study.results() == before


def test_an_agents_setting_retrains_only_its_runs(study):
    study.edit("learning_rate: 0.003", "learning_rate: 0.0003")
    assert study.repro() == {"train@one-dqn", "evaluate@one", "signals", "report"}
    difference = study.run("dvc", "metrics", "diff")
    assert "one.dqn.final_wealth" in difference
    assert "two." not in difference


def test_a_markets_cost_retrains_only_that_market_in_an_experiment(study):
    output = study.run("dvc", "exp", "run", "-S", "markets.two.cost=0.0025")
    assert re.findall(r"Running stage 'train@(.+)'", output) == ["two-pg"]


def test_a_test_period_price_retrains_nothing(study):
    study.prices.loc["2021-06-01"] *= 1.02
    study.prices.to_csv(study.folder / "prices.csv")
    stages = study.repro()
    assert "evaluate@one" in stages
    assert not trained(stages)


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("agents/algorithms/dqn.py", {"train/dqn"}),
        ("agents/loop/optimiser.py", {"train/dqn", "train/pg"}),
        ("market/ledger.py", {"train/dqn", "train/pg"}),
        ("report/__init__.py", set()),
        ("baselines/ridge.py", set()),
        ("prices/reader.py", set()),
    ],
)
def test_editing_code_makes_stale_only_the_runs_that_use_it(study, file, stale):
    def fingerprints():
        study.run("tapereader", "stage", "prepare")
        folder = study.folder / "data/fingerprints"
        return {
            (p.relative_to(folder).as_posix()[:-5], p.read_text()) for p in folder.rglob("*.json")
        }

    before = fingerprints()
    with (study.code / file).open("a") as source:
        source.write("\nEDITED = True\n")
    changed = {name for name, _ in fingerprints() - before}
    assert changed
    assert {name for name in changed if name.startswith("train/")} == stale


@pytest.mark.parametrize("part", ["settings", "data"])
def test_a_stage_whose_inputs_change_under_it_fails(study, monkeypatch, part):
    def meddle(params, item):
        if part == "settings":
            study.edit("steps: 20}", "steps: 21}")
        else:
            Path("data/train/two.npz").touch()

    monkeypatch.chdir(study.folder)
    monkeypatch.setattr("tapereader.pipeline.train.run", meddle)
    prepare.run(load_params(), "")
    with pytest.raises(TapereaderError, match=f"changed while the pipeline ran: its {part}"):
        guard.run_stage("train", "two-pg")
