"""Bars and weights are joined by the instants that they stand for, however those are written."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tapereader
from tapereader.errors import TapereaderError
from tapereader.prices.api import to_bars
from tapereader.prices.panel import Panel
from tests.markets import planted_closes

ZONES = [
    "UTC", "America/New_York", "Europe/London", "Asia/Kolkata", "Asia/Tokyo", "Australia/Sydney",
    "Pacific/Honolulu", "Pacific/Auckland",
]  # fmt: skip
# Each covers a change of the clocks in New York and one in London.
SPRING, AUTUMN = "2024-03-07", "2024-10-23"


def write(path, values, zone, heading="close"):
    """`zone` is a name, `unix`, or a seed for a different offset on every row."""
    if zone == "unix":
        times = values.index.as_unit("s").asi8
    elif isinstance(zone, int):
        hours = np.random.default_rng(zone).integers(-11, 13, len(values)).tolist()
        offsets = (dt.timezone(dt.timedelta(hours=each)) for each in hours)
        times = [time.astimezone(own) for time, own in zip(values.index, offsets, strict=True)]
    else:
        times = values.index.tz_convert(zone)
    values = values.to_frame(heading) if isinstance(values, pd.Series) else values
    path.parent.mkdir(exist_ok=True)
    values.set_axis(list(map(str, times))).to_csv(path, index_label="timestamp")
    return path


def closes(times, seed=0):
    return pd.Series(planted_closes(len(times), phi=0, seed=seed)[:, 0], times)


def hours(start, count=620):
    return pd.date_range(start, periods=count, freq="h", tz="UTC")


def in_session(times):
    local = times.tz_convert("America/New_York")
    return times[(local.day_of_week < 5) & (local.hour >= 10) & (local.hour < 16)]


spellings = st.sampled_from([*ZONES, "unix", 1, 2])


@settings(max_examples=25)
@given(st.sampled_from([SPRING, AUTUMN]), st.booleans(), st.tuples(*[spellings] * 3))
def test_the_same_instants_in_any_offsets_give_the_same_result(
    tmp_path_factory, start, round_the_clock, zones
):
    times = hours(start) if round_the_clock else in_session(hours(start))
    weights = pd.DataFrame(np.random.default_rng(0).random((len(times), 2)) / 2, times, ["A", "B"])

    def result(first, second, third):
        folder = tmp_path_factory.mktemp("clock")
        write(folder / "p" / "A.csv", closes(times), first)
        write(folder / "p" / "B.csv", closes(in_session(times), 1), second)
        path = write(folder / "w.csv", weights[::5], third)
        return tapereader.backtest(folder / "p", weights=path, cash_rate=0.05, price_limit=0.02)

    assert result(*zones) == result("UTC", "UTC", "UTC")


@settings(max_examples=30)
@given(st.sampled_from(["00:00", "09:30", "16:00"]), st.tuples(*[spellings] * 3))
def test_so_do_daily_bars(tmp_path_factory, stamp, zones):
    days = pd.bdate_range("2024-02-26", periods=30)
    times = (days + pd.Timedelta(f"{stamp}:00")).tz_localize("America/New_York")
    table = pd.DataFrame({"A": closes(days), "B": closes(days, 1)})
    weights = pd.DataFrame(np.random.default_rng(0).random((30, 2)) / 2, days, ["A", "B"])
    folder = tmp_path_factory.mktemp("clock")
    for symbol, zone in zip(table, zones, strict=False):
        write(folder / "p" / f"{symbol}.csv", table[symbol].set_axis(times), zone)
    path = write(folder / "w.csv", weights.set_axis(times), zones[2])
    expected = tapereader.backtest(table, weights=weights)
    assert tapereader.backtest(folder / "p", weights=path) == expected


def test_a_rule_earns_nothing_from_the_offset_between_its_weights_and_its_prices(tmp_path):
    prices = closes(hours(SPRING))
    weights = 1.0 * (prices.diff() > 0)
    by_hand = 10_000 * (1 + weights.shift() * prices.pct_change()).prod()
    path = write(tmp_path / "p.csv", prices, "America/New_York")
    free = {"cost": 0, "fill": "close"}
    for given_as in write(tmp_path / "w.csv", weights, "Asia/Tokyo", "weight"), weights:
        result = tapereader.backtest(path, weights=given_as, **free)
        assert result["final_wealth"] == pytest.approx(by_hand, abs=0.01)
    assert tapereader.backtest(path, weights=result.decisions, **free) == result


@pytest.mark.parametrize("without_zone", ["weights", "prices"])
def test_a_missing_zone_is_asked_for_and_not_guessed(without_zone):
    prices = closes(hours(SPRING)).tz_convert("America/New_York")
    both = {"prices": prices, "weights": 1.0 * (prices.diff() > 0)}
    expected = tapereader.backtest(**both)
    both[without_zone] = both[without_zone].tz_localize(None)
    with pytest.raises(TapereaderError, match="--timezone America/New_York"):
        tapereader.backtest(**both)
    assert tapereader.backtest(**both, timezone="America/New_York") == expected


@pytest.mark.parametrize("remedy", [{"timezone": "Asia/Tokyo"}, {"exchange": {"A": "XTKS"}}])
def test_files_with_and_without_a_zone_need_one_stated(tmp_path, remedy):
    prices = closes(hours(SPRING, 50))
    write(tmp_path / "B.csv", prices, "UTC")
    prices.tz_convert("Asia/Tokyo").tz_localize(None).rename("close").to_csv(tmp_path / "A.csv")
    with pytest.raises(TapereaderError, match="some times of A have no time zone"):
        tapereader.read_prices(tmp_path)
    assert Panel.from_bars(tapereader.read_prices(tmp_path, **remedy)).quoted.all()


def test_bars_that_were_read_keep_their_zone(tmp_path):
    prices = closes(hours("2024-06-03", 100))
    weights = 1.0 * (prices.diff() > 0).tz_convert("Asia/Tokyo")
    expected = tapereader.backtest(prices, weights=weights)
    for zone in "Europe/Paris", "unix":
        bars = tapereader.read_prices(write(tmp_path / "p.csv", prices, zone))
        assert tapereader.backtest(bars, weights=weights) == expected


@pytest.mark.parametrize(
    ("zone", "opening", "written_in"),
    [
        ("America/Chicago", "-7h", "America/Chicago"),
        ("America/Chicago", "-7h", "unix"),
        ("Europe/Berlin", "0h", "UTC"),
        ("Europe/London", "0h", "UTC"),
        ("Asia/Tokyo", "0h", "UTC"),
        ("Asia/Tokyo", "0h", "Europe/Berlin"),
        ("Asia/Tokyo", "0h", "America/Los_Angeles"),
        ("Asia/Riyadh", "10h", "unix"),
        ("America/New_York", "16h", "Asia/Tokyo"),
        ("Asia/Riyadh", "15h", "Asia/Riyadh"),
    ],
)
def test_a_daily_bar_gets_the_date_of_its_session(tmp_path, zone, opening, written_in):
    days = pd.bdate_range("2024-03-04", periods=40) - pd.Timedelta(days=int(zone == "Asia/Riyadh"))
    write(tmp_path / "A.csv", closes((days + pd.Timedelta(opening)).tz_localize(zone)), written_in)
    closes(days).rename("close").to_csv(tmp_path / "B.csv")
    assert list(tapereader.read_prices(tmp_path)["timestamp"]) == list(days.repeat(2))


def test_a_coin_whose_days_may_begin_or_end_at_its_stamps_is_asked_about(tmp_path):
    days = pd.date_range("2024-03-04", periods=30)
    write(tmp_path / "A.csv", closes(days.tz_localize("Asia/Hong_Kong")), "unix")
    closes(days).rename("close").to_csv(tmp_path / "B.csv")
    with pytest.raises(TapereaderError, match="timezone: Asia/Hong_Kong"):
        tapereader.read_prices(tmp_path)
    bars = tapereader.read_prices(tmp_path, timezone="Asia/Hong_Kong")
    assert list(bars["timestamp"]) == list(days.repeat(2))


@pytest.mark.parametrize(
    ("lengths", "message"),
    [
        (("5min", "h"), "60-minute bars .B .* and 5-minute"),
        (("W", "ME"), "monthly.* and weekly"),
        (("D", "3D"), "3-day.* and daily"),
        (("ME", "QE"), "quarterly.* and monthly"),
    ],
)
def test_bars_of_different_lengths_are_refused(tmp_path, lengths, message):
    for symbol, length in zip("AB", lengths, strict=True):
        times = pd.date_range("2024-01-01", periods=40, freq=length, tz="UTC")
        write(tmp_path / f"{symbol}.csv", closes(times), "UTC")
    with pytest.raises(TapereaderError, match=message):
        tapereader.read_prices(tmp_path)


def test_so_is_a_file_whose_older_bars_are_coarser(tmp_path):
    fine = pd.date_range("2024-01-01", periods=5000, freq="5min", tz="UTC")
    write(tmp_path / "A.csv", closes(fine[:4000:12].union(fine[4000:])), "UTC")
    write(tmp_path / "B.csv", closes(fine), "UTC")
    with pytest.raises(TapereaderError, match=r"60-minute bars \(A"):
        tapereader.read_prices(tmp_path)


@pytest.mark.parametrize("length", ["W-FRI", "BME"])
def test_a_holiday_does_not_part_the_bars_of_one_week_or_month(tmp_path, length):
    ends = pd.date_range("2020-01-01", periods=20, freq=length)
    earlier = ends - pd.to_timedelta(1 * (np.arange(20) % 5 == 2), "D")
    for symbol, days in {"A": ends, "B": earlier}.items():
        closes(days).rename("close").to_csv(tmp_path / f"{symbol}.csv")
    assert list(tapereader.read_prices(tmp_path)["timestamp"]) == list(ends.repeat(2))


def test_a_rarely_traded_asset_is_not_of_another_length(tmp_path):
    minutes = pd.date_range("2024-01-01", periods=60, freq="min", tz="UTC")
    write(tmp_path / "A.csv", closes(minutes), "UTC")
    write(tmp_path / "B.csv", closes(minutes[[0, 3, 6, 11, 20, 28, 40, 55]]), "UTC")
    assert len(tapereader.read_prices(tmp_path)) == 68


@pytest.mark.parametrize("written_in", ["Europe/Stockholm", "Asia/Singapore"])
def test_an_early_close_leaves_bars_daily(tmp_path, written_in):
    days = pd.bdate_range("2024-01-01", periods=20)
    stamps = days + pd.to_timedelta(np.where(np.arange(20) == 9, 13, 17.5), "h")
    write(tmp_path / "A.csv", closes(stamps.tz_localize("Europe/Stockholm")), written_in)
    closes(days).rename("close").to_csv(tmp_path / "B.csv")
    assert list(tapereader.read_prices(tmp_path)["timestamp"]) == list(days.repeat(2))


@pytest.mark.parametrize(
    ("exchange", "zone", "decided", "written_in"),
    [
        (None, "UTC", "0h", "America/New_York"),
        ("XTKS", "Asia/Tokyo", "15h", "America/Los_Angeles"),
        ("XNYS", "America/New_York", "16h", "Asia/Singapore"),
        ("XNYS", "UTC", "0h", "UTC"),
    ],
)
def test_weights_in_any_zone_find_their_plain_dates(exchange, zone, decided, written_in):
    prices = closes(pd.bdate_range("2024-03-01", periods=13))
    weights = 1.0 * (prices.diff() > 0)
    stamps = (prices.index + pd.Timedelta(decided)).tz_localize(zone).tz_convert(written_in)
    expected = tapereader.backtest(prices, weights=weights, exchange=exchange)
    assert (
        tapereader.backtest(prices, weights=weights.set_axis(stamps), exchange=exchange) == expected
    )


def test_daily_bars_that_were_read_remember_their_stamps(tmp_path):
    evenings = pd.bdate_range("2024-03-04", periods=30) - pd.Timedelta("6h")
    prices = closes(evenings.tz_localize("America/New_York"))
    path, weights = write(tmp_path / "p.csv", prices, "America/New_York"), 1.0 * (prices.diff() > 0)
    expected = tapereader.backtest(path, weights=weights)
    assert tapereader.backtest(tapereader.read_prices(path), weights=weights) == expected


def test_an_exchange_for_a_symbol_that_is_not_there_is_refused(tmp_path):
    path = write(tmp_path / "AAPL.csv", closes(hours(SPRING, 9)), "UTC")
    with pytest.raises(TapereaderError, match="Did you mean 'AAPL'"):
        tapereader.read_prices(path, exchange={"APPL": "XNYS"})


def currency_hours(weeks):
    times = hours("2023-01-08 22:00", 168 * weeks)
    return times[np.arange(len(times)) % 168 < 120]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
@pytest.mark.parametrize(
    ("times", "exchange", "a_year"),
    [
        (currency_hours(4), None, 6260),
        (currency_hours(52), None, 6260),
        (hours(SPRING), None, 8766),
        (in_session(hours(SPRING)), None, 6 * 252),
        (in_session(hours(SPRING, 9000)), None, 6 * 261),
        (hours("2024-01-09", 48), "24/7", 8766),
        (
            pd.date_range("2020", periods=48, freq="ME", tz="UTC").insert(
                48, pd.Timestamp("2024-01-02", tz="UTC")
            ),
            "XLON",
            12.22,
        ),
        (pd.bdate_range("2024-01-15", periods=5, tz="UTC"), "XTKS", 246),
    ],
)
def test_bars_a_year(times, exchange, a_year, zone):
    bars = to_bars(closes(times).tz_convert(zone), exchange=exchange)
    assert Panel.from_bars(bars).bars_per_year == pytest.approx(a_year, rel=0.006)
