import hashlib
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from tapereader.errors import TapereaderError
from tapereader.params.sources import SourceParams
from tapereader.prices.sources import download, local_files
from tests.prices import vendors
from tests.prices.samples import PRICES, assert_same, ohlcv
from tests.prices.vendors import TABLE, TIINGO, YAHOO, bars_of, tiingo_reply

server, yahoo, no_waiting = vendors.server, vendors.yahoo, vendors.no_waiting


@pytest.mark.parametrize(
    ("source", "symbol", "close"), [("arch", "SP500", 2506.85), ("skfolio", "AMD", 18.46)]
)
def test_packaged_prices_end_2018_at_the_known_close(tmp_path, source, symbol, close):
    bars = bars_of(SourceParams(source=source, symbols=(symbol,), end="2018-12-31"), tmp_path)
    assert bars.iloc[-1][["symbol", "close"]].tolist() == [symbol, pytest.approx(close, abs=0.005)]


@pytest.mark.parametrize("path", ["~nobody-at-all/a.csv", "~/no-such-prices.csv"])
def test_a_missing_file_under_a_home_folder_is_named(tmp_path, path):
    with pytest.raises(TapereaderError, match=path.split("/")[1]):
        bars_of(SourceParams(source="file", path=path), tmp_path)


def test_the_simulation_has_its_planted_signal_and_says_what_it_is(tmp_path):
    plan = {"source": "simulated", "interval": "minute", "simulation": {"assets": 2, "phi": -0.3}}
    closes = bars_of(SourceParams.parse(plan), tmp_path).pivot(
        index="timestamp", columns="symbol", values="close"
    )
    assert list(closes) == ["SIMULATED-1", "SIMULATED-2"]
    assert np.log(closes["SIMULATED-2"]).diff().autocorr() == pytest.approx(-0.3, abs=0.03)


def test_tiingo_retries_and_then_needs_no_network(server, tmp_path):
    server.replies = [(429, b"", 0), (503, b"", 0), tiingo_reply()]
    assert_same(bars_of(TIINGO, tmp_path), TABLE)
    assert_same(bars_of(TIINGO, tmp_path), TABLE)
    assert len(server.requests) == 3
    assert server.requests[0] == ("/tiingo/daily/ABC/prices?startDate=1900-01-01", "Token secret")


def test_waits_double_and_a_server_may_ask_for_longer(monkeypatch):
    waits, asked = [], iter([0, 0, 9, 0])
    monkeypatch.setattr(download, "FIRST_WAIT_SECONDS", 1)
    monkeypatch.setattr(time, "sleep", waits.append)

    def attempt():
        raise download.TryAgain("busy", next(asked))

    with pytest.raises(TapereaderError, match="busy"):
        download.with_retries(attempt)
    assert waits == [1, 2, 9]


def test_tiingo_asks_for_its_key(server, tmp_path, monkeypatch):
    monkeypatch.delenv("TIINGO_API_KEY")
    with pytest.raises(TapereaderError, match="TIINGO_API_KEY"):
        local_files(TIINGO, tmp_path)


BAD_REPLIES = {
    "rate limit": (429, b"", 0),
    "quota": b'{"detail": "Error: secret has run over its hourly allocation"}',
    "unknown": (404, b"", 0),
    "nothing": b"",
    "no rows": b"[]",
    "cut in transit": (200, tiingo_reply()[:500], 500),
    "cut at the source": tiingo_reply()[:500],
    "no old bars": tiingo_reply(TABLE[15:]),
    "no new bars": tiingo_reply(TABLE[:-6]),
    "an error page": b"<html>Bad gateway</html>",
    "other columns": tiingo_reply().replace(b"adjClose", b"adjusted"),
}


@pytest.mark.parametrize("fault", BAD_REPLIES)
def test_a_bad_reply_leaves_the_store_whole(server, tmp_path, fault):
    server.replies = [tiingo_reply(), BAD_REPLIES[fault]]
    (path,) = local_files(TIINGO, tmp_path)
    before = path.read_bytes()
    with pytest.raises(TapereaderError, match=r"ABC could not.*unchanged") as error:
        local_files(TIINGO, tmp_path, refresh=True)
    assert path.read_bytes() == before
    assert "secret" not in str(error.value)


def test_rounding_noise_rewrites_nothing_and_alters_no_old_return(server, tmp_path):
    noise = 1 + 2e-6 * np.random.default_rng(0).uniform(-1, 1, len(TABLE))
    noisy = TABLE.mul(noise, axis=0)
    dividend = np.where(np.arange(len(TABLE)) < 27, 0.98, 1)
    server.replies = [*map(tiingo_reply, (TABLE[:25], noisy[:25])), tiingo_reply(noisy, dividend)]
    (path,) = local_files(TIINGO, tmp_path)
    written = path.stat()
    local_files(TIINGO, tmp_path, refresh=True)
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)
    local_files(TIINGO, tmp_path, refresh=True)
    ratio = bars_of(TIINGO, tmp_path)["close"].to_numpy() / TABLE["close"].to_numpy()
    np.testing.assert_allclose(ratio[:25], ratio[0], rtol=1e-14)
    np.testing.assert_allclose(ratio, dividend, rtol=1e-5)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
@pytest.mark.parametrize(
    "mishap",
    [
        "os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))",
    ],
    ids=["killed", "disk full"],
)
def test_a_refresh_that_dies_while_writing_does_no_harm(server, tmp_path, mishap):
    server.replies = [tiingo_reply(TABLE[:20]), tiingo_reply()]
    local_files(TIINGO, tmp_path)
    script = f"""
import os, pathlib, resource, signal, sys
from tapereader.prices.sources import SourceParams, local_files
market, store = SourceParams(source="tiingo", symbols=["ABC"]), pathlib.Path(sys.argv[1])
local_files(market, store)
assert "pandas" not in sys.modules
{mishap}
local_files(market, store, refresh=True)
"""
    run = subprocess.run([sys.executable, "-B", "-c", script, tmp_path], capture_output=True)
    assert run.returncode == -9 or b"stored prices are unchanged" in run.stderr, run.stderr
    assert_same(bars_of(TIINGO, tmp_path), TABLE[:20])
    local_files(TIINGO, tmp_path, refresh=True)
    assert_same(bars_of(TIINGO, tmp_path), TABLE)


def test_a_first_version_store_opens(tmp_path):
    folder = tmp_path / "v1" / "yahoo" / "daily"
    folder.mkdir(parents=True)
    (folder / "%5EX%2FY.csv").write_text(
        "timestamp,symbol,open,high,low,close,adj_close,volume,split\n"
        "2021-03-01,^X/Y,10.0,12.0,8.0,10.0,5.0,100.0,\n"
    )
    bars = bars_of(SourceParams(source="yahoo", symbols=("^X/Y",)), tmp_path)
    assert bars.iloc[0, 1:].tolist() == ["^X/Y", 5, 6, 4, 5, 100]


def test_a_pinned_file_must_match_its_checksum(server, tmp_path):
    data = TABLE.to_csv().encode()
    pin = {"url": f"{server.url}/a/ABC.csv", "sha256": hashlib.sha256(data).hexdigest()}
    market = SourceParams.parse({"source": "url", "files": [pin]})
    server.replies = [data[:-9]]
    with pytest.raises(TapereaderError, match="checksum"):
        local_files(market, tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]

    server.replies = [(500, b"", 0), data, (404, b"", 0)]
    (path,) = local_files(market, tmp_path)
    assert local_files(market, tmp_path, refresh=True) == [path]
    copy = market.model_copy(update={"path": str(path.parent)})
    assert_same(bars_of(copy, tmp_path / "unused"), TABLE)
    path.write_bytes(data + b"\n")
    with pytest.raises(TapereaderError, match="not a copy"):
        local_files(copy, tmp_path)


def test_yahoo_drops_todays_bar_until_the_session_is_over(yahoo, tmp_path):
    yahoo.now = f"{TABLE.index[-1].date()} 15:00"
    assert_same(bars_of(YAHOO, tmp_path), 0.9 * TABLE[PRICES][:-1])
    yahoo.now = f"{TABLE.index[-1].date()} 18:00"
    yahoo.table = TABLE[TABLE.columns[::-1]]
    local_files(YAHOO, tmp_path, refresh=True)
    assert_same(bars_of(YAHOO, tmp_path), 0.9 * TABLE[PRICES])


@pytest.mark.parametrize("cause", ["limiting", "no prices", "lacks 20", "adj_close", "OSError"])
def test_yahoos_failures_are_told_apart_and_harm_nothing(yahoo, tmp_path, cause):
    from yfinance.exceptions import YFRateLimitError

    (path,) = local_files(YAHOO, tmp_path)
    before = path.read_bytes()
    yahoo.error = {"limiting": YFRateLimitError(), "OSError": OSError()}.get(cause)
    yahoo.table = {"no prices": TABLE[:0], "lacks 20": TABLE[20:]}.get(cause, TABLE)
    yahoo.adjusted = 0 if cause == "adj_close" else 0.9
    with pytest.raises(TapereaderError, match=cause):
        local_files(YAHOO, tmp_path, refresh=True)
    assert path.read_bytes() == before


def test_minute_bars_outlive_yahoos_month_and_follow_a_split(yahoo, tmp_path):
    market = YAHOO.model_copy(update={"interval": "minute"})
    days = ("2021-04-06", "2021-05-03", "2021-05-20")
    minutes = pd.concat(ohlcv(20, freq="min", start=f"{day} 09:30") for day in days)
    yahoo.table, yahoo.now = minutes, "2021-05-03 09:49:30"
    assert_same(bars_of(market, tmp_path), minutes[:39])
    assert (
        max(ask["period2"] - ask["period1"] for ask in yahoo.asked if "period1" in ask) < 8 * 86400
    )

    halved = minutes * [0.5, 0.5, 0.5, 0.5, 2]
    yahoo.table, yahoo.now = halved[20:], "2021-05-21 08:00"
    local_files(market, tmp_path, refresh=True)
    assert_same(bars_of(market, tmp_path), halved)


def test_params_learn_what_each_source_reads_without_heavy_imports():
    script = """
import sys
from tapereader.params.sources import sources_by_key
assert sources_by_key()["interval"] == ["yahoo", "tiingo", "simulated"]
assert not {"pandas", "pyarrow", "requests", "yfinance"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
