"""Whatever comes in, the outcome is sound bars or a message."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tapereader.errors import TapereaderError
from tapereader.prices.api import read_prices, to_bars
from tests.prices.samples import ohlcv

pytestmark = pytest.mark.filterwarnings("error")

HEADINGS = [
    "Date", "Time", "Ticker", "Price", "Open", "High", "Low", "Close", "Adj Close", "Volume",
    "split", "dividend", "pre_close", "adj_factor", "Stock Splits", "series", "Close_A", "A", "",
    "Bid", "Ask", "ret", "PRC", "CFACPR", "PERMNO", "NAV", "tradestatus", "utc_offset", "Year",
]  # fmt: skip
CELLS = [
    "", "null", "0", "-1", "1", "2.5", "1,234", "1e999", "1e-320", "1e99", "9" * 30, "2:1", "EQ",
    "2021-03-02", "2021-03-02 09:30+01:00", "13/03/21", "0001-01-01", "20210302", "1614591000",
    "25:61", "9:30", "²", "٣", '"', "\n", "\r", " ", ";", "=1+1", "\x1b",
    "202103", "-60", "2021-03-14 02:30 US/Eastern", "9:30 EST",
]  # fmt: skip
cells = st.sampled_from(CELLS + HEADINGS) | st.text(max_size=4)
edits = st.lists(st.tuples(st.integers(0, 8), st.integers(0, 6), cells), max_size=6)


def assert_sound(read):
    try:
        bars = read()
    except TapereaderError:
        return
    assert len(bars)
    assert bars["timestamp"].is_monotonic_increasing
    assert not bars.duplicated(["timestamp", "symbol"]).any()
    assert bars[["timestamp", "symbol"]].notna().all(axis=None)
    assert np.isfinite(bars["high"]).all()
    assert (bars["low"] > 0).all()
    for price in ("open", "close"):
        assert bars[price].between(bars["low"], bars["high"]).all()


def damaged(changes, headings):
    rows = [[*line.split(","), "1"] for line in ohlcv(8).to_csv().splitlines()]
    rows[0][-len(headings) :] = headings
    for row, column, cell in changes:
        rows[row][column] = cell
    return rows


last_headings = st.lists(st.sampled_from(HEADINGS), min_size=1, max_size=7)


@settings(max_examples=120)
@given(edits, last_headings, st.sampled_from(",;\t "), st.sampled_from([None, None, "percent"]))
def test_a_damaged_file(tmp_path_factory, changes, headings, separator, returns):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes("\n".join(map(separator.join, damaged(changes, headings))).encode())
    assert_sound(lambda: read_prices(path, returns=returns))


@given(
    st.binary(max_size=60) | st.lists(cells).map(lambda row: ",".join(row).encode()),
    st.sampled_from(["csv", "csv", "csv.gz", "zip", "xlsx", "parquet", "feather"]),
)
def test_any_bytes(tmp_path_factory, data, suffix):
    path = tmp_path_factory.getbasetemp() / f"any.{suffix}"
    path.write_bytes(data)
    assert_sound(lambda: read_prices(path))


@given(edits, last_headings, st.sampled_from([None, np.nan, True, 3, [1], b"\xff", pd.NaT]))
def test_a_damaged_frame(changes, headings, stranger):
    header, *rows = damaged(changes[1:], headings)
    for row, column, _ in changes[:1]:
        rows[row - 1][column] = stranger
    assert_sound(lambda: to_bars(pd.DataFrame(rows, columns=header)))
