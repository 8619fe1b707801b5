"""What the stages declare, and what the first of them refuses and makes ready."""

import sys
from pathlib import Path

import pytest

from tapereader.errors import TapereaderError
from tapereader.flows.watch import Watcher
from tapereader.params.study import Params, load_params
from tapereader.pipeline import dvc_yaml, guard, paths, scripts
from tapereader.pipeline.inputs import inputs_of
from tapereader.records.places import RECORDS
from tapereader.storage import write_json, write_text
from tests.flows.world import run


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_params(prices="prices.csv", **agents):
    write_text(Path(prices), "date,close\n")
    markets = {"m": {"source": "file", "path": prices}}
    runs = {name: {"market": "m", "agent": name} for name in agents}
    write_json(Path("params.yaml"), {"markets": markets, "agents": agents, "runs": runs})


def test_dvc_yaml_is_what_the_scripts_declare():
    """`make pipeline` writes it. A change to it needs a new `study_format`."""
    assert (scripts.TOP_LEVEL / "dvc.yaml").read_text() == dvc_yaml.text()
    files = {file.stem for file in scripts.TOP_LEVEL.glob("stages/*.py")}
    assert files == {scripts.PREPARE, *scripts.STAGES}


def test_no_output_holds_a_record():
    outputs = scripts.output_places()
    assert {paths.RAW, paths.MODELS, paths.REPORTS} < set(outputs)
    assert not any(one.is_relative_to(out) for one in RECORDS for out in outputs)


@pytest.mark.parametrize("path", ["data/clean/a.csv", "data/train/a.csv", "data/raw/../raw/m.csv"])
def test_prices_where_a_stage_would_delete_them_are_refused(path):
    write_params(path)
    with pytest.raises(TapereaderError, match="Move it elsewhere"):
        guard.run_stage("prepare")


@pytest.mark.parametrize(("key", "name"), [("weights", "w.csv"), ("rule", "rules.py:mine")])
def test_a_strategys_file_is_refused_if_missing_or_among_outputs(key, name):
    file = name.partition(":")[0]
    write_params(mine={key: name})
    with pytest.raises(TapereaderError, match=f"There is no file {file}"):
        guard.run_stage("prepare")
    write_params(mine={key: f"models/{name}"})
    write_text(Path("models", file), "mine = 1\n")
    with pytest.raises(TapereaderError, match=f"{file} is in models, .* Move it elsewhere"):
        guard.run_stage("prepare")


@pytest.mark.parametrize("key", ["instruments", "cash_rate"])
def test_an_edit_to_a_side_file_is_noticed_and_reruns_the_split(key):
    write_params()
    markets = {"m": {"source": "file", "path": "prices.csv", key: "side.csv"}}
    write_json(Path("params.yaml"), {"markets": markets, "agents": {}, "runs": {}})
    write_text(Path("side.csv"), "before")
    split, watcher = inputs_of("split", "", load_params()), Watcher()
    before = split.fingerprint()
    write_text(Path("side.csv"), "and after")
    assert split.fingerprint() != before
    assert [watcher.has_settled_change() for _ in range(2)] == [False, True]


def test_no_folder_is_left_empty_for_dvc_to_warn_of():
    write_params("data/a.csv")
    guard.run_stage("prepare")
    assert any(paths.models("m").iterdir())


def test_a_study_of_cartpole_alone_has_every_folder_that_dvc_asks_for():
    params = Params.parse({"markets": {"pole": {"source": "cartpole"}}, "agents": {}, "runs": {}})
    for stage in ("ingest", "validate", "features", "split"):
        scripts.run(stage, params)
        assert all(any(output.path.iterdir()) for output in scripts.declared(stage).writes)


def test_the_guard_watches_the_files_that_dvc_does():
    write_params(mine={"rule": "ucrp"})
    params = load_params()
    assert inputs_of("train", "mine", params).upstream == [Path("data/train/m.npz")]
    assert Path("models/m") in inputs_of("evaluate", "m", params).upstream


def test_preparing_and_a_rules_train_stage_import_nothing_slow():
    write_params(mine={"rule": "rules.py:mine"})
    write_text(Path("rules.py"), "import pandas\ndef mine(prices): return pandas.DataFrame()\n")
    script = (
        "import sys; from tapereader.pipeline.guard import run_stage;"
        "run_stage('prepare'); run_stage('train', 'mine');"
        "print(*{'pandas', 'scipy', 'tensorflow'} & sys.modules.keys())"
    )
    assert run(Path(), sys.executable, "-c", script) == "\n"
