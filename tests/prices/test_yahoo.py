"""What is asked of Yahoo, and what is made of its answers."""

import numpy as np
import pandas as pd
import pytest

from tapereader.errors import TapereaderError
from tapereader.params.sources import SourceParams
from tapereader.prices.sources import load_quotes, local_files
from tests.prices import vendors
from tests.prices.samples import PRICES, assert_same, ohlcv
from tests.prices.vendors import TABLE, YAHOO, bars_of, yahoo_error

yahoo, no_waiting = vendors.yahoo, vendors.no_waiting
MINUTES = YAHOO.model_copy(update={"interval": "minute"})
HOURS = YAHOO.model_copy(update={"interval": "hourly"})
DAY = str(TABLE.index[20].date())
ERROR_BODIES = {
    "Internal Server Error": yahoo_error("Internal Server Error"),
    "no reason": {"finance": {"result": None, "error": {"code": "Unauthorized"}}},
}


def stored(market, store, refresh=True):
    (path,) = local_files(market, store, refresh=refresh)
    return pd.read_csv(path, index_col="timestamp", parse_dates=True)


def test_actions_are_stored_beside_the_prices(yahoo, tmp_path):
    yahoo.kind = "ETF"
    yahoo.events = {
        "dividends": {DAY: {"amount": 0.5}},
        "capitalGains": {str(TABLE.index[5].date()): {"amount": 0.25}},
        "splits": {DAY: {"numerator": 2, "denominator": 1, "splitRatio": "2:1"}},
    }
    table = stored(YAHOO, tmp_path)
    assert table.loc[DAY, ["dividend", "stock_splits"]].tolist() == [0.5, 2]
    assert table["capital_gain"].iloc[5] == table["capital_gain"].sum() == 0.25
    assert table["split"].isna().all()


def test_yfinance_repairs_a_bar_in_the_wrong_unit(yahoo, tmp_path):
    yahoo.table = TABLE.copy()
    yahoo.table.loc[DAY, PRICES] *= 100
    np.testing.assert_allclose(stored(YAHOO, tmp_path)[PRICES], TABLE[PRICES])


def test_a_repair_that_finds_no_finer_bars_loses_neither_the_reply_nor_today(yahoo, tmp_path):
    today = pd.Timestamp.now("America/New_York").date() - pd.Timedelta(days=2)
    yahoo.table, yahoo.now = TABLE.set_axis(pd.date_range(end=today, periods=30)), f"{today} 18:00"
    yahoo.table.iloc[-3, 0] = 0
    assert len(stored(YAHOO, tmp_path)) == 30
    assert any(request["interval"] == "1h" for request in yahoo.asked)


def test_history_older_than_99_years_stays(yahoo, tmp_path):
    yahoo.table = pd.concat([ohlcv(20, start="1922-04-03"), TABLE])
    for yahoo.now in ("2021-04-20 12:00", "2021-06-01 12:00"):
        assert stored(YAHOO, tmp_path).index.equals(yahoo.table.index)


@pytest.mark.parametrize("market", [YAHOO, MINUTES], ids=["daily", "minute"])
@pytest.mark.parametrize("failing", ["every request", "the last week"])
@pytest.mark.parametrize("reason", ERROR_BODIES)
def test_an_error_body_is_named_and_retried(yahoo, tmp_path, market, failing, reason):
    if market is MINUTES:
        yahoo.table = ohlcv(20, freq="min", start="2021-04-20 09:30")
    last_week = pd.Timestamp("2021-04-30").timestamp()

    def fail(request):
        if failing == "every request" or request.get("period2", 0) > last_week:
            return ERROR_BODIES[reason]
        return None

    yahoo.instead = fail
    with pytest.raises(TapereaderError, match=reason) as error:
        local_files(market, tmp_path)
    assert "delisted" not in str(error.value)

    healed = len(yahoo.asked) * 1.5  # Half way through the next four tries.
    yahoo.instead = lambda request: len(yahoo.asked) < healed and fail(request)
    assert len(stored(market, tmp_path)) == len(yahoo.table)


@pytest.mark.parametrize("market", [YAHOO, MINUTES], ids=["daily", "minute"])
def test_a_second_refresh_in_one_process_gets_fresh_bars(yahoo, tmp_path, market):
    if market is MINUTES:
        yahoo.table = ohlcv(20, freq="min", start="2021-04-20 09:30")
    stored(market, tmp_path)
    yahoo.table = yahoo.table.assign(volume=2 * yahoo.table["volume"])
    np.testing.assert_allclose(stored(market, tmp_path)["volume"], yahoo.table["volume"])


def test_an_unknown_symbol_is_called_that(yahoo, tmp_path, capfd):
    yahoo.instead = lambda request: yahoo_error("No data found, symbol may be delisted")
    with pytest.raises(TapereaderError, match="misspelt or delisted"):
        local_files(YAHOO, tmp_path)
    assert not capfd.readouterr().err


def test_a_null_last_bar_keeps_the_stored_one(yahoo, tmp_path):
    local_files(YAHOO, tmp_path)
    yahoo.table = TABLE.astype(float)
    yahoo.table.iloc[-1] = np.nan
    local_files(YAHOO, tmp_path, refresh=True)
    assert_same(bars_of(YAHOO, tmp_path), 0.9 * TABLE[PRICES])


def test_minutes_keep_their_offsets_through_the_hour_that_comes_twice(yahoo, tmp_path):
    instants = pd.date_range("2021-11-07 04:30", periods=180, freq="min", tz="UTC")
    yahoo.table, yahoo.now = ohlcv(180).set_axis(instants), "2021-11-08 12:00"
    for _ in range(2):
        local_files(MINUTES, tmp_path, refresh=True)
        quotes = load_quotes(MINUTES, tmp_path)
        table = stored(MINUTES, tmp_path, refresh=False)
        assert table["utc_offset"].tolist() == [-240] * 90 + [-300] * 90
        assert str(table.index[0]) == "2021-11-07 00:30:00"
        assert len(quotes) == 180 and quotes["utc_offset"].nunique() == 2


def test_first_version_minutes_gain_their_offsets_and_lose_nothing(yahoo, tmp_path):
    days = ("2021-03-01", "2021-04-20", "2021-04-30")
    yahoo.table = minutes = pd.concat(ohlcv(20, freq="min", start=f"{day} 09:30") for day in days)
    old = minutes[:40].assign(adj_close=minutes["close"], split=np.nan, symbol="ABC")
    path = tmp_path / "v1/yahoo/minute/ABC.csv"
    path.parent.mkdir(parents=True)
    old.rename_axis("timestamp").to_csv(path)
    table = stored(MINUTES, tmp_path)
    assert table.index.equals(minutes.index)
    np.testing.assert_allclose(table[list(minutes)], minutes, rtol=1e-14)
    assert table["utc_offset"].tolist() == [-300] * 20 + [-240] * 40


def test_a_withdrawn_minute_leaves_but_a_missing_day_stays(yahoo, tmp_path):
    days = ("2021-04-13", "2021-04-20", "2021-04-30")
    yahoo.table = minutes = pd.concat(ohlcv(20, freq="min", start=f"{day} 09:30") for day in days)
    local_files(MINUTES, tmp_path)
    yahoo.table = minutes.drop(minutes.index[20:40])
    assert len(stored(MINUTES, tmp_path)) == 60
    yahoo.table = minutes.drop(minutes.index[25])
    assert stored(MINUTES, tmp_path).index.equals(yahoo.table.index)


@pytest.mark.parametrize("symbol", ["XOM", "PG"])
def test_sixty_years_are_stored_whole_and_then_left_alone(yahoo, tmp_path, shared_data, symbol):
    table = pd.read_csv(shared_data / f"yahoo/{symbol}.csv", index_col="Date", parse_dates=True)
    table = table.rename(columns=str.lower)
    yahoo.adjusted = table.pop("adj close") / table["close"]
    yahoo.table, yahoo.now = table, f"{table.index[-1].date()} 18:00"
    market = SourceParams(source="yahoo", symbols=(symbol,))
    (path,) = local_files(market, tmp_path)
    written = path.stat().st_mtime_ns
    np.testing.assert_allclose(stored(market, tmp_path)[list(table)], table, rtol=1e-12)
    assert path.stat().st_mtime_ns == written


def test_minutes_across_a_dividend_can_be_refreshed_after_yahoo_forgets_it(yahoo, tmp_path):
    days = ("2021-04-19", "2021-04-20", "2021-04-21", "2021-05-28")
    yahoo.table = minutes = pd.concat(ohlcv(20, freq="min", start=f"{day} 09:30") for day in days)
    minutes.loc["2021-04-20":, PRICES] *= 0.95
    yahoo.events = {"dividends": {"2021-04-20": {"amount": 0.05 * minutes["close"].iloc[19]}}}
    local_files(MINUTES, tmp_path)
    yahoo.now = "2021-06-01 12:00"
    table = stored(MINUTES, tmp_path)
    assert table.index.equals(minutes.index) and (table["dividend"] > 0).sum() == 1
    np.testing.assert_allclose(table["adj_close"], minutes["close"])


def hourly(*days):
    return pd.concat(ohlcv(7, freq="h", start=f"{day} 09:30") for day in days)


def test_hours_are_fetched_for_two_years_and_kept_after_yahoo_forgets_them(yahoo, tmp_path):
    yahoo.intervals.append("1h")
    yahoo.table = hours = hourly("2019-04-01", "2019-05-10", "2021-04-30", "2021-05-03")
    table = stored(HOURS, tmp_path)
    # At noon, the hour that began at 11:30 is not over.
    assert table.index.equals(hours.index[7:-5])
    yahoo.now = "2021-06-01 12:00"
    table = stored(HOURS, tmp_path)
    assert table.index.equals(hours.index[7:]) and set(table["utc_offset"]) == {-240}
    assert (tmp_path / "v1/yahoo/hourly/ABC.csv").is_file()


def test_hours_are_adjusted_for_dividends(yahoo, tmp_path):
    yahoo.intervals.append("1h")
    times = hourly(*pd.bdate_range("2021-04-01", "2021-04-30").date).index
    smooth = ohlcv(len(times)).set_axis(times)
    yahoo.table = smooth.copy()
    yahoo.table.loc["2021-04-20":, PRICES] *= 0.99
    amount = 0.01 * smooth.loc["2021-04-19", "close"].iloc[-1]
    yahoo.events = {"dividends": {"2021-04-20": {"amount": amount}}}
    np.testing.assert_allclose(bars_of(HOURS, tmp_path)["close"], 0.99 * smooth["close"])
