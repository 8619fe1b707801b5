"""The real pipeline under real DVC. Each test has its own copy of a small, finished study."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from tapereader.errors import TapereaderError
from tapereader.params.study import load_params
from tapereader.pipeline import freshness, guard, scripts
from tapereader.pipeline.lock import scored_markets
from tests.flows import world
from tests.flows.warm_shell import warm_shell
from tests.flows.world import contents, stages_run
from tests.markets import planted_closes

PARAMS = """
markets:
  one: {source: file, path: prices.csv, symbols: [A], test: "2021-06-01", cost: 0.001}
  two: {source: file, path: prices.csv, symbols: [A, B], test: "2021-06-01", cost: 0.002,
        baselines: [cash]}
  pole: {source: cartpole}
agents:
  dqn: {algorithm: dqn, seeds: 3, steps: 200, sparsity: 0, learning_rate: 0.003}
  pg: {algorithm: pg, seeds: 3, steps: 20}
  mine: {rule: "rules.py:steady", weight: 0.25}
runs:
  one-dqn: {market: one, agent: dqn}
  two-pg: {market: two, agent: pg}
  two-mine: {market: two, agent: mine}
"""
RULES = """
def steady(prices, weight):
    return prices["close"] * 0 + weight
"""
PRICES = pd.DataFrame(
    planted_closes(420, 2), pd.bdate_range("2020-01-01", periods=420, name="date"), ["A", "B"]
)


def run(*command, **environment):
    return world.run(Path(), *command, env=os.environ | environment)


def repro():
    """The stages that ran."""
    return set(stages_run(run("dvc", "repro"))) - {"prepare"}


def edit(old, new):
    text = Path("params.yaml").read_text()
    assert old in text
    Path("params.yaml").write_text(text.replace(old, new))


def trained(stages):
    return {stage.removeprefix("train@") for stage in stages if stage.startswith("train@")}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipeline")
    with warm_shell() as shell, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("SHELL", str(shell / "shell"))
        patch.setenv("COLUMNS", "200")
        run("tapereader", "init", ".")
        run("git", "config", "user.name", "Test")
        run("git", "config", "user.email", "test@example.com")
        Path("params.yaml").write_text(PARAMS)
        Path("rules.py").write_text(RULES)
        PRICES.to_csv("prices.csv")
        assert trained(repro()) == {"one-dqn", "two-pg", "two-mine"}
        world.commit(folder)
        yield folder


@pytest.fixture(autouse=True)
def _in_a_copy(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(world.copy_study(finished, tmp_path / "study"))


def test_a_second_run_redoes_no_work():
    assert repro() == set()


def test_the_lock_gives_the_settings_that_were_scored():
    assert scored_markets() == load_params().markets


def test_cartpole_has_no_files_that_only_prices_could_fill():
    own = {name for name in contents(Path(), "data") if "pole" in name}
    assert {name for name in own if not re.match("data/(fingerprints|written)/", name)} == {
        "data/train/pole.npz",
        "data/manifests/pole.json",
        "data/decisions/pole/episodes.csv",
        "data/results/pole/results.json",
    }


def test_exported_decisions_give_the_reported_wealth():
    metrics = json.loads(Path("reports/metrics.json").read_text())
    for market, agent, symbols, cost in [
        ("one", "dqn", "A", "0.001"),
        ("two", "pg", "A,B", "0.002"),
    ]:
        weights = f"data/decisions/{market}/{agent}.csv"
        options = ["--weights", weights, "--symbols", symbols, "--cost", cost, "--json"]
        output = run("tapereader", "backtest", "prices.csv", *options)
        again = json.loads(output[output.index("{") :])
        assert again["final_wealth"] == pytest.approx(metrics[market][agent]["final_wealth"])
        assert again["turnover"] > 0


def test_another_hash_seed_core_count_and_symbol_order_give_the_same_bytes():
    def results():
        metrics = Path("reports/metrics.json").read_bytes()
        return contents(Path(), "models", "data/decisions"), metrics

    before = results()
    edit("[A, B]", "[B, A]")
    PRICES[["B", "A"]].to_csv("prices.csv")
    other_cores = []
    if sys.platform == "linux":
        own = os.sched_getaffinity(0)
        chosen = str(min(own)) if len(own) > 1 else f"0-{os.cpu_count() - 1}"
        other_cores = ["taskset", "--cpu-list", chosen]
    shutil.rmtree("data/train")
    run(*other_cores, "dvc", "repro", "--force", PYTHONHASHSEED="7", SHELL="/bin/sh")
    assert results() == before


def test_an_agents_setting_retrains_only_its_runs():
    edit("learning_rate: 0.003", "learning_rate: 0.0003")
    assert repro() == {"train@one-dqn", "evaluate@one", "signals", "report"}
    difference = run("dvc", "metrics", "diff")
    assert "one.dqn.final_wealth" in difference
    assert "two." not in difference


def test_a_markets_cost_redoes_only_that_market_in_an_experiment():
    stages = stages_run(run("dvc", "exp", "run", "-S", "markets.two.cost=0.0025"))
    own = {stage for stage in stages if "@" in stage}
    assert own == {"train@two-pg", "train@two-mine", "evaluate@two"}


def test_a_test_period_price_retrains_nothing_and_rescores_only_its_market():
    prices = PRICES.copy()
    prices.loc["2021-06-01", "B"] *= 1.02
    prices.to_csv("prices.csv")
    assert {stage for stage in repro() if "@" in stage} == {"evaluate@two"}


def test_an_experiment_in_a_copy_needs_the_rule_in_git_and_takes_its_argument():
    experiment = "dvc", "exp", "run", "--temp", "--name", "more", "-S", "agents.mine.weight=0.5"
    run("git", "rm", "--cached", "rules.py")
    run("git", "commit", "--no-gpg-sign", "-m", "Forget the rule")
    assert "Run `git add --force rules.py`" in world.attempt(Path(), *experiment).stdout

    run("git", "add", "--force", "rules.py")
    stages = stages_run(run(*experiment))
    assert trained(stages) == {"two-mine"} and "split" not in stages
    commit = run("git", "for-each-ref", "--format=%(objectname)", "refs/exps/*/*/more").strip()
    ours, theirs = (run("git", "show", f"{one}:reports/metrics.json") for one in ("HEAD", commit))
    ours, theirs = (json.loads(metrics)["two"] for metrics in (ours, theirs))
    assert ours["pg"]["final_wealth"] == theirs["pg"]["final_wealth"]
    assert ours["mine"]["final_wealth"] != theirs["mine"]["final_wealth"]


def test_an_entry_that_becomes_a_rule_loses_its_model_and_gets_it_back():
    model, learner = Path("models/two/pg.npz"), "{algorithm: pg, seeds: 3, steps: 20}"
    before = model.read_bytes()
    edit(learner, "{rule: ucrp}")
    run("dvc", "repro", "train@two-pg")
    assert "no model" in model.read_text()
    edit("{rule: ucrp}", learner)
    run("dvc", "repro", "train@two-pg")
    assert model.read_bytes() == before


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("rules.py", "since `evaluate@two` ran"),
        ("data/decisions/one/dqn.csv", "data/decisions/one has changed"),
        ("data/results/pole/results.json", "data/results/pole has changed"),
        ("data/folds/two.json", "the data of 'two'"),
    ],
)
def test_results_are_stale_after_a_change_to_any_file_behind_them(file, cause):
    assert freshness.why_stale(load_params()) is None
    Path(file).write_text(Path(file).read_text().replace("0", "1") + "\n")
    assert cause in freshness.why_stale(load_params())


def test_a_market_is_not_scored_on_data_that_split_did_not_see():
    shutil.copyfile("data/clean/one.parquet", "data/clean/two.parquet")
    with pytest.raises(TapereaderError, match="has changed since `split` ran"):
        guard.run_stage("evaluate", "two")


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("src/tapereader/agents/algorithms/dqn.py", {"one-dqn"}),
        ("src/tapereader/agents/loop/optimiser.py", {"one-dqn", "two-pg", "two-mine"}),
        ("src/tapereader/market/ledger.py", {"one-dqn", "two-pg", "two-mine"}),
        ("stages/train.py", {"one-dqn", "two-pg", "two-mine"}),
        ("stages/cartpole/evaluate.py", set()),
        ("src/tapereader/report/__init__.py", set()),
        ("src/tapereader/baselines/ridge.py", set()),
        ("src/tapereader/prices/reader.py", set()),
    ],
)
def test_editing_code_makes_stale_only_the_runs_that_use_it(tmp_path, file, stale):
    for folder in ("src", "stages"):
        shutil.copytree(scripts.TOP_LEVEL / folder, tmp_path / folder)
    with (tmp_path / file).open("a") as source:
        source.write("\nEDITED = True\n")
    before = contents(Path("data/fingerprints"), "").items()
    run("tapereader", "stage", "prepare", PYTHONPATH=str(tmp_path / "src"))
    changed = [Path(name) for name, _ in contents(Path("data/fingerprints"), "").items() - before]
    assert changed
    assert {path.stem for path in changed if path.parent.name == "train"} == stale


@pytest.mark.parametrize("part", ["settings", "data", "plug-ins"])
def test_a_stage_whose_inputs_change_under_it_fails(monkeypatch, part):
    def meddle(params, item):
        if part == "settings":
            edit("weight: 0.25", "weight: 0.3")
        elif part == "data":
            Path("models/two/pg.npz").touch()
        else:
            Path("rules.py").write_text(RULES.replace("+", "-"))

    monkeypatch.setattr(scripts.load("evaluate"), "run", meddle)
    with pytest.raises(TapereaderError, match=f"changed while the pipeline ran: its {part}"):
        guard.run_stage("evaluate", "two")
