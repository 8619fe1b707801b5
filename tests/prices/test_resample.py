"""Longer bars: what is in each, when it is known, and when the last one counts."""

import numpy as np
import pandas as pd
import pytest

import tapereader
from tapereader.errors import TapereaderError
from tapereader.prices.api import inspect_frame, to_bars
from tests.prices.samples import PRICES, assert_same, inspect, ohlcv, unsplit

WAYS = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}


def at(times):
    return ohlcv(len(times)).set_axis(pd.DatetimeIndex(times, name="timestamp").as_unit("us"))


def sessions(*hours, days=9, freq="5min", start="2021-03-01"):
    parts = [
        pd.date_range(f"{day.date()} {first}", f"{day.date()} {last}", freq=freq)
        for day in pd.bdate_range(start, periods=days)
        for first, last in hours
    ]
    return at(parts[0].append(parts[1:]))


def currency():
    """Sunday to Friday at five in New York, stamped in UTC, as summer time begins."""
    hours = pd.date_range("2021-02-28 17:00", "2021-03-26 16:00", freq="h")
    hours = hours[(hours + pd.Timedelta(hours=7)).day_of_week < 5]
    return at(hours.tz_localize("America/New_York").tz_convert("UTC"))


def stamps(table, length, **settings):
    return to_bars(table, resample=length, **settings)["timestamp"]


@pytest.mark.parametrize(("length", "period"), [("weekly", "W"), ("monthly", "M")])
def test_a_period_is_joined_after_adjustment_and_dated_by_its_last_bar(tmp_path, length, period):
    table = ohlcv(45).drop(pd.Timestamp("2021-04-02"))
    table["score"] = np.arange(len(table), dtype=float)
    written = unsplit(table, 12, 2).assign(split=np.where(table["score"] == 12, 2, 1))
    bars, _ = inspect(tmp_path, written, resample=length, extra=["score"])
    groups = table.assign(last=table.index).groupby(table.index.to_period(period))
    assert_same(bars, groups.agg(WAYS | {"score": "last", "last": "last"}).set_index("last"))


def test_an_unfinished_week_is_left_out_unless_the_exchange_is_shut_for_the_rest():
    table = ohlcv(24)  # It ends on the eve of Good Friday.
    bars, findings = inspect_frame(table, resample="weekly")
    assert str(bars["timestamp"].max().date()) == "2021-03-26"
    assert "from 2021-03-29 on were left out" in findings[-1].message
    assert str(stamps(table, "weekly", exchange="XNYS").max().date()) == "2021-04-01"
    assert str(stamps(ohlcv(26, freq="D"), "weekly").max().date()) == "2021-03-21"


def test_a_week_in_riyadh_runs_from_sunday_to_thursday():
    table = at(pd.bdate_range("2021-03-01", periods=20) - pd.Timedelta(days=1))
    bars = to_bars(table, resample="weekly")
    assert set(bars["timestamp"].dt.day_name()) == {"Thursday"}
    assert bars["open"].tolist() == table["open"][::5].tolist()


@pytest.mark.parametrize(
    ("hours", "expected"),
    [
        ([("09:30", "15:55")], "10:25 11:25 12:25 13:25 14:25 15:25 15:55"),
        ([("09:35", "11:30"), ("13:05", "15:00")], "10:30 11:30 14:00 15:00"),
    ],
    ids=["by start", "by end, with lunch"],
)
def test_hours_are_counted_from_each_opening(hours, expected):
    times = stamps(sessions(*hours), "1h").dt.strftime("%H:%M")
    assert times.tolist() == expected.split() * 9


@pytest.mark.parametrize("zone", ["America/New_York", "UTC", "Asia/Tokyo"])
def test_a_session_is_one_daily_bar_in_whatever_zone_it_is_stamped(zone):
    table = sessions(("09:30", "15:30"), days=11, freq="30min")
    bars = to_bars(table.tz_localize("America/New_York").tz_convert(zone), resample="daily")
    assert_same(bars, table.groupby(table.index.normalize()).agg(WAYS))
    assert "utc_offset" not in bars


def test_a_currency_has_five_days_a_week_through_a_change_of_the_clocks():
    table = currency()
    days = table.groupby(np.arange(len(table)) // 24).agg(WAYS)
    expected = days.set_axis(pd.bdate_range("2021-03-01", "2021-03-26"))
    assert_same(to_bars(table, resample="daily"), expected)


def test_a_coins_days_are_those_of_the_stated_zone():
    table = at(pd.date_range("2021-11-01", "2021-11-10 23:00", freq="h", tz="America/New_York"))
    bars = to_bars(table.tz_convert("UTC"), resample="daily", timezone="America/New_York")
    assert_same(bars, table.groupby(table.index.tz_localize(None).normalize()).agg(WAYS))


@pytest.mark.parametrize(
    ("table", "length"),
    [
        (ohlcv(45), "weekly"),
        (sessions(("09:30", "15:30"), freq="30min"), "2h"),
        (sessions(("09:30", "15:30"), freq="h", days=15), "weekly"),
        (
            sessions(("09:30", "15:30"), freq="h", start="2021-10-27")
            .tz_localize("America/New_York")
            .tz_convert("UTC"),
            "daily",
        ),
        (currency(), "daily"),
    ],
)
def test_cutting_the_future_changes_no_bar_and_leaves_no_part_of_one(table, length):
    whole = to_bars(table, resample=length)
    for cut in (1, 2, 4):
        part = to_bars(table[:-cut], resample=length)
        assert 0 < len(part) < len(whole)
        pd.testing.assert_frame_equal(part, whole[: len(part)])


def test_assets_share_a_stamp_and_a_suspended_one_opens_where_it_first_traded():
    one, other = ohlcv(15), ohlcv(15, seed=1)
    other.iloc[5] = [*[other["close"].iloc[4]] * 4, 0]
    frame = pd.concat({"A": one, "B": other.drop(other.index[9])}, names=["symbol"]).reset_index()
    week = to_bars(frame, resample="weekly").set_index("timestamp").loc[one.index[9]]
    assert week["open"].tolist() == [one["open"].iloc[5], other["open"].iloc[6]]
    assert week["close"].tolist() == [one["close"].iloc[9], other["close"].iloc[8]]


def test_weights_line_up_with_the_longer_bars_and_resampling_again_changes_nothing():
    table = ohlcv(200)
    weeks = to_bars(table, resample="weekly")
    weights = pd.Series(np.resize([1.0, 0.0], len(weeks)), weeks["timestamp"])
    direct = tapereader.backtest(table, weights=weights, resample="weekly", fill="close", cost=0)
    growth = (weeks["close"].shift(-1) / weeks["close"])[::2].prod()
    assert direct.wealth.iloc[-1] / direct.wealth.iloc[0] == pytest.approx(growth)
    pd.testing.assert_frame_equal(to_bars(weeks, resample="weekly")[PRICES], weeks[PRICES])


@pytest.mark.parametrize(
    ("table", "length", "message"),
    [
        (ohlcv(), "1h", "shorter than these daily bars"),
        (ohlcv(freq="W"), "daily", "shorter than these weekly bars"),
        (ohlcv(freq="5min"), "12min", "not a whole number of these 5-minute bars"),
        (ohlcv(4), "monthly", "not finished"),
        (ohlcv(), "5m", "not a length of bar"),
    ],
)
def test_a_length_that_cannot_be_made_is_refused(table, length, message):
    with pytest.raises(TapereaderError, match=message):
        to_bars(table, resample=length)
