"""The evaluate stage, after the real stages before it."""

import csv
from pathlib import Path

import pandas as pd
import pytest

import tapereader
from tapereader.evaluation.results import CartPole, Results
from tapereader.params.study import Params
from tapereader.pipeline import paths, scripts
from tapereader.storage import write_json
from tests.markets import planted_closes

PARAMS = {
    "markets": {
        "one": {
            "source": "file",
            "path": "prices.csv",
            "symbols": ["=1+1"],
            "test": "60",
        },
        "both": {"source": "file", "path": "prices.csv", "test": "60", "baselines": ["pamr"]},
        "pole": {"source": "cartpole"},
    },
    "agents": {"dqn": {"algorithm": "dqn", "seeds": 2, "steps": 4, "iterations": 2}},
    "runs": {"one-dqn": {"market": "one", "agent": "dqn"}},
}


@pytest.fixture(scope="module")
def params(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("study"))
        dates = pd.bdate_range("2020-01-01", periods=300, name="date")
        pd.DataFrame(planted_closes(300, 2), dates, ["=1+1", "<script>"]).to_csv("prices.csv")
        params = Params.parse(PARAMS)
        write_json(paths.trials("one") / "dqn.json", {"validation_sharpes": [0.1, 0.4]})
        for stage in ("ingest", "validate", "features", "split", "train", "evaluate"):
            for item in scripts.items_of(stage, params):
                scripts.run(stage, params, item)
        yield params


def test_reported_wealth_is_rebuilt_from_each_decisions_file(params):
    scores = Results.load(paths.results("one")).scores
    prices = tapereader.read_prices("prices.csv").query("symbol == '=1+1'")
    assert {"dqn", "buy_and_hold", "ridge"} <= set(scores.strategies)
    for name, strategy in scores.strategies.items():
        rebuilt = tapereader.backtest(prices, weights=paths.decisions("one") / f"{name}.csv")
        assert rebuilt["final_wealth"] == pytest.approx(strategy.metrics["final_wealth"], abs=0.01)


def test_tuning_trials_are_counted_beside_the_agents(params):
    assert Results.load(paths.results("one")).scores.trials == 3


def test_a_market_with_no_runs_scores_its_baselines_and_the_passive_one(params):
    assert sorted(path.stem for path in paths.decisions("both").iterdir()) == ["pamr", "ucrp"]
    assert Results.load(paths.results("pole")).scores == CartPole(agents={})


def test_a_symbol_that_looks_like_a_formula_stays_text(params):
    with (paths.decisions("both") / "ucrp.csv").open() as file:
        assert next(csv.reader(file)) == ["timestamp", "<script>", "'=1+1"]


def test_a_rerun_gives_the_same_bytes(params):
    before = {path: path.read_bytes() for path in Path("data").glob("*/one/*")}
    scripts.run("evaluate", params, "one")
    assert len(before) > 2
    assert before == {path: path.read_bytes() for path in before}
