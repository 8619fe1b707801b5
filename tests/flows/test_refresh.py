"""A refresh with real DVC: new prices, bad prices, kills and a full disk."""

import resource
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from tapereader.errors import TapereaderError
from tapereader.flows import incoming, processes
from tapereader.flows.update import Host, update
from tapereader.params.study import load_params
from tapereader.pipeline import scripts, spans
from tapereader.prices.sources import download
from tapereader.records.places import spare
from tests.flows import world
from tests.flows.world import contents, run, stages_run

GOOD = ("data", "reports", "forward")


def test_a_killed_refresh_of_a_bar_and_a_dividend_carries_on_and_trains_nothing(
    study, quick, vendor
):
    assert not (study / "forward").exists()  # `dvc repro` publishes nothing.
    run(study, "tapereader", "signal", "--publish")
    signals = pd.read_csv("reports/signals.csv")
    models, log, reports = (contents(study, place) for place in ("models", "forward", "reports"))
    vendor.bars, vendor.dividend = vendor.bars + 2, 0.0123

    with world.background(study, world.TAPEREADER, "refresh", stdout=subprocess.PIPE) as refresh:
        next(line for line in refresh.stdout if "> tapereader stage evaluate" in line)
        started = world.descendants(refresh)
        refresh.kill()
        world.wait_until(lambda: world.all_ended(started), 20)
    assert contents(study, "reports") == reports
    assert "out of date" in world.attempt(study, "tapereader", "signal").stdout

    output = run(study, "tapereader", "refresh")
    assert stages_run(output) == ["prepare", "evaluate@pair", "signals", "report"]
    assert ["killed" in post["error"] for post in vendor.posts] == [True]
    assert contents(study, "models") == models
    assert set(pd.read_csv("reports/signals.csv")["as_of"]) == {"2020-12-03"}
    assert len(log) == 1 and log.items() < contents(study, "forward").items()

    # The signal of the last bar is that bar's decision once more bars have come.
    decided = pd.read_csv("data/decisions/pair/one.csv", index_col=0).loc["2020-12-01"]
    signalled = signals[signals["strategy"] == "one"].set_index("symbol")["weight"]
    assert signalled.to_dict() == pytest.approx(decided.to_dict(), abs=1e-6)

    before = contents(study, *GOOD)
    assert stages_run(run(study, "tapereader", "refresh")) == ["prepare"]
    assert contents(study, *GOOD) == before


@pytest.mark.parametrize("fault", world.FAULTS)
def test_a_bad_reply_fails_the_run_and_changes_no_result(study, vendor, fault, monkeypatch):
    monkeypatch.setattr(download, "FIRST_WAIT_SECONDS", 0)
    before = world.computed(study)
    vendor.bars, vendor.fault = vendor.bars + 3, fault
    with pytest.raises(TapereaderError, match="BBB"):
        update(Host(), refresh=True)
    assert world.computed(study) == before
    assert len(pd.read_csv("data/store/v1/tiingo/daily/AAA.csv")) == vendor.bars
    [post] = vendor.posts
    assert post["study"] == "study" and "BBB" in post["error"] and "BBB" in post["text"]


def test_a_market_that_fails_holds_up_no_other_markets_downloads(study, vendor, monkeypatch):
    monkeypatch.setattr(download, "FIRST_WAIT_SECONDS", 0)
    world.edit_params(study, "markets", "pair", symbols=["BBB"])
    world.edit_params(study, "markets", later={"source": "tiingo", "symbols": ["AAA"]})
    vendor.bars, vendor.fault = vendor.bars + 3, "half_the_rows"
    with pytest.raises(TapereaderError, match=r"markets\.pair: BBB"):
        update(Host(), refresh=True)
    for root in (study, spare()):
        assert len(pd.read_csv(root / "data/store/v1/tiingo/daily/AAA.csv")) == vendor.bars


def test_the_webhook_hears_of_bad_params_and_its_own_failure_hides_nothing(
    study, vendor, monkeypatch, capsys
):
    monkeypatch.delenv("TAPEREADER_WEBHOOK")
    text = world.PARAMS.replace("retries: 0", f"webhook: '{vendor.url}', cron: soon")
    Path("params.yaml").write_text(text.replace("source: tiingo", "source: <!channel>"))
    with pytest.raises(TapereaderError, match="is not known"):
        update(Host(), refresh=True)
    assert "&lt;!channel&gt;" in vendor.posts[0]["text"]

    monkeypatch.setenv("TAPEREADER_WEBHOOK", "no-address-secret")
    with pytest.raises(TapereaderError, match="is not known"):
        update(Host(), refresh=True)
    said = capsys.readouterr().out
    assert "did not take" in said and "secret" not in said


def test_metrics_that_a_merge_spoiled_are_written_afresh(study, quick):
    before = contents(study, "reports")
    Path("reports/metrics.json").write_text("<<<<<<< HEAD\n")
    assert "WARNING" not in run(study, "tapereader", "refresh", "--no-fetch")
    assert Path("reports/metrics.json").read_bytes() == before["reports/metrics.json"]


@pytest.mark.parametrize("kept", [slice(None, -5), slice(5, None)])
def test_a_price_file_that_lost_bars_is_refused(study, kept):
    prices = pd.read_parquet("data/clean/pair.parquet").pivot(
        index="timestamp", columns="symbol", values="close"
    )
    prices.to_csv("own.csv")
    world.edit_params(study, "markets", "pair", source="file", path="own.csv", adjusted=True)
    scripts.run("prepare", params := load_params())
    spans.note(params)
    prices.iloc[kept].to_csv("own.csv")
    scripts.run("prepare", params)  # `dvc repro prepare` accepts nothing.
    with pytest.raises(TapereaderError, match="cut short: AAA ran from 2020-01-01 to 2020-12-01"):
        incoming.validate(params, print)

    world.edit_params(study, "markets", "pair", start="2020-02-01", end="2020-11-01")
    incoming.validate(load_params(), print)  # Fewer bars are what this edit asks for.


def with_small_files():
    """A limit on the size of files fails a write as a full disk does."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def test_prices_that_cannot_be_written_leave_the_old_ones(study, vendor):
    vendor.bars += 1
    before = contents(study, *GOOD)
    done = world.attempt(study, "tapereader", "refresh", preexec_fn=with_small_files)
    assert done.returncode and "File too large" in done.stdout and "Traceback" not in done.stdout
    assert contents(study, *GOOD) == before and len(vendor.posts) == 1


def test_a_failed_child_gives_its_own_error(tmp_path):
    with pytest.raises(TapereaderError, match=r"^There is no params\.yaml here"):
        processes.run("tapereader.cli:main", "signal", say=print, cwd=tmp_path)


def test_push_sync_and_pull_restore_a_study_with_nothing_to_train(study, quick, vendor, tmp_path):
    run(study, "tapereader", "refresh", "--no-fetch")
    vendor.fault = "outage"
    run(study, "tapereader", "records", "sync", "../records")
    run(study, "dvc", "remote", "add", "--default", "backup", str(tmp_path / "remote"))
    run(study, "dvc", "push")
    world.commit(study)
    run(tmp_path, "git", "clone", "study", "clone")
    run(tmp_path / "clone", "dvc", "pull")
    run(tmp_path / "clone", "tapereader", "records", "sync", "../records")
    assert stages_run(run(tmp_path / "clone", "dvc", "repro")) == ["prepare", "evaluate@pair"]
    assert world.records(tmp_path / "clone") == world.records(study)
    assert world.computed(tmp_path / "clone") == world.computed(study)
