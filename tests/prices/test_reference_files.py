"""Real downloads, against readings of them that were made elsewhere."""

import json

import pandas as pd
import pytest

from tapereader.errors import TapereaderError
from tapereader.prices.api import read_prices
from tapereader.prices.findings import PricesRefused


def test_every_export_reads_as_expected(shared_data):
    expected = json.loads((shared_data / "exports-expected.json").read_text(encoding="utf-8"))
    with pytest.raises(TapereaderError, match="negative price"):
        read_prices(shared_data / "exports" / "akshare_negative_prices.csv", raw=True)
    del expected["akshare_negative_prices.csv"]
    for name, about in expected.items():
        encoding = "gbk" if about["encoding"] == "gbk" else None
        every = read_prices(shared_data / "exports" / name, raw=True, encoding=encoding)
        for symbol, truth in about.get("symbols", {None: about}).items():
            bars = every[every["symbol"] == symbol] if symbol else every
            ends = [pd.Timestamp(truth[end]).tz_localize(None) for end in ("first", "last")]
            assert (len(bars), *bars["timestamp"].iloc[[0, -1]]) == (truth["valid_bars"], *ends)
            last = {k: v for k, v in truth["last_bar"].items() if k in bars and v is not None}
            assert bars.iloc[-1][list(last)].to_dict() == last, name


def test_apples_two_splits_are_named_and_can_be_declared(shared_data):
    path = shared_data / "unadjusted" / "AAPL.csv"
    with pytest.raises(PricesRefused) as refused:
        read_prices(path)
    splits = {"2005-02-28": "2:1", "2014-06-09": "7:1"}
    for found, (day, ratio) in zip(refused.value.findings.fatal, splits.items(), strict=True):
        assert found.timestamp == day
        assert f"{ratio} split" in found.message
    bars = read_prices(path, splits=[{"date": day, "ratio": r} for day, r in splits.items()])
    assert bars["close"].iloc[0] == pytest.approx(21.28 / 14)


def test_real_crashes_jumps_and_halts_pass(shared_data):
    for path in (shared_data / "papers").iterdir():
        assert len(read_prices(path)) > 1000
    for path in (shared_data / "olps").iterdir():
        assert len(read_prices(path, adjusted=True)) > 1000


@pytest.mark.parametrize(("symbol", "day"), [("AAPL", "2000-09-29"), ("AMD", "2016-04-22")])
def test_they_pass_on_range_and_volume_with_no_adjusted_close(shared_data, tmp_path, symbol, day):
    table = pd.read_csv(shared_data / "papers" / f"{symbol}.csv").drop(columns="Adj Close")
    table.to_csv(tmp_path / "X.csv")
    moves = read_prices(tmp_path / "X.csv").set_index("timestamp")["close"].pct_change()
    assert abs(moves[day]) == pytest.approx(0.52, abs=0.005)


VENDORS_LAYOUTS = [
    "baostock_5min.csv", "binance_months", "bloomberg_pairs.csv", "bloomberg_pairs_one_header.csv",
    "compustat.csv", "crsp_midpoint.csv", "crsp_one_stock.csv", "freqtrade-5m.feather",
    "polygon_flat.csv", "epoch_across_1970.csv", "ibkr_zone_name.csv",
]  # fmt: skip


@pytest.mark.parametrize("name", VENDORS_LAYOUTS)
def test_vendors_layouts_read_as_expected(shared_data, name):
    cases = json.loads((shared_data / "faults" / "expected.json").read_text())["cases"]
    every, expected = read_prices(shared_data / "faults" / name), cases[name]["right_bars"]
    assert every["symbol"].nunique() == len(expected)
    for symbol, truth in expected.items():
        bars = every if symbol == "asset" else every[every["symbol"] == symbol]
        ends = map(pd.Timestamp, (truth["first"], truth["last"]))
        assert (len(bars), *bars["timestamp"].iloc[[0, -1]]) == (truth["bars"], *ends)
        assert bars.iloc[-1][list(truth["last_bar"])].to_dict() == truth["last_bar"]
        if "first_close" in truth:
            assert bars["close"].iloc[0] == pytest.approx(truth["first_close"])
