"""A dated value reaches a bar once it is known, and never before."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tapereader.errors import TapereaderError
from tapereader.params.sources import Spelling
from tapereader.prices.dated import read_dated
from tapereader.prices.panel import Clock
from tests.markets import panel_of

DAYS = panel_of(np.ones((400, 2)))
"""From Monday 2000-01-03."""
NEW_YORK = replace(DAYS, clock=Clock(exchange="XNYS"))
HOURS = panel_of(np.ones(200), freq="h")
ZONED = replace(HOURS, utc=HOURS.timestamps + pd.Timedelta(hours=5))


@pytest.fixture
def read(tmp_path):
    def read(text, panel=DAYS, *arguments, **keywords):
        (tmp_path / "x.csv").write_text(text)
        return read_dated(tmp_path / "x.csv", panel, *arguments, **keywords)

    return read


@pytest.mark.parametrize(
    ("panel", "stamp", "first_bar"),
    [
        (DAYS, "2000-01-05", "2000-01-05"),
        (DAYS, "2000-01-08", "2000-01-10"),
        (DAYS, "2000-01-05 08:30", "2000-01-06"),
        (DAYS, "2000-01-05 00:00-05:00", "2000-01-05"),
        (NEW_YORK, "2000-01-05 08:30", "2000-01-05"),
        (NEW_YORK, "2000-01-05 16:05", "2000-01-06"),
        (NEW_YORK, "2000-01-05 20:00Z", "2000-01-05"),
        (NEW_YORK, "2000-01-06 05:00+09:00", "2000-01-05"),
        (HOURS, "2000-01-05", "2000-01-06"),
        (HOURS, "2000-01-05 08:30", "2000-01-05 09:00"),
        (ZONED, "2000-01-05", "2000-01-06"),
        (ZONED, "2000-01-05 15:00Z", "2000-01-05 10:00"),
    ],
)
def test_the_first_bar_to_know(read, panel, stamp, first_bar):
    values = read(f"date,x\n{stamp},7\n", panel)["x"].to_numpy()
    assert_array_equal(values, np.where(panel.timestamps >= first_bar, 7, np.nan))


def test_midnight_among_hours_is_a_time():
    series = pd.Series(np.arange(200.0), HOURS.timestamps)
    assert_array_equal(read_dated(series, HOURS).iloc[:, 0], series)


@pytest.mark.parametrize(
    ("panel", "frequency", "first_bar"),
    [(HOURS, "4h", "2000-01-03 03:00"), (DAYS, "W-MON", "2000-01-07"), (DAYS, "MS", "2000-02-29")],
)
def test_a_longer_bars_close_waits_for_its_end(panel, frequency, first_bar):
    stamps = pd.date_range("2000-01-03", periods=12, freq=frequency)
    bars = pd.DataFrame({"Open": 1.0, "Close": 2.0, "Volume": 3.0}, stamps)
    table = read_dated(bars, panel)
    assert list(table) == ["Close"]
    assert table.first_valid_index() == pd.Timestamp(first_bar)


@pytest.mark.parametrize(
    "text",
    [
        "date,x\n2000-01-14,-0.5\n2000-01-13,1.25\n2000-01-17,\n",
        "Carry, by us\n\nDatum;x\n13.01.2000;1,25\n;\n14.01.2000;-0,5\n",
        ",Date,x,note\n0,13 Jan 2000,125%,a\n1,14 Jan 2000,-50%,b\n2,14 Jan 2000,-50%,b\n",
        "observation_date,x\n2000-01-13,1.25\n2000-01-14,-0.5\n2000-01-17,.\n",
        "2000-01-13,1.25\n2000-01-14,-0.5\n",
    ],
)
def test_files_as_people_save_them(read, text):
    assert_array_equal(read(text)[7:11].to_numpy().T, [[np.nan, 1.25, -0.5, -0.5]])


def test_the_markets_spelling_settles_only_what_the_file_leaves_open(read):
    spelling = Spelling(date_format="%d/%m/%Y")
    for day in ("01/02/2000", "2000-02-01"):
        assert read(f"date,x\n{day},1\n", DAYS, spelling).first_valid_index().month == 2


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("date,x\n2000-01-13,1\n2000-01-14,oops\n", "row 3, column 'x': 'oops' is not a number"),
        ("date,x\n2000-01-13,1\n2000-01-13,2\n", "two values of x at 2000-01-13"),
        ("date,symbol,x\n2000-01-13,A,1\n2000-01-13,a,2\n", "two values of .*A"),
        ("date,symbol,x\n2000-01-13,A,1\n2000-01-13,,2\n", "row 3 has no symbol"),
        ("date,x,X\n2000-01-13,1,2\n", "two columns 'X'"),
        ("date,x\n", "no column of numbers"),
    ],
)
def test_faults_are_named(read, text, fault):
    with pytest.raises(TapereaderError, match=f"x.csv.*{fault}"):
        read(text)


def test_a_value_goes_stale_by_its_own_series_rhythm():
    daily = pd.Series(1.0, pd.bdate_range("2000-01-03", "2000-03-01"))
    quarterly = pd.Series(2.0, pd.to_datetime(["2000-01-03", "2000-04-03"]))
    table = pd.DataFrame({"daily": daily, "quarterly": quarterly})
    expiring = read_dated(table, DAYS, expire=True)
    assert expiring["daily"].last_valid_index() == pd.Timestamp("2000-03-31")
    assert expiring["quarterly"].notna().all() and read_dated(table, DAYS).notna().all(axis=None)


def test_later_rows_change_no_earlier_bar():
    rng = np.random.default_rng(0)
    hours = rng.exponential(1, 40) ** 3 * 48 + 1
    stamps = pd.Timestamp("2000-01-01") + pd.to_timedelta(hours.cumsum().round(), "h")
    series = pd.Series(rng.random(40), stamps)
    for panel in (DAYS, NEW_YORK):
        whole = read_dated(series, panel, expire=True)
        for cut in (5, 20, 30):
            before = panel.timestamps < stamps[cut].normalize()
            assert_array_equal(read_dated(series[:cut], panel, expire=True)[before], whole[before])
