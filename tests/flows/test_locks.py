"""Runs take turns with each other and with the user's own DVC, and mend what a kill leaves."""

import json
import os
import sys
import threading
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tapereader.errors import TapereaderError
from tapereader.flows import pipeline, recovery
from tapereader.flows.locks import study_lock
from tapereader.flows.users_dvc import changes_a_study
from tests.flows import world

SLOW_STAGE = """
stages:
  slow:
    cmd: echo $WHO >> begun; until test -e go; do sleep 0.1; done; echo $WHO > out
    outs: [out]
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / ".dvc/tmp").mkdir(parents=True)
    (tmp_path / ".dvc/config").write_text("[core]\nno_scm = true\ncheck_update = false\n")
    (tmp_path / "dvc.yaml").write_text(SLOW_STAGE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WHO", "run")
    return tmp_path


def start_run(work=lambda say: None):
    """Starts a run, and returns its thread and what it says and does."""
    events = []

    def say(line):
        if line.startswith("Waiting for"):
            events.append("waited")

    def take_turn():
        with study_lock(say):
            work(say)
            events.append("ran")

    (thread := threading.Thread(target=take_turn, daemon=True)).start()
    return thread, events


def users_repro(folder):
    return world.background(folder, "dvc", "repro", env=os.environ | {"WHO": "user"})


def begun():
    return Path("begun").read_text().split() if Path("begun").exists() else []


def test_a_run_waits_for_another(folder):
    with study_lock(print):
        thread, events = start_run()
        world.wait_until(lambda: events)
        thread.join(0.5)
        assert events == ["waited"]
    thread.join(60)
    assert events == ["waited", "ran"]


def test_a_run_waits_for_a_stage_of_the_users_dvc_repro_which_then_succeeds(folder):
    with users_repro(folder) as repro:
        world.wait_until(begun)
        thread, events = start_run()
        world.wait_until(lambda: events)
        thread.join(0.5)
        assert events == ["waited"]
        Path("go").touch()
        assert repro.wait(60) == 0
    thread.join(60)
    assert events == ["waited", "ran"]


def test_a_run_gives_way_to_the_users_dvc_and_then_carries_on(folder):
    thread, events = start_run(pipeline.reproduce)
    world.wait_until(begun)
    with users_repro(folder) as repro:
        world.wait_until(lambda: len(begun()) == 2 or repro.poll() is not None)
        assert events == ["waited"]
        Path("go").touch()
        assert repro.wait(60) == 0
    thread.join(60)
    assert events == ["waited", "ran"]
    assert begun() == ["run", "user"] and Path("out").read_text() == "user\n"


def test_a_stage_of_the_runs_own_may_call_dvc(folder):
    stage = f"{sys.executable} -c 'import time; time.sleep(0.5)' dvc pull && touch out"
    Path("dvc.yaml").write_text(json.dumps({"stages": {"own": {"cmd": stage, "outs": ["out"]}}}))
    with study_lock(print):
        assert pipeline.attempt("repro", say=print)


def test_a_killed_dvc_repro_blocks_nothing(folder):
    with users_repro(folder):
        world.wait_until(begun)
    assert "pid" in recovery.BUSY_PATHS.read_text()
    Path("go").touch()
    thread, events = start_run(pipeline.reproduce)
    thread.join(60)
    assert events == ["ran"] and Path("out").read_text() == "run\n"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("/env/bin/python3 /env/bin/dvc --wait-for-lock repro -s train", True),
        ("python -m dvc exp run -S a=1", True),
        ("dvc checkout", True),
        ("dvc exp show", False),
        ("dvc exp run --run-all", False),
        ("grep dvc repro", False),
        ("python run.py repro", False),
        ("", False),
    ],
)
def test_only_a_dvc_command_that_changes_the_study_is_given_way(command, expected):
    assert changes_a_study(command.split()) == expected


@pytest.mark.parametrize(
    "note",
    ["", '{"wri', json.dumps({"write": {"a": {"pid": os.getpid()}}})],
    ids=["empty", "cut", "reused"],
)
@pytest.mark.parametrize(
    "before", [b"", b"stages:\n  slow:\n    cmd: old\n"], ids=["first", "later"]
)
def test_files_that_a_kill_cut_short_are_mended_by_the_next_run(folder, note, before):
    with study_lock(print):
        recovery.SAVED_LOCK.write_bytes(before)
    recovery.BUSY_PATHS.write_text(note)
    Path("dvc.lock").write_text("stages:\n  sl")
    with study_lock(print):
        assert not recovery.BUSY_PATHS.exists() and not recovery.SAVED_LOCK.exists()
        assert Path("dvc.lock").read_bytes() == before if before else not Path("dvc.lock").exists()


def test_a_lock_cut_at_any_byte_is_put_back_or_has_every_stage_in_a_form_that_dvc_reads(finished):
    from dvc.schema import COMPILED_LOCKFILE_SCHEMA

    lock = (finished / "dvc.lock").read_bytes()
    stages = list(YAML(typ="safe").load(lock)["stages"])
    kept = [end for end in range(len(lock) + 1) if not recovery.is_cut_short(lock[:end], lock)]
    assert len(lock) in kept
    for end in kept:
        assert list(COMPILED_LOCKFILE_SCHEMA(YAML(typ="safe").load(lock[:end]))["stages"]) == stages


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
def test_a_lock_that_dvc_has_no_room_to_write_is_left_as_it_was(folder):
    # The stage limits the size of DVC's files, which fails a write as a full disk does.
    limit = "import os, resource as r; r.prlimit(os.getppid(), r.RLIMIT_FSIZE, (4096, 4096))"
    stage = {"cmd": f"exec {sys.executable} -c '{limit}'", "params": ["long"]}
    Path("dvc.yaml").write_text(json.dumps({"stages": {"big": stage}}))
    Path("params.yaml").write_text(f"long: {'x' * 5000}")
    Path("dvc.lock").write_text(before := "schema: '2.0'\nstages:\n  big:\n    cmd: old\n")
    said = []
    with pytest.raises(TapereaderError, match="File too large"), study_lock(print):
        pipeline.reproduce(said.append)
    assert "Updating lock file 'dvc.lock'" in said and Path("dvc.lock").read_text() == before


def test_a_folder_that_is_no_study_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TapereaderError, match="no study here"), study_lock(print):
        pass
    assert not list(tmp_path.iterdir())
