"""What the store keeps through failures, quotas, revisions and the user's own edits."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tapereader.errors import TapereaderError
from tapereader.params.sources import SourceParams
from tapereader.prices.sources import local_files, symbol_files
from tapereader.prices.sources.download import OverQuota
from tapereader.prices.sources.store import vendor_files
from tests.prices import vendors
from tests.prices.samples import PRICES
from tests.prices.vendors import TABLE, TIINGO, tiingo_reply

server, no_waiting = vendors.server, vendors.no_waiting
BARS = TABLE.astype(float).assign(adj_close=TABLE["close"] * 0.9)
DAYS = BARS.index
QUOTA = b"You have run over your hourly request allocation. Contact us to have it lifted."


def read(path):
    return pd.read_csv(path, index_col="timestamp", parse_dates=True)


def refresh(store, reply):
    (path,) = vendor_files(TIINGO, store, True, lambda symbol, interval: reply)
    return path


def assert_holds(path, bars):
    table = read(path)
    assert table.index.tolist() == bars.index.tolist()
    np.testing.assert_allclose(table[list(bars)], bars, rtol=1e-9)


def split(bars):
    return bars.mul(0.5).assign(volume=bars["volume"] * 2)


def market_of(*symbols, **keys):
    return SourceParams(source="tiingo", symbols=symbols, **keys)


class Metered:
    """A vendor that answers `left` more requests."""

    def __init__(self):
        self.left, self.bars = 0, BARS[:20]

    def __call__(self, symbol, interval):
        if not self.left:
            raise OverQuota("no more.")
        self.left -= 1
        return self.bars

    def hours_to_refresh(self, markets, store):
        for hour in range(1, 10):
            self.left, failed = 5, False
            for market in markets:
                try:
                    vendor_files(market, store, True, self)
                except TapereaderError:
                    failed = True
            if not failed:
                return hour
        raise AssertionError("it never finished")


def lengths(store):
    return [len(read(path)) for path in sorted(store.glob("v1/tiingo/daily/*.csv"))]


def test_tiingos_quota_is_named_and_the_next_try_goes_on(server, tmp_path):
    market = market_of(*"ABCDEF")
    server.replies = [tiingo_reply()] * 4 + [QUOTA]
    with pytest.raises(TapereaderError, match=r"(?s)E could not.*quota.*run over.*2 of 6 symbols"):
        local_files(market, tmp_path, refresh=True)
    assert lengths(tmp_path) == [30] * 4
    server.replies = [tiingo_reply()] * 2 + [QUOTA]
    assert "dividend" in read(local_files(market, tmp_path, refresh=True)[-1])


@pytest.mark.parametrize(
    ("baskets", "hours"), [(["ABCDEF"], 2), (["ABCDEFGHIJKL"], 3), (["ABCDEF", "GHIJK"], 3)]
)
def test_every_refresh_gets_through_a_quota(tmp_path, baskets, hours):
    vendor, markets = Metered(), [market_of(*basket) for basket in baskets]
    for bars in (20, 21):
        vendor.bars = BARS[:bars]
        assert vendor.hours_to_refresh(markets, tmp_path) == hours
        assert set(lengths(tmp_path)) == {bars}


@pytest.mark.parametrize("news", ["a new bar", "a day later"])
def test_what_an_earlier_try_fetched_is_not_taken_for_new(tmp_path, monkeypatch, news):
    vendor, market = Metered(), market_of(*"ABCDEF")
    vendor.left = 5
    with pytest.raises(TapereaderError):
        vendor_files(market, tmp_path, True, vendor)
    if news == "a new bar":
        vendor.bars = BARS[:21]
    else:
        vendor.bars, tomorrow = BARS[:20].drop(DAYS[3]), time.time() + 86_400
        monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert vendor.hours_to_refresh([market], tmp_path) == 2
    assert set(lengths(tmp_path)) == {len(vendor.bars)}


@pytest.mark.parametrize(
    ("end", "ahead", "passes"), [(None, 1, False), (None, 10, True), ("2021-03-15", 1, True)]
)
def test_a_symbol_that_the_vendor_dropped(server, tmp_path, caplog, end, ahead, passes):
    market = market_of("GONE", "HERE", end=end)
    server.replies = [tiingo_reply(TABLE[:20])]
    local_files(market, tmp_path)
    server.replies = [(404, b"", 0), tiingo_reply(TABLE[: 20 + ahead])]
    if passes:
        local_files(market, tmp_path, refresh=True)
        assert "GONE could not be fetched" in caplog.text
    else:
        with pytest.raises(TapereaderError, match="GONE could not"):
            local_files(market, tmp_path, refresh=True)
    assert lengths(tmp_path) == [20, 20 + ahead]


def test_withdrawn_and_revised_bars_leave_the_series_and_are_set_aside(tmp_path):
    refresh(tmp_path, BARS[:25])
    revised = BARS.drop(DAYS[7])
    revised.loc[DAYS[9], "high"] += 1
    for _ in range(2):
        assert_holds(refresh(tmp_path, split(revised)), split(revised))
        assert_holds(tmp_path / "v1/replaced/tiingo/daily/ABC.csv", BARS.loc[DAYS[[7, 9]]])


def test_corrections_follow_a_split_and_are_not_applied_twice(tmp_path):
    wrong = BARS.copy()
    wrong.loc[: DAYS[9], [*PRICES, "adj_close"]] *= 100
    path = refresh(tmp_path, wrong[:20])
    table = read(path)
    table.loc[: DAYS[9], [*PRICES, "adj_close"]] /= 100
    table.loc[DAYS[3], "note"] = "was in pence"
    table.to_csv(path)
    assert_holds(refresh(tmp_path, wrong[:21]), BARS[:21])
    assert_holds(refresh(tmp_path, split(wrong[:22])), split(BARS[:22]))
    assert_holds(refresh(tmp_path, split(BARS)), split(BARS))  # The vendor mends it too.
    assert read(path)["note"].dropna().to_dict() == {DAYS[3]: "was in pence"}


@settings(max_examples=15)
@given(
    st.sets(st.integers(0, 19), max_size=3),
    st.dictionaries(st.integers(0, 19), st.sampled_from(list(BARS)), max_size=3),
    st.lists(st.sampled_from([1, 0.5, 3]), min_size=2, max_size=2),
)
def test_any_edits_survive_any_refreshes(deleted, edited, scales):
    def edit(bars):
        bars = bars.copy()
        for row, column in edited.items():
            bars.loc[DAYS[row], column] *= 1.25
        bars.loc[pd.Timestamp("2021-03-06")] = bars.loc[DAYS[0]]
        return bars.drop(DAYS[list(deleted)]).sort_index()

    with tempfile.TemporaryDirectory() as folder:
        path = refresh(Path(folder), BARS[:20])
        edit(read(path)).to_csv(path)
        for length, scale in enumerate(scales, 21):
            assert_holds(refresh(Path(folder), BARS[:length] * scale), edit(BARS[:length] * scale))


def test_a_file_cut_short_is_filled_again(tmp_path):
    path = refresh(tmp_path, BARS)
    read(path)[:10].to_csv(path)
    assert_holds(refresh(tmp_path, BARS), BARS)


def test_an_unreadable_file_is_named_and_left_alone(tmp_path):
    path = refresh(tmp_path, BARS)
    path.write_text(damaged := path.read_text().replace("2021-03-02", "2/3/2021"))
    with pytest.raises(TapereaderError, match=r"ABC.csv cannot be read.*YYYY-MM-DD"):
        refresh(tmp_path, BARS)
    assert path.read_text() == damaged


@pytest.mark.parametrize("csv_written", [False, True])
def test_a_kill_between_the_two_files_makes_no_false_correction(tmp_path, monkeypatch, csv_written):
    path, write = refresh(tmp_path, BARS[:20]), symbol_files._write_csv

    def dying(*arguments):
        if csv_written:
            write(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(symbol_files, "_write_csv", dying)
        refresh(tmp_path, split(BARS[:22]))
    assert_holds(refresh(tmp_path, BARS * 3), BARS * 3)
    assert len(read(path)) == len(BARS)


def test_a_first_version_file_gains_the_actions_and_keeps_its_mended_opens(tmp_path):
    path = tmp_path / "v1/tiingo/daily/ABC.csv"
    path.parent.mkdir(parents=True)
    BARS[:20].assign(symbol="ABC", split=np.nan).rename_axis("timestamp").to_csv(path)
    whole = BARS.assign(dividend=np.eye(30)[4], stock_splits=0.0)
    assert_holds(refresh(tmp_path, whole.assign(open=whole["open"].mask(DAYS[3] > DAYS, 0))), whole)
