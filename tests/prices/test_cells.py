import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tapereader.errors import TapereaderError
from tapereader.prices.dates import parse_dates
from tapereader.prices.numbers import parse_numbers
from tapereader.prices.times_of_day import parse_clock
from tapereader.spreadsheet import escape, unescape

PATTERNS = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%m-%d-%y", "%y-%m-%d",
    "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%A, %B %d, %Y", "%d %B %Y", "%d%b%Y", "%Y年%m月%d日",
    "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S-05:00", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S.000",
    "%Y%m%d %H%M%S", "%Y%m%d%H%M", "%Y%m%d  %H:%M:%S", "%Y-%m-%d %I-%p", "%Y-%m-%d %H:%M UTC",
]  # fmt: skip


def dates(*cells, date_format=None):
    return list(pd.DatetimeIndex(parse_dates(pd.Series(cells), "X.csv", date_format).wall))


@given(st.dates(dt.date(1975, 1, 1), dt.date(2045, 1, 1)), st.sampled_from(PATTERNS), st.times())
def test_any_run_of_days_reads_back(first, pattern, clock):
    start = dt.datetime.combine(first, clock)
    cells = [(start + dt.timedelta(days)).strftime(pattern) for days in range(45)]
    truth = [dt.datetime.strptime(cell, pattern) for cell in cells]
    assert dates(*cells) == truth


@pytest.mark.parametrize(
    "cell", ["1614591000", "1614591000000", "1614591000000000", "1614591000.0", "44256.3958333333"]
)
def test_counts_of_time(cell):
    assert dates(cell) == [pd.Timestamp("2021-03-01 09:30")]


def test_a_footer_or_a_count_may_stand_among_times_with_a_zone():
    read = dates("2021-03-01 09:30 UTC", "1614591000", "20210301 0930", "2021 Q1")
    assert read == [*[pd.Timestamp("2021-03-01 09:30")] * 3, pd.NaT]


def test_one_late_date_settles_the_order_of_all():
    assert dates("01/02/2021", "13/02/2021")[0] == pd.Timestamp("2021-02-01")
    assert dates("01/02/2021", "02/13/2021")[0] == pd.Timestamp("2021-01-02")
    assert dates("01/02/2021", date_format="day-first") == [pd.Timestamp("2021-02-01")]
    with pytest.raises(TapereaderError, match="ambiguous"):
        dates("01/02/2021", "01/03/2021")
    with pytest.raises(TapereaderError, match="mixes day-first"):
        dates("13/02/2021", "02/14/2021")


@pytest.mark.parametrize("cell", ["0931", "931", "093100", "9:31", "09:31:00", "9:31 am"])
def test_times_of_day(cell):
    assert parse_clock(pd.Series([cell])).since_midnight[0] == np.timedelta64(571, "m")


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("$1,234.50", 1234.5), ("1.234,5 €", 1234.5), ("1 234,5", 1234.5), ("1'234.5", 1234.5),
        ("12,34,567", 1234567), ("49.39M", 49390000), ("32,88M", 32880000), ("(4.5)", -4.5),
        ("1.5E+3", 1500), ("#N/A", np.nan), ("-", np.nan), ("1.2.3", np.inf), ("12x", np.inf),
    ],
)  # fmt: skip
def test_numbers(cell, value):
    np.testing.assert_array_equal(parse_numbers([pd.Series([cell])], "X.csv"), [[value]])


def test_one_column_settles_the_decimal_mark_of_another():
    assert parse_numbers([pd.Series(["0,5"]), pd.Series(["1.234"])], "X.csv")[1] == [1234]


@given(st.text("'=+-@ \tA1", max_size=5))
def test_escaped_text_is_no_formula_and_comes_back(text):
    assert not escape(text).lstrip().startswith(tuple("=+-@"))
    assert unescape(escape(text)) == text
