import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

import tapereader
from tapereader.errors import TapereaderError
from tapereader.prices import delimited, limits
from tapereader.prices.api import inspect_prices, read_prices, to_bars
from tests.prices.samples import PRICES, assert_same, ohlcv

TABLE, OTHER = ohlcv(), ohlcv(seed=1, level=80)
CLEAN = TABLE.to_csv(lineterminator="\n")
HEADER, *ROWS = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(text, name="X.csv", **settings):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_prices(tmp_path / name, **settings)

    return read


def written(header, row, table=TABLE):
    bars = table.set_axis(list("ohlcv"), axis=1).astype({"v": int})
    rows = [
        row.format(t=t, s=int(t.timestamp()), **bar) for t, bar in bars.to_dict("index").items()
    ]
    return "\n".join([header, *rows]).lstrip("\n") + "\n"


GERMAN = str.maketrans(",.", ".,")
SPELLINGS = {
    "clean": CLEAN,
    "semicolons": TABLE.to_csv(sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(decimal=","),
    "tabs": TABLE.to_csv(sep="\t"),
    "bars": TABLE.to_csv(sep="|"),
    "aligned": TABLE.reset_index().to_string(index=False),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "padded header": CLEAN.replace(HEADER, HEADER.replace(",", " ,")),
    "upper case": CLEAN.upper(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,\n", 5),
    "title": "My prices,,,,,\nDate:,2024-05-01,,,,\nsep=,\n\n" + CLEAN,
    "footer": CLEAN + "Total,,,,,99\nSource: a broker, 2021\n",
    "repeated header": "\n".join([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "trailing separator": "\n".join([HEADER, *(f"{row}," for row in ROWS)]),
    "newest first": TABLE[::-1].to_csv(),
    "row numbers": TABLE.reset_index().to_csv(),
    "unnamed date": CLEAN.removeprefix("timestamp"),
    "no header": "\n".join(ROWS),
    "german thousands": written(
        "Datum;Eröffnung;Hoch;Tief;Schlusskurs;Volumen",
        "{t:%d,%m,%Y};{o:,.2f} €;{h:,.2f} €;{l:,.2f} €;{c:,.2f} €;{v:,}",
    ).translate(GERMAN),
    "alpha vantage": written(
        "timestamp,open,high,low,close,adjusted_close,volume,dividend_amount,split_coefficient",
        "{t:%F},{o},{h},{l},{c},{c},{v},0.0000,1.0",
    ),
    "alpha vantage client": written(
        "date,1. open,2. high,3. low,4. close,5. volume", "{t:%F},{o},{h},{l},{c},{v}"
    ),
    "marketwatch": written(
        "Date,Open,High,Low,Close,Volume", '{t:%m/%d/%Y},"{o:,}","{h:,}","{l:,}","{c:,}","{v:,}"'
    ),
    "nse": written(
        '"Date ","series ","OPEN ","HIGH ","LOW ","PREV. CLOSE ","ltp ","close ","VOLUME "',
        '"{t:%d-%b-%Y}","EQ","{o:,}","{h:,}","{l:,}","1","2","{c:,}","{v:,}"\n'
        '"{t:%d-%b-%Y}","BL","9","9","9","1","2","9","12,34,567"',
    ),
    "cryptodatadownload": written(
        "https://example.com\nunix,date,symbol,open,high,low,close,Volume BTC,Volume USD",
        "{s}000,{t:%F %T},BTC/USD,{o},{h},{l},{c},{v},7.5",
    ),
    "dollars and suffixes": written(
        "Date, Close/Last, Vol., Open, High, Low", '{t:%m/%d/%y}, "${c:,}", {v}e0, ${o}, ${h}, ${l}'
    ).replace("000e0", "K"),
    "initials": written("t,o,h,l,c,v", "{s},{o},{h},{l},{c},{v}"),
    "date and time": written(
        "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>",
        "{t:%Y.%m.%d}\t00:00\t{o}\t{h}\t{l}\t{c}\t{v}\t0",
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_bars(read, spelling):
    assert_same(read(SPELLINGS[spelling]), TABLE)


def test_google_sheets_keeps_its_closing_time(read):
    bars = read(written("Date,Close", "{t.month}/{t.day}/{t.year} 16:00:00,{c}"))
    assert_same(bars, TABLE[["close"]].shift(16, freq="h"))
    assert bars["open"].equals(bars["close"])
    assert bars["volume"].isna().all()


def test_bars_have_the_promised_form(tmp_path):
    TABLE.assign(Mood=1.5).to_csv(tmp_path / "BRK.B.csv")
    bars = tapereader.read_prices(tmp_path / "BRK.B.csv", extra=["mood"])
    assert list(bars) == ["timestamp", "symbol", *PRICES, "volume", "mood"]
    assert list(map(str, bars.dtypes)) == ["datetime64[us]", "str", *["float64"] * 6]
    assert set(bars["symbol"]) == {"BRK.B"}


BY_TICKER = pd.concat(
    {"AAA": TABLE.rename(columns=str.title), "NA": OTHER.rename(columns=str.title)},
    axis=1,
    names=["Ticker", "Price"],
).rename_axis("Date")
BY_FIELD = BY_TICKER.swaplevel(axis=1).sort_index(axis=1)
FRAMES = {
    "by ticker": BY_TICKER,
    "by field": BY_FIELD,
    "unnamed levels": BY_FIELD.rename_axis([None, None], axis=1),
    "unnamed by ticker": BY_TICKER.rename_axis([None, None], axis=1),
    "reset index": BY_FIELD.reset_index(),
    "stacked": BY_FIELD.stack(),
    "flattened": BY_FIELD.set_axis(BY_FIELD.columns.map("_".join), axis=1),
    "dotted": BY_TICKER.set_axis(BY_TICKER.columns.map(".".join), axis=1),
    "tuples": BY_FIELD.set_axis(list(map(str, BY_FIELD.columns)), axis=1),
    "with a zone": BY_FIELD.tz_localize("America/New_York"),
}


@pytest.mark.parametrize("layout", FRAMES)
def test_every_yfinance_layout_in_memory_and_saved(read, layout):
    for bars in (to_bars(FRAMES[layout]), read(FRAMES[layout].to_csv())):
        assert_same(bars[bars["symbol"] == "AAA"], TABLE)
        assert_same(bars[bars["symbol"] == "NA"], OTHER)


@pytest.mark.parametrize("layout", ["by ticker", "by field"])
def test_workbooks_and_parquet(tmp_path, layout):
    FRAMES[layout].to_excel(tmp_path / "a.xlsx")
    FRAMES[layout].to_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        assert_same(read_prices(tmp_path / name, symbols="NA"), OTHER)


def test_a_workbook_has_a_sheet_for_each_symbol(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["my prices"]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="AAA", startrow=2, startcol=1)
        OTHER.to_excel(book, sheet_name="BBB")
    bars = read_prices(tmp_path / "a.xlsx")
    assert_same(bars[bars["symbol"] == "AAA"], TABLE)
    assert set(bars["symbol"]) == {"AAA", "BBB"}


def test_a_sheets_numbers_are_not_read_again_by_a_decimal_mark(tmp_path):
    table = pd.DataFrame({"open": ["1,25", "1,235"], "close": [1.234, 1.236]}, TABLE.index[:2])
    table.to_excel(tmp_path / "a.xlsx")
    assert_same(read_prices(tmp_path / "a.xlsx"), table.assign(open=[1.25, 1.235]))
    table.assign(open=1.2, volume=["2,241", "3,000"]).to_excel(tmp_path / "a.xlsx")
    assert list(read_prices(tmp_path / "a.xlsx")["volume"]) == [2241, 3000]


def test_wide_closes_may_have_tickers_that_read_like_headings(read):
    wide = pd.DataFrame(dict.fromkeys(["LOW", "C", "V", "DAY", "000001"], TABLE["close"]))
    assert set(read(wide.assign(Remark="fine").to_csv())["symbol"]) == set(wide)


@pytest.mark.parametrize("ticker", ["NAV", "MAX", "HIGH", "TIME", "DAY", "DT"])
def test_among_tickers_a_heading_of_bars_is_one_more_ticker(read, ticker):
    wide = pd.DataFrame({"AAPL": TABLE["close"], ticker: OTHER["close"], "BRK.B": TABLE["open"]})
    bars = read(wide.rename_axis(None).to_csv())
    closes = bars.pivot(index="timestamp", columns="symbol", values="close")
    np.testing.assert_allclose(closes[wide.columns], wide)


def test_a_funds_nav_is_its_close(read):
    fund = pd.DataFrame({"NAV": TABLE["close"], "AUM": 7.5, "Shares Outstanding": 9})
    assert_same(read(fund.to_csv()), TABLE[["close"]])
    terse = fund.rename(columns={"Shares Outstanding": "UNITS"}).to_csv()
    assert_same(read(terse, columns={"close": "NAV"}), TABLE[["close"]])


def test_bars_read_back_unchanged():
    bars = to_bars(BY_FIELD)
    pd.testing.assert_frame_equal(to_bars(bars), bars)
    assert_same(to_bars(TABLE["close"].rename(None)), TABLE[["close"]])


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_packed_files(read, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert_same(read(packed, f"X.csv.{suffix}"), TABLE)
    with pytest.raises(TapereaderError, match="cannot be unpacked"):
        read(packed[:-20], f"X.csv.{suffix}")


def test_a_folder_reads_only_the_files_that_it_needs(tmp_path):
    (tmp_path / "aaa_2021.csv").write_text(CLEAN)
    (tmp_path / "README.txt").write_text("Prices")
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("daily/MSFT.csv", OTHER.to_csv())
    assert set(read_prices(tmp_path)["symbol"]) == {"aaa_2021", "MSFT"}
    with pytest.raises(TapereaderError, match=r"no symbol 'MSTF'. Did you mean 'MSFT'"):
        read_prices(tmp_path, symbols=["MSTF"])
    (tmp_path / "broken.csv").write_bytes(b"\xff")
    assert_same(read_prices(tmp_path, symbols=["AAA"]), TABLE)


def test_daily_and_minute_bars_do_not_mix(tmp_path):
    TABLE.to_csv(tmp_path / "A.csv")
    ohlcv(freq="min").to_csv(tmp_path / "B.csv")
    with pytest.raises(TapereaderError, match=r"cannot mix intraday bars .B in B.csv. and daily"):
        read_prices(tmp_path)


def test_a_basket_shares_one_clock(tmp_path):
    TABLE.to_csv(tmp_path / "A.csv")
    OTHER.shift(16, freq="h").to_csv(tmp_path / "B.csv")
    assert read_prices(tmp_path)["timestamp"].nunique() == len(TABLE)
    minutes = ohlcv(freq="min", start="2021-03-01 15:00").tz_localize("UTC")
    minutes.tz_convert("America/New_York").to_csv(tmp_path / "A.csv")
    minutes.tz_convert("Europe/Paris").to_csv(tmp_path / "B.csv")
    assert list(read_prices(tmp_path)["timestamp"].unique()) == list(
        minutes.index.tz_localize(None)
    )


def test_the_user_can_state_what_the_file_leaves_open(read):
    text = written("Tag;Wert;日", "{t:%d|%m|%Y};{c};x").encode("gbk")
    columns = {"timestamp": "tag", "close": "Wert"}
    bars = read(text, encoding="gbk", date_format="%d|%m|%Y", columns=columns)
    assert_same(bars, TABLE[["close"]])
    assert read("Date;Close\n2021-03-01;1,234\n", decimal=",")["close"].item() == 1.234
    numbered = read(written("", "{t:%F},{v},{c}"), columns={"timestamp": "1", "close": "3"})
    assert_same(numbered, TABLE[["close"]])


REFUSED = {
    "is empty": " \n",
    "no rows of prices": HEADER,
    "not a table": "<html>Too many requests</html>",
    "not UTF-8 text. Give its encoding": CLEAN.encode("utf-16"),
    "no column of closes": TABLE.drop(columns="close").to_csv(),
    "no column of dates": TABLE.to_csv(index=False),
    "like one asset's high and low": TABLE.set_axis(list("ABDEF"), axis=1).to_csv(),
    "has no header": TABLE[["close", "high", "low", "open"]].to_csv(header=False),
    "two columns named": TABLE.rename(columns={"open": "close"}).to_csv(),
    "dates are ambiguous": TABLE[:5].to_csv(date_format="%d/%m/%Y"),
    "decimal mark or a thousands mark": "Date;Close\n2021-03-01;998\n2021-03-02;1.002\n",
    "row 41: the file ends in the middle": CLEAN[:-14],
    "row 3: there are more cells": CLEAN.replace(ROWS[1], ROWS[1].replace(",1", ",1,", 1)),
    "row 4: a quote is opened": CLEAN.replace(ROWS[2], ROWS[2].replace(",", ',"', 1)),
    "row 5: '2021-02-30' is not a date": CLEAN.replace("2021-03-04", "2021-02-30"),
    "row 2, 2021-03-01: open '1,5' is not": CLEAN.replace(str(TABLE["open"].iloc[0]), '"1,5"', 1),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(read, cause):
    with pytest.raises(TapereaderError, match=cause):
        read(REFUSED[cause])


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_BARS", "MAX_COLUMNS", "MAX_CELLS", "MAX_GRID"])
def test_limits_are_enforced(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(TapereaderError, match="over the limit"):
        read(CLEAN)


@pytest.mark.parametrize("name", ["X.csv.gz", "X.csv.zip", "X.xlsx", "X.parquet", "X.feather"])
def test_the_unpacked_size_is_limited(tmp_path, monkeypatch, name):
    path, table = tmp_path / name, pd.DataFrame({"note": [f"{n:01000}" for n in range(200)]})
    save = {
        ".xlsx": table.to_excel,
        ".parquet": table.to_parquet,
        ".feather": table.to_feather,
    }.get(path.suffix, table.to_csv)
    save(path)
    for limit in ("MAX_BYTES", "MAX_WORKBOOK_BYTES"):
        monkeypatch.setattr(limits, limit, 100_000)
    assert path.stat().st_size < 100_000
    with pytest.raises(TapereaderError, match="over the limit"):
        read_prices(path)


@pytest.mark.parametrize("late_row", ["", "2022-05-02,007,null,null,null,null,null", "The end"])
def test_the_quick_path_for_large_files_reads_the_same(tmp_path, monkeypatch, late_row):
    table = ohlcv(300)
    table.insert(0, "code", "007")
    (tmp_path / "X.csv").write_text(f"{table.to_csv()}{late_row}\n")
    careful = inspect_prices(tmp_path / "X.csv")
    monkeypatch.setattr(delimited, "PLAIN_FROM_BYTES", 0)
    bars, findings = inspect_prices(tmp_path / "X.csv")
    pd.testing.assert_frame_equal(bars, careful[0], check_exact=True)
    assert findings == careful[1]
    assert np.all(bars["symbol"] == "007")
