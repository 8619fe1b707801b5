"""`tapereader serve`, with a real Prefect server."""

import signal
import socket
from pathlib import Path

import pandas as pd
import psutil
import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from tapereader.errors import TapereaderError
from tapereader.flows.serving import PASSWORD, SERVING
from tapereader.flows.state import STATE
from tapereader.flows.watch import Watcher
from tapereader.params.schedule import ScheduleParams
from tests.flows import world
from tests.flows.served import serving
from tests.flows.world import contents, stages_run, wait_until


def assert_only_the_user_gets_in(study, server):
    for login in (None, ("admin", "guess")):
        reply = requests.post(f"{server.address}/api/deployments/filter", auth=login, timeout=60)
        assert reply.status_code == 401
    secret = server.login[1]
    assert len(secret) >= 24
    assert secret not in (study.parent / "serve.log").read_text()
    assert secret not in requests.get(f"{server.address}/ui-settings", timeout=60).text
    assert [path.stat().st_mode & 0o077 for path in (STATE, PASSWORD, SERVING)] == [0, 0, 0]
    world.run(study, "git", "check-ignore", PASSWORD)


def test_serve_runs_at_once_on_schedule_and_after_an_edit_then_stops(study, quick, vendor):
    due = pd.Timestamp.now("Asia/Kolkata").floor("min") + pd.Timedelta(hours=2)
    world.edit_params(study, "schedule", cron=f"{due:%M %H} * * *", timezone="Asia/Kolkata")
    report = contents(study, "reports")
    with serving(study) as (serve, server):
        wait_until(lambda: vendor.replies >= len(world.SYMBOLS))
        vendor.bars += 1
        assert "<html" in requests.get(server.address, timeout=60).text.lower()
        assert_only_the_user_gets_in(study, server)
        assert stages_run(server.log(server.next_run("refresh"))) == ["prepare"]

        waiting = {"state": {"type": {"any_": ["SCHEDULED"]}}}
        first, *_ = wait_until(
            lambda: server.ask("flow_runs", flow_runs=waiting, sort="EXPECTED_START_TIME_ASC")
        )
        assert first["auto_scheduled"] and pd.Timestamp(first["expected_start_time"]) == due
        server.hasten(first)
        scheduled = server.next_run("refresh")
        assert (scheduled["id"], scheduled["state_type"]) == (first["id"], "COMPLETED")
        world.edit_params(study, "schedule", cron="0 0 29 2 *", timezone="Asia/Tokyo")
        assert "report" in stages_run(server.log(scheduled))
        assert contents(study, "reports")["reports/index.html"] != report["reports/index.html"]
        artifacts = server.artifacts(scheduled)
        assert {row["as_of"] for row in artifacts["signals-study"]} == {"2020-12-02"}
        assert "pair.one.final_wealth" in [row["metric"] for row in artifacts["metrics-diff-study"]]

        assert server.next_run("rerun")["state_type"] == "COMPLETED"
        [times] = [own["schedule"] for one in server.ask("deployments") for own in one["schedules"]]
        assert (times["cron"], times["timezone"]) == ("0 0 29 2 *", "Asia/Tokyo")

        vendor.fault = "spike"
        refused = world.attempt(study, world.TAPEREADER, "refresh")
        assert refused.returncode == 1 and "BBB" in refused.stdout
        assert "Traceback" not in refused.stdout + server.log(server.next_run("refresh"))

        started = world.descendants(serve)
        sockets = [one for process in started for one in process.net_connections()]
        assert {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN} == {
            "127.0.0.1"
        }
        serve.send_signal(signal.SIGTERM)
        assert serve.wait(120) == 0
        wait_until(lambda: world.all_ended(started), 20)


@pytest.mark.parametrize("command", ["refresh", "serve"])
def test_a_configured_server_that_is_down_is_named(study, monkeypatch, command):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/api")
        done = world.attempt(study, "tapereader", command)
    assert done.returncode == 1 and done.stdout.startswith("Error: No Prefect server answers")


def test_each_edit_is_noticed_once_and_only_when_the_writing_is_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("prices").mkdir()
    Path("prices/A.csv").write_text("1")
    Path("params.yaml").write_text(
        "{markets: {m: {source: file, path: prices}}, agents: {}, runs: {}}"
    )
    watcher = Watcher()

    def looks():
        return [watcher.has_settled_change() for _ in range(3)]

    Path("prices/notes.md").write_text("not prices")
    assert looks() == [False] * 3
    for name, text in [("prices/A.csv", "12"), ("prices/B.csv", "1"), ("params.yaml", "[broken")]:
        Path(name).write_text(text)
        assert looks() == [False, True, False]
    Path("prices/A.csv").unlink()
    assert looks() == [False, True, False]
    Path("params.yaml").write_text(
        "{markets: {m: {source: file, path: ~no-such-user/a}}, agents: {}, runs: {}}"
    )
    assert looks() == [False, True, False]


def test_an_edit_to_weights_or_to_a_plug_in_or_its_imports_is_noticed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_text(
        "{markets: {m: {source: simulated, features: {functions: ['seen.py:feature']}}},"
        " agents: {mine: {rule: 'rules.py:rule'}, sheet: {weights: weights.csv}}, runs: {}}"
    )
    watcher = Watcher()
    for name, text, is_noticed in [
        ("weights.csv", "date,A", True),
        ("weights.csv", "date,A,B", True),
        ("seen.py", "def feature(prices): ...", True),
        ("rules.py", "import helper\ndef rule(prices): return helper.LEVEL", True),
        ("helper.py", "LEVEL = 1", True),
        ("helper.py", "LEVEL = (", True),
        ("helper.py", "LEVEL = 0.25", True),
        ("unused.py", "LEVEL = 1", False),
    ]:
        Path(name).write_text(text)
        looks = [watcher.has_settled_change() for _ in range(3)]
        assert looks == [False, is_noticed, False], (name, text)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cron": "18:30"}, "five fields"),
        ({"cron": "30 25 * * *"}, "hour"),
        ({"cron": "0 0 31 2 *"}, "day-of-month"),
        ({"cron": "30 18 LW * *"}, "no last weekday"),
        ({"cron": "30 18 * * 5L"}, "no last weekday"),
        ({"cron": "30 18 * * 1#2,4"}, "cannot combine"),
        ({"timezone": "america/new york"}, "America/New_York"),
        ({"timezone": "../etc"}, "not a time zone"),
        ({"opens": "9.30"}, "time of day"),
        ({"webhook": "file:///hook"}, "http"),
        ({"scheduler": "somewhere"}, "not an address"),
        ({"scheduler": "tcp://127.0.0.1:8786", "workers": 2}, "not both"),
    ],
)
def test_a_bad_schedule_is_refused_by_name(keys, message):
    with pytest.raises(TapereaderError, match=message):
        ScheduleParams.parse(keys)


def cron_field(*terms):
    return st.lists(st.sampled_from(("*", "*", *terms)), min_size=1, max_size=2).map(",".join)


@settings(max_examples=400)
@given(
    cron_field("0", "*/15", "5-50/7", "07", "50-10"),
    cron_field("18", "9-16", "3/4"),
    cron_field("1", "L", "l", "LW", "15W", "10-20", "?"),
    cron_field("JUL", "jan-mar", "2", "*/3"),
    cron_field("1-5", "WED", "0", "7", "5#3", "mon#1", "5L", "friL", "L5", "sat-sun"),
)
def test_prefect_takes_every_cron_that_params_do(minute, hour, day, month, weekday):
    from prefect.schedules import Cron

    try:
        cron = ScheduleParams.parse({"cron": f"{minute} {hour} {day} {month} {weekday}"}).cron
    except TapereaderError:
        return
    assert Cron(cron).cron == cron
