"""Runs take turns with each other and with the user's own DVC."""

import json
import os
import threading
from pathlib import Path

import pytest

from tapereader.errors import TapereaderError
from tapereader.flows.locks import study_lock
from tests.flows import world

SLOW_STAGE = "stages:\n  slow:\n    cmd: touch begun; until test -e go; do sleep 0.1; done\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / ".dvc/tmp").mkdir(parents=True)
    (tmp_path / ".dvc/config").write_text("[core]\nno_scm = true\ncheck_update = false\n")
    (tmp_path / "dvc.yaml").write_text(SLOW_STAGE + "    outs: [begun]\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def second_run():
    """Starts a run, and returns its thread and what it says and does."""
    events = []

    def take_turn():
        with study_lock(lambda line: events.append("waited")):
            events.append("ran")

    (thread := threading.Thread(target=take_turn, daemon=True)).start()
    world.wait_until(lambda: events)
    return thread, events


def test_a_run_waits_for_another_and_keeps_dvc_out(folder):
    with study_lock(print):
        thread, events = second_run()
        assert "Unable to acquire lock" in world.attempt(folder, "dvc", "repro").stdout
        assert events == ["waited"] and not Path("begun").exists()
    thread.join(60)
    assert events == ["waited", "ran"]


def test_a_run_waits_for_a_stage_of_the_users_dvc_repro_which_then_succeeds(folder):
    with world.background(folder, "dvc", "repro") as repro:
        world.wait_until(Path("begun").exists)
        thread, events = second_run()
        thread.join(1.5)
        assert events == ["waited"]
        Path("go").touch()
        assert repro.wait(60) == 0
    thread.join(60)
    assert events == ["waited", "ran"]


def test_a_killed_dvc_repro_blocks_nothing(folder):
    with world.background(folder, "dvc", "repro"):
        world.wait_until(Path("begun").exists)
    assert "pid" in Path(".dvc/tmp/rwlock").read_text()
    assert second_run()[1] == ["ran"]


@pytest.mark.parametrize(
    "note",
    ["", '{"wri', json.dumps({"write": {"a": {"pid": os.getpid()}}})],
    ids=["empty", "cut", "reused"],
)
def test_a_note_that_is_cut_short_or_older_than_its_process_is_cleared(folder, note):
    (path := Path(".dvc/tmp/rwlock")).write_text(note)
    os.utime(path, (0, 0))
    assert second_run()[1] == ["ran"] and not path.exists()


def test_a_folder_that_is_no_study_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TapereaderError, match="no study here"), study_lock(print):
        pass
    assert not list(tmp_path.iterdir())
