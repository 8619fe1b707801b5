from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from tapereader.cli import app
from tapereader.errors import TapereaderError
from tapereader.params.study import Params
from tapereader.prices.panel import Panel
from tapereader.stages import ingest, paths, validate
from tapereader.storage import read_json
from tests.prices.samples import ohlcv, unsplit

TABLE = ohlcv(150)


@pytest.fixture(autouse=True)
def in_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_stages(**markets):
    params = Params.parse({"markets": markets, "agents": {}, "runs": {}})
    for name in markets:
        ingest.run(params, name)
    validate.run(params, "")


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
