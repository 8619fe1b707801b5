"""Signals come only from present results, and never from an experiment."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from tapereader.cli import app
from tapereader.errors import TapereaderError
from tapereader.flows import pipeline
from tapereader.flows.update import Host, update
from tapereader.params.study import load_params
from tapereader.pipeline import freshness, inputs, paths, scripts
from tapereader.signals.records import Signals
from tests.flows import world
from tests.flows.world import contents, run


def signal(line=""):
    return CliRunner().invoke(app, f"signal {line}", catch_exceptions=False).output


def append_a_bar():
    for symbol in world.SYMBOLS:
        path = Path(f"data/store/v1/tiingo/daily/{symbol}.csv")
        text = path.read_text()
        path.write_text(text + text.splitlines(True)[-1].replace("2020-12-01", "2020-12-02"))


@pytest.mark.parametrize("change", ["symbol", "new symbol", "agent", "bar", "code", "cut"])
def test_stale_results_give_no_signal_even_after_prepare(study, vendor, change, monkeypatch):
    assert "buy" in signal("--cash 10000")
    match change:
        case "symbol":
            world.edit_params(study, "markets", "pair", symbols=["AAA"])
        case "new symbol":
            world.edit_params(study, "markets", "pair", symbols=["AAA", "BBB", "CCC"])
        case "agent":
            world.edit_params(study, "agents", "one", steps=5)
        case "bar":
            append_a_bar()
        case "code":
            real = inputs.code_hash
            edited = lambda names, *rest: real(names, *rest) + "x" * ("stages.signals" in names)  # noqa: E731
            monkeypatch.setattr(inputs, "code_hash", edited)
        case "cut":
            paths.SIGNALS.write_bytes(paths.SIGNALS.read_bytes()[:100])
    if change != "new symbol":
        scripts.run("prepare", load_params())
    for line in ("", "--cash 10000 --publish"):
        with pytest.raises(TapereaderError, match=r"out of date.*Run `dvc repro`"):
            signal(line)
    assert not contents(study, "forward") and not vendor.replies


def test_a_run_that_stopped_half_way_gives_no_signal_until_it_is_finished(study, quick):
    append_a_bar()
    run(study, "dvc", "repro", "split")
    with pytest.raises(TapereaderError, match="stopped before `signals`"):
        signal()
    run(study, "dvc", "repro")
    assert "published the signals of 2020-12-02" in signal("--publish")
    assert "nothing new" in signal("--publish")  # A longer log makes no signal stale.


def test_an_experiment_is_not_published_until_it_is_committed(study, quick, capsys, monkeypatch):
    world.commit(study)
    run(study, "dvc", "exp", "run", "-S", "markets.pair.baselines=[cash]")
    monkeypatch.setattr(pipeline, "reproduce", lambda say: None)  # DVC has nothing left to do.
    update(Host(), refresh=False)  # What `serve` starts when it sees params.yaml change.
    assert "Nothing was published" in capsys.readouterr().out
    with pytest.raises(TapereaderError, match="an experiment's settings"):
        signal("--publish")
    assert not contents(study, "forward")

    run(study, "git", "commit", "--no-gpg-sign", "-m", "Adopt the experiment", "params.yaml")
    assert "published the signals" in signal("--publish")


def test_a_market_that_awaits_a_bar_gives_no_orders_and_is_not_published(study, monkeypatch):
    market = Signals.load(paths.SIGNALS).markets["pair"].model_copy(update={"awaited": ["BBB"]})
    monkeypatch.setattr(freshness, "fresh_signals", lambda _: Signals(markets={"pair": market}))
    assert "pair was not published. The bar of 2020-12-01 has not arrived for BBB" in signal(
        "--publish"
    )
    with pytest.raises(TapereaderError, match="no orders for pair yet"):
        signal("--cash 10000")
    assert not contents(study, "forward")
