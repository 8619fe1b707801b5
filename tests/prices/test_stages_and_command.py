import io
import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from tapereader.api.backtest import backtest
from tapereader.cli import app
from tapereader.errors import TapereaderError
from tapereader.params.study import Params, load_document
from tapereader.pipeline import paths, scripts
from tapereader.prices.panel import Panel
from tapereader.storage import read_json
from tests.prices.samples import ohlcv, unsplit

TABLE = ohlcv(150)


@pytest.fixture(autouse=True)
def in_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_stages(**markets):
    params = Params.parse({"markets": markets, "agents": {}, "runs": {}})
    scripts.run("ingest", params)
    scripts.run("validate", params)


def test_the_stages_write_bars_and_findings_and_repeat_their_bytes():
    Path("p").mkdir()
    TABLE.assign(Mood=2.0).to_csv("p/OLD.csv")
    TABLE[60:].assign(Mood=3.0).to_csv("p/NEW.csv")
    markets = {
        "mine": {"source": "file", "path": "p", "features": {"extra": ["mood"]}},
        "pole": {"source": "cartpole"},
    }
    run_stages(**markets)
    panel = Panel.from_bars(pd.read_parquet(paths.clean("mine")))
    assert panel.quoted.sum(axis=0).tolist() == [90, 150]
    assert panel.columns["mood"][-1].tolist() == [3, 2]
    (finding,) = read_json(paths.findings("mine"))
    assert list(finding.values())[:6] == [
        "warning", "late_listing", "NEW.csv", "NEW", 2, str(TABLE.index[60].date()),
    ]  # fmt: skip

    outputs = {path: path.read_bytes() for path in Path("data").rglob("*.*")}
    run_stages(**markets)
    assert {path: path.read_bytes() for path in outputs} == outputs


def test_all_markets_faults_are_reported_together():
    unsplit(TABLE, 70, 2).to_csv("A.csv")
    TABLE[:30].to_csv("B.csv")
    with pytest.raises(TapereaderError, match=r"(?s)markets.a:.*2:1 split.*markets.b:.*too few"):
        run_stages(a={"source": "file", "path": "A.csv"}, b={"source": "file", "path": "B.csv"})


def test_prices_prints_csv_in_which_a_formula_stays_text():
    Path("a.csv").write_text("Date;Ticker;Wert\n02/03/2021;=1+1;2,5\n01/03/2021;=1+1;2,25\n")
    options = ["--date-format", "day-first", "--column", "close=Wert"]
    result = CliRunner().invoke(app, ["prices", "a.csv", *options])
    assert result.stdout == (
        "timestamp,symbol,open,high,low,close,volume\n"
        "2021-03-01,'=1+1,2.25,2.25,2.25,2.25,\n"
        "2021-03-02,'=1+1,2.5,2.5,2.5,2.5,\n"
    )
    assert "sorted oldest first" in result.stderr
    Path("b.csv").write_text(result.stdout)
    assert CliRunner().invoke(app, ["prices", "b.csv"]).stdout == result.stdout


def tapereader(line):
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False).stdout


def test_a_split_and_a_real_move_are_stated_alike_to_every_command():
    table = unsplit(TABLE, 70, 2).assign(symbol="NYSE:A")
    table.loc[table.index[90], "low"] /= 100
    table.to_csv("A.csv")
    split, crash = (str(day.date()) for day in table.index[[70, 90]])
    stated = f"--split NYSE:A:{split}:2:1 --accept {crash}"
    for partial in stated.split(" --")[0], f"--accept {crash}":
        with pytest.raises(TapereaderError, match="refused"):
            tapereader(f"prices A.csv {partial}")

    bars = pd.read_csv(io.StringIO(tapereader(f"prices A.csv {stated}")))
    assert list(bars["close"]) == pytest.approx(list(TABLE["close"]))
    rules = "--strategy buy_and_hold --cost 0 --fill close --json"
    wealth = json.loads(tapereader(f"backtest A.csv {rules} {stated}"))["final_wealth"]
    assert wealth == pytest.approx(1e4 * TABLE["close"].iloc[-1] / TABLE["close"].iloc[0], abs=0.01)

    places = "--timezone America/New_York --exchange NYSE:A=XNYS --accept-leak mood"
    tapereader(f"init study --prices A.csv {stated} {places}")
    (market,) = Params.parse(load_document(Path("study/params.yaml"))).markets.values()
    assert [each.model_dump() for each in (*market.splits, *market.accept)] == [
        {"date": split, "symbol": "NYSE:A", "ratio": 2},
        {"date": crash, "symbol": None},
    ]
    assert (market.timezone, market.exchange) == ("America/New_York", {"NYSE:A": "XNYS"})
    assert market.accept_leaks == ("mood",)


def test_prices_keeps_the_symbols_and_dates_asked_for():
    pd.DataFrame(dict.fromkeys(["A", "B", "C"], TABLE["close"])).to_csv("p.csv")
    period = "--start 2021-03-02 --end 2021-03-02"
    for symbols in ("--symbols A,C", "--symbol A --symbol C"):
        rows = tapereader(f"prices p.csv {symbols} {period}").splitlines()[1:]
        assert [row[:12] for row in rows] == ["2021-03-02,A", "2021-03-02,C"]


@pytest.mark.parametrize(
    "option", ["--accept A", "--split A:2021-03-02", "--column Kurs", "--exchange A= --exchange B"]
)
def test_a_malformed_option_is_told_its_form(option):
    with pytest.raises(TapereaderError, match=f"cannot be read. {option.split()[0]} takes"):
        tapereader(f"prices A.csv {option}")


@pytest.mark.parametrize(("lapsed", "shown"), [(0, []), (3, [["lapsed_orders", "3", "0"]])])
def test_backtest_passes_on_what_was_typed_and_shows_lapsed_orders(monkeypatch, lapsed, shown):
    def spy(*arguments, on_findings, **settings):
        assert {k: v for k, v in settings.items() if v is not None} == {"shorts": False, "cost": 0}
        result = backtest(*arguments, **settings)
        result["lapsed_orders"], result.benchmark["lapsed_orders"] = lapsed, 0
        return result

    TABLE.to_csv("A.csv")
    monkeypatch.setattr("tapereader.api.backtest.backtest", spy)
    lines = tapereader("backtest A.csv --strategy cash --no-shorts --cost 0").splitlines()
    assert [line.split() for line in lines if "lapsed" in line] == shown
