"""Vendors' layouts. Fields, months and dates never pass for assets."""

import re
import shlex
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tapereader.errors import TapereaderError
from tapereader.prices.api import read_prices, to_bars
from tapereader.prices.dates import parse_dates
from tests.prices.samples import PRICES, assert_same, ohlcv, unsplit

TABLE, OTHER = ohlcv(60), ohlcv(60, seed=1, level=80)
A, B = TABLE["close"], OTHER["close"]


@pytest.fixture
def read(tmp_path):
    def read(table, **settings):
        (tmp_path / "X.csv").write_text(table if isinstance(table, str) else table.to_csv())
        return read_prices(tmp_path / "X.csv", **settings)

    return read


def assert_closes(bars, **closes):
    assert set(bars["symbol"]) == set(closes)
    for symbol, close in closes.items():
        assert_same(bars[bars["symbol"] == symbol], close.to_frame("close"))


def offered_symbols(refusal):
    return [shlex.split(each)[0] for each in re.findall(r"--symbols ('.*?'|\S*\w)", str(refusal))]


def save_months(folder, pattern, table=TABLE):
    for month, own in table.groupby(table.index.to_period("M")):
        own.to_csv(folder / month.strftime(pattern))


@pytest.mark.parametrize(
    "pattern",
    ["{}-1d-%Y-%m.csv", "{}_%Y%m.csv", "{} %b %Y.csv", "%Y-%m_{}.csv", "{}_%Y%m01_%Y%m%d.csv.gz"],
)
def test_the_months_of_a_symbol_are_one_series(tmp_path, pattern):
    save_months(tmp_path, pattern.format("AAA"))
    save_months(tmp_path, pattern.format("BBB"), OTHER[:10])
    assert_closes(read_prices(tmp_path), AAA=A, BBB=B[:10])
    assert_closes(read_prices(tmp_path, symbols="AAA"), AAA=A)


def test_months_with_no_other_name_take_their_folders(tmp_path):
    (tmp_path / "AAA").mkdir()
    save_months(tmp_path / "AAA", "%Y-%m.csv")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for month in (tmp_path / "AAA").iterdir():
            archive.write(month, f"AAA/{month.name}")
    for path in (tmp_path / "AAA", tmp_path / "all.zip"):
        assert_closes(read_prices(path), AAA=A)
        assert_closes(read_prices(path, symbols="AAA"), AAA=A)


@pytest.mark.parametrize("names", [("CL_2021-06", "CL_2021-09"), ("2020", "MAR")])
def test_assets_that_trade_together_stay_apart_whatever_their_names(tmp_path, names):
    for name, table in zip(names, (TABLE, OTHER), strict=True):
        table.to_csv(tmp_path / f"{name}.csv")
    assert_closes(read_prices(tmp_path), **dict(zip(names, (A, B), strict=True)))


def test_parts_with_no_period_in_their_names_are_asked_about(tmp_path):
    TABLE[:30].to_csv(tmp_path / "AAA_old.csv")
    TABLE[30:].to_csv(tmp_path / "AAA_new.csv")
    with pytest.raises(TapereaderError, match="parts of one series") as refusal:
        read_prices(tmp_path)
    one, several = offered_symbols(refusal.value)
    assert_closes(read_prices(tmp_path, symbols=one), AAA=A)
    assert_closes(read_prices(tmp_path, symbols=several), AAA_old=A[:30], AAA_new=A[30:])


LATE = B.drop(B.index[[5, 6, 20]])
PAIRS = pd.concat([A.reset_index(), LATE.reset_index()], axis=1).to_csv(index=False, header=False)
DAY_COUNTS = re.sub(
    r"\d{4}-\d\d-\d\d",
    lambda day: str((pd.Timestamp(day[0]) - pd.Timestamp("1899-12-30")).days),
    PAIRS,
)


@pytest.mark.parametrize(
    "text",
    [
        f"Date,AAA,Date,BBB\n{PAIRS}",
        f"Date,AAA,Date.1,BBB\n{DAY_COUNTS}",
        f",AAA,,BBB\n{PAIRS}",
        f"Date_AAA,Close_AAA,Date_BBB,Close_BBB\n{PAIRS}",
        f"AAA US Equity,,BBB LN Equity,\nDate,PX_LAST,Date,PX_LAST\n{PAIRS}",
    ],
    ids=lambda text: text.split("\n")[0],
)
def test_side_by_side_each_asset_keeps_its_own_dates(read, text):
    assert_closes(read(text), AAA=A, BBB=LATE)


def test_bloombergs_names_may_share_one_column_of_dates(read):
    rows = pd.concat([A, TABLE["volume"], B], axis=1).to_csv(header=False)
    bars = read(f",AAA US Equity,,BBB Index\nDates,PX_LAST,PX_VOLUME,PX_LAST\n{rows}")
    assert_closes(bars, AAA=A, BBB=B)
    assert list(bars["volume"].dropna()) == list(TABLE["volume"])


@pytest.mark.parametrize(
    ("header", "cause"),
    [("Date,Close,Date,Close", "does not name"), ("Date,AAA,Date,Close", "not clear which")],
)
def test_side_by_side_tables_that_leave_a_doubt_are_refused(read, header, cause):
    with pytest.raises(TapereaderError, match=cause):
        read(f"{header}\n{PAIRS}")


def test_a_second_date_or_a_number_like_one_starts_no_table(read):
    large = TABLE.assign(volume=(TABLE["volume"] * 1300).astype(int), adj_close=A)
    assert_same(read(large.assign(expiry="2021-12-17", change=0.5)), large[TABLE.columns])
    rupiah = (A * 1e6).round().astype(int)
    assert_closes(read(pd.DataFrame({"AAA": A, "BTC": rupiah, "BBB": B})), AAA=A, BTC=rupiah, BBB=B)


def test_parts_of_the_date_and_row_numbers_are_no_assets(read):
    days = A.index
    wide = {"No": range(1, 61), "Year": days.year, "Month": days.month, "AAA": A, "BBB": B}
    assert_closes(read(pd.DataFrame(wide).assign(Stamp=days.strftime("%Y%m%d"))), AAA=A, BBB=B)


@pytest.mark.parametrize("sides", [("BID", "ASK"), ("Bid Price", "Ask Price"), ("X_bid", "X_ask")])
def test_a_bid_and_an_ask_are_one_asset_at_the_midpoint(read, sides):
    assert_closes(read(pd.DataFrame(dict(zip(sides, (A - 1, A + 1), strict=True)))), X=A)


def test_bars_of_bids_and_asks_are_one_asset_too(read):
    both = pd.concat({"Bid": TABLE[PRICES] - 1, "Ask": TABLE[PRICES] + 1}, axis=1)
    for bars in (
        to_bars(both),
        read(both),
        read(both.set_axis(both.columns.map("_".join), axis=1)),
    ):
        assert_same(bars, TABLE[PRICES])


@pytest.mark.parametrize(
    "fields",
    [
        {"Geld": A, "Brief": A + 1},
        {"SELL": A, "BUY": A + 1},
        {"WERT": A, "STK": 1000 * 2 ** (np.arange(60) % 3)},
        {"Value": A, "Amount": B},
        {"Open": A, "Value": B},
        {"nav": A, "spy": B},
    ],
    ids=",".join,
)
def test_what_may_be_fields_is_refused_with_remedies_that_work(read, fields):
    table, (first, second) = pd.DataFrame(fields), fields
    with pytest.raises(TapereaderError, match="Name the close"):
        read(table)
    assert_closes(read(table, columns={"close": first}), X=A)
    assert set(read(table, symbols=[first, second], raw=True)["symbol"]) == set(fields)


@pytest.mark.parametrize(
    "tickers", ["NAV SPY", "LOW HD", "COIN STOCK", "Stock Bond", "BID OI KO PG", "low hd ko pg"]
)
def test_beside_other_tickers_a_fields_name_is_one_more(read, tickers):
    closes = {name: ohlcv(60, seed)["close"] for seed, name in enumerate(tickers.split())}
    assert_closes(read(pd.DataFrame(closes)), **closes)


def test_the_cells_tell_a_ticker_from_a_field(read):
    assert_closes(read(pd.DataFrame({"NAV": A, "CCY": "USD", "AUM": B})), X=A)
    whole = B.round().astype(int)
    assert_closes(read(pd.DataFrame({"COIN": A, "STOCK": whole})), COIN=A, STOCK=whole)


def test_compustat_is_divided_by_its_factor(read):
    raw = unsplit(TABLE, 30, 1.25).set_axis(["prcod", "prchd", "prcld", "prccd", "cshtrd"], axis=1)
    raw = raw.rename_axis("datadate").assign(tic="AAA", ajexdi=np.repeat([1.25, 1], 30))
    assert_same(read(raw.to_csv(date_format="%Y%m%d")), TABLE[PRICES])


def test_crsp_follows_a_share_through_quotes_splits_and_a_new_ticker(read):
    factor, sign = np.repeat([2, 1], 30), np.where(np.arange(60) % 3, 1, -1)
    first = {"PERMNO": 1, "TICKER": np.repeat(["OLD", "", "NEW"], 20), "PRC": A * factor * sign}
    second = {"PERMNO": 2, "TICKER": "OLD", "PRC": B[30:], "CFACPR": 1}
    rows = pd.concat([pd.DataFrame(first).assign(CFACPR=factor), pd.DataFrame(second)])
    assert_closes(read(rows.assign(SHROUT=250)), NEW=A, OLD=B[30:])


def test_a_suspended_bar_has_no_volume(read):
    status = np.where(np.arange(60) == 7, 0, 1)
    assert list(read(TABLE.assign(tradestatus=status))["volume"]) == list(TABLE["volume"] * status)


def test_the_whole_timestamp_is_preferred_to_the_day(read):
    table = ohlcv(freq="5min", start="2024-03-14 09:35")
    for name, stamps in {
        "time": table.index.strftime("%Y%m%d%H%M%S000"),
        "window_start": table.index.as_unit("ns").astype(int),
    }.items():
        assert_same(read(table.assign(**{name: stamps}).to_csv(date_format="%F")), table)


def test_times_that_cannot_be_read_are_named_and_not_dropped(read):
    table = ohlcv(freq="5min", start="2024-03-14 09:35")
    text = table.assign(time=table.index.strftime("%Hh%M")).to_csv(date_format="%F")
    with pytest.raises(TapereaderError, match="row 3: '09h40' is not a time"):
        read(text)
    assert_same(read(text, date_format="%Y-%m-%d %Hh%M"), table)


def test_feather(tmp_path):
    TABLE.reset_index().to_feather(tmp_path / "X.feather")
    assert_same(read_prices(tmp_path / "X.feather"), TABLE)


@settings(max_examples=60)
@given(
    st.sampled_from(["1962-01-02 14:30", "1969-12-01 14:30", "1970-01-01", "1975-09-01"]),
    st.sampled_from([1, 30, 400]),
    st.sampled_from(["s", "ms", "us", "ns"]),
)
def test_unix_times_near_1970(first, days_apart, unit):
    times = pd.date_range(first, periods=50, freq=f"{days_apart}D", unit=unit)
    assert list(parse_dates(pd.Series(times.astype(int)), "X.csv").wall) == list(times)


CHANGES = pd.DataFrame({"AAA": A, "BBB": B}).pct_change()[1:]
GROWN = {"AAA": 100 * A[1:] / A.iloc[0], "BBB": 100 * B[1:] / B.iloc[0]}
LONG = CHANGES.rename_axis(columns="ticker").stack().rename("ret").reset_index("ticker")


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        (CHANGES.to_csv(), "fraction"),
        ((100 * CHANGES)[::-1].to_csv(), "percent"),
        ((100 * CHANGES).map("{:.14f}%".format).to_csv(), "percent"),
        (pd.concat([LONG, LONG[:9]]).to_csv(), "fraction"),
    ],
    ids=["fractions", "newest first", "with a sign", "long, with repeats"],
)
def test_returns_are_read_only_when_stated(read, text, unit):
    with pytest.raises(TapereaderError, match=r"^X.csv: these look like returns[^\n]*$"):
        read(text)
    assert_closes(read(text, returns=unit), **GROWN)


def test_price_relatives_are_read_only_when_stated(read):
    with pytest.raises(TapereaderError, match="look like price relatives"):
        read(1 + CHANGES, adjusted=True)
    assert_closes(read(1 + CHANGES, returns="relative"), **GROWN)
    assert_closes(read((A / A.iloc[0]).to_frame("AAA")), AAA=A / A.iloc[0])


FRENCH = """This file was made from a database, in 2021.
Missing data are indicated by -99.99 or -999.

  Average Value Weighted Returns -- Monthly
,Food ,Soda
192607,   10.00,  -99.99
192608,  -50.00,    -999
192609,    2.00,   -1.00
192610,   -1.00,    5.00

  Average Equal Weighted Returns -- Monthly
,Food ,Soda
192607,    1.00,  -99.99

  Annual
,Food ,Soda
1927,    1.00,  2.00

Copyright 2021 Somebody
"""


def test_kenneth_frenchs_first_table_is_read_without_its_missing_values(read):
    months = pd.date_range("1926-07", periods=4, freq="ME")
    food, soda = pd.Series([110, 55, 56.1, 55.539], months), pd.Series([99, 103.95], months[2:])
    assert_closes(read(FRENCH, returns="percent"), Food=food, Soda=soda)


def test_the_wrong_statement_about_returns_is_refused(read):
    with pytest.raises(TapereaderError, match="check the unit"):
        read(100 * CHANGES, returns="fraction")
    with pytest.raises(TapereaderError, match="look like prices"):
        read(TABLE, returns="percent")
