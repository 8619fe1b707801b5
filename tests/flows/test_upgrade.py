"""A study of each earlier format is upgraded, and runs with every record whole."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from tapereader import storage
from tapereader.agents.model import Model
from tapereader.cli import app
from tapereader.errors import TapereaderError
from tapereader.evaluation.results import Results
from tapereader.params.study import load_params
from tapereader.pipeline import dvc_yaml, freshness, paths
from tapereader.signals.records import Signals
from tests.flows import world
from tests.flows.world import contents, records, run


def command(line):
    return CliRunner().invoke(app, line, catch_exceptions=False).output


def test_an_old_study_is_upgraded_and_runs_with_every_record_whole(old_study, vendor):
    before, models = records(old_study), contents(old_study, "models")
    assert (len(contents(old_study, "forward")), len(before), len(models)) == (2, 6, 1)
    Path("notes.txt").write_text("staged")
    run(old_study, "git", "add", "notes.txt")

    assert "Removed markets.pair.shorts" in command("upgrade")
    assert Path("dvc.yaml").read_text() == dvc_yaml.text()
    assert run(old_study, "git", "ls-files", "forward", "tuning") == ""
    assert run(old_study, "git", "status", "--porcelain", "--untracked=no") == "A  notes.txt\n"
    assert command("upgrade") == "The study is up to date.\n"
    run(old_study, "dvc", "checkout", "--force", "--allow-missing")
    assert (records(old_study), contents(old_study, "models")) == (before, models)
    assert Model.load(Path("models/pair/one.npz"))

    vendor.bars += 1
    run(old_study, "tapereader", "refresh")
    after = records(old_study)
    assert all(after[name] == before[name] for name in before if not name.startswith("data"))
    stored = pd.read_csv("data/store/v1/tiingo/daily/BBB.csv")
    assert stored["close"].tolist() == vendor.closes("BBB").tolist()
    assert len(contents(old_study, "forward")) == 3
    assert Results.load(paths.results("pair")).scores.trials == 3  # Two were tuning's.
    assert Signals.load(paths.SIGNALS).markets["pair"].as_of == "2020-12-02"


def test_a_study_of_format_2_is_upgraded_and_sheds_cartpoles_empty_files(
    quick, tmp_path, monkeypatch
):
    """The archive is of a market and CartPole, after `dvc repro` and `signal --publish`."""
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(Path(__file__).with_name("study-format-2.zip"))
    run(tmp_path, "git", "init", "--quiet")
    world.commit(tmp_path)
    before, metrics = records(tmp_path), json.loads(Path("reports/metrics.json").read_text())
    Path("data/raw/mine.txt").write_text("mine")
    with pytest.raises(TapereaderError, match="Run `tapereader upgrade`"):
        command("signal")

    copy = command("upgrade").partition("A copy of data/raw/mine.txt is ")[2].partition(".\n")[0]
    assert Path("dvc.yaml").read_text() == dvc_yaml.text()
    assert command("upgrade") == "The study is up to date.\n"
    run(tmp_path, "dvc", "repro")
    assert freshness.why_stale(load_params()) is None
    assert before and records(tmp_path) == before and Path(copy).read_text() == "mine"
    again = json.loads(Path("reports/metrics.json").read_text())
    assert again["pair"]["ucrp"]["final_wealth"] == metrics["pair"]["ucrp"]["final_wealth"]
    assert not [*Path("data").rglob("pole.parquet"), *Path("data").rglob("none.txt")]


def test_any_other_command_says_to_upgrade(old_study):
    before = records(old_study)
    for line in ("signal", "refresh", "serve", "tune first", "stage split", "records restore"):
        with pytest.raises(TapereaderError, match="Run `tapereader upgrade`"):
            command(line)
    assert "tapereader upgrade" in command("prices data/store/v1/tiingo/daily/AAA.csv")
    assert "Run `tapereader upgrade`" in world.attempt(old_study, "dvc", "repro").stdout
    assert records(old_study) == before

    Path("dvc.yaml").write_text(dvc_yaml.text().replace("study_format: ", "study_format: 9"))
    for line in ("signal", "upgrade"):
        with pytest.raises(TapereaderError, match="newer Tapereader"):
            command(line)


def test_an_upgrade_that_stops_at_any_write_is_finished_by_the_next(old_study, monkeypatch):
    class Killed(BaseException):
        pass

    def outcome(folder):
        files = {name: (folder / name).read_bytes() for name in ("dvc.yaml", "params.yaml")}
        tracked = run(folder, "git", "ls-tree", "-r", "--name-only", "HEAD")
        return records(folder), files, tracked, run(folder, "git", "diff", "--cached")

    def attempt(allowed):
        def fsync(_):
            if next(writes) == allowed:
                raise Killed

        writes = iter(range(1000))
        monkeypatch.chdir(folder := world.copy_study(old_study, old_study.parent / str(allowed)))
        with monkeypatch.context() as patch:
            patch.setattr(storage.os, "fsync", fsync)
            try:
                command("upgrade")
            except Killed:
                patch.undo()
                command("upgrade")
        return outcome(folder), next(writes)

    expected, writes = attempt(None)
    assert writes > 10
    assert all(attempt(allowed)[0] == expected for allowed in range(writes))


def test_the_users_own_stages_and_a_new_name_come_through(old_study):
    own = "stages:\n  mine:\n    cmd: echo mine # why\n"
    Path("dvc.yaml").write_text(Path("dvc.yaml").read_text().replace("stages:\n", own))
    Path("params.yaml").write_text(Path("params.yaml").read_text().replace("pair", "couple"))
    command("upgrade")
    stages = YAML(typ="safe").load(Path("dvc.yaml"))["stages"]
    assert stages["mine"] == {"cmd": "echo mine"} and "data/store" not in json.dumps(stages)
    assert "mine" in run(old_study, "dvc", "stage", "list", "--name-only")
    for kind in ("forward", "tuning"):
        assert contents(old_study / kind / "couple", "") == contents(old_study / kind / "pair", "")


def test_a_clone_that_pulls_the_upgrade_gets_its_records_back_from_git(old_study, monkeypatch):
    run(old_study.parent, "git", "clone", "old", "clone")
    command("upgrade")
    monkeypatch.chdir(clone := old_study.parent / "clone")
    run(clone, "git", "pull")
    assert not Path("forward").exists()
    command("records restore")
    assert contents(clone, "forward", "tuning") == contents(old_study, "forward", "tuning")
