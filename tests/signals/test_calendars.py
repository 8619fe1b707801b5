"""Signals go by their exchange's calendar and clock."""

import datetime as dt
from dataclasses import replace

import exchange_calendars
import numpy as np
import pandas as pd
import pytest

from tapereader.params.markets import Rules
from tapereader.prices.panel import Clock
from tapereader.signals.forward import score_log
from tapereader.signals.positions import awaited
from tapereader.signals.records import staleness
from tapereader.signals.timing import calendars, end_of_next_bar
from tests.markets import panel_of, planted_closes
from tests.signals.scenes import market
from tests.signals.test_forward import entry


def sessions_of(exchange, symbol, last):
    days = exchange_calendars.get_calendar(exchange, "2023-01-01", last).sessions.as_unit("us")
    return replace(panel_of(planted_closes(len(days))), timestamps=days, symbols=(symbol,))


@pytest.mark.parametrize("symbol", ["^GSPC", "a file with New York's holidays"])
def test_a_signal_is_fresh_on_the_day_after_a_holiday(symbol):
    panel = sessions_of("XNYS", symbol, "2024-07-03")
    signals = market(as_of="2024-07-03", expires=end_of_next_bar(panel, calendars(panel)))
    assert staleness(signals, dt.datetime.fromisoformat("2024-07-05T15:59-04:00")) is None
    assert staleness(signals, dt.datetime.fromisoformat("2024-07-05T20:01Z")).startswith("Stale")


@pytest.mark.parametrize("symbol", ["0700.HK", "TENCENT"])
@pytest.mark.parametrize(("published", "since"), [("18:30", "2024-03-05"), ("23:30", "2024-03-06")])
def test_a_signal_counts_from_the_next_session_of_its_own_exchange(symbol, published, since):
    logged = entry("2024-03-04", f"2024-03-04T{published}-05:00", symbol=symbol)
    panel = sessions_of("XHKG", symbol, "2024-03-08")
    assert score_log([logged], panel, Rules()).scores["pg"].since == since


def test_a_signal_published_before_the_bell_is_on_time():
    logged = entry("2024-03-04", "2024-03-05T09:00-05:00", symbol="KO")
    panel = replace(sessions_of("XNYS", "KO", "2024-03-08"), clock=Clock(by_vendor=True))
    assert score_log([logged], panel, Rules()).scores["pg"].on_time == 1


@pytest.mark.parametrize(("freq", "leads"), [("D", ()), ("B", (5 * 3600, -3600))])
def test_a_coin_or_a_future_that_has_opened_for_tomorrow_is_too_late(freq, leads):
    panel = replace(panel_of(planted_closes(20), freq), clock=Clock(utc_leads=leads))
    logged = entry("2000-01-04", "2000-01-04T23:30-05:00")
    assert score_log([logged], panel, Rules()).scores["pg"].since == "2000-01-06"


def test_intraday_signals_count_by_the_instant():
    panel = panel_of(planted_closes(24), "h")
    logged = entry("2000-01-03T05:00", "2000-01-03T05:30-05:00")
    score = score_log([logged], replace(panel, utc=panel.timestamps), Rules()).scores["pg"]
    assert score.since == "2000-01-03T12:00:00"


@pytest.mark.parametrize(
    ("lacking", "bars", "late"), [(24, 1, 24), (24, 3, 24), (6, 1, 6), (1, 1, 0)]
)
def test_a_bar_that_has_come_for_too_few_assets_is_awaited(lacking, bars, late):
    closes = planted_closes(30, 25)
    closes[-bars:, :lacking] = np.nan
    panel = panel_of(closes)
    assert len(awaited(panel)) == late
    assert lacking < 24 or not panel.delisted.any()


def test_a_closed_exchange_is_not_waited_for():
    closes = planted_closes(14, 3)
    closes[pd.date_range("2000-01-03", periods=14).day_of_week >= 5, 1:] = np.nan
    assert awaited(panel_of(closes, "D")) == []
