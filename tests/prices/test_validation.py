import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tapereader.params.sources import SourceParams
from tapereader.prices.api import to_bars
from tapereader.prices.clean import clean
from tapereader.prices.reader import frame_quotes
from tests.prices.samples import PRICES, assert_same, inspect, kinds, ohlcv, refusal, unsplit

TABLE = ohlcv(80)
DAY = str(TABLE.index[50].date())


def edited(table=TABLE, at=50, **factors):
    table = table.copy()
    for column, factor in factors.items():
        table.loc[table.index[at], column] *= factor
    return table


def with_dividend(table, at=60, share=0.04):
    """As traded: prices before the ex-date were higher by the dividend."""
    table = table.assign(dividend=0.0)
    table.loc[table.index[:at], PRICES] /= 1 - share
    table.loc[table.index[at], "dividend"] = share * table["close"].iloc[at - 1]
    return table


TRADED = unsplit(with_dividend(TABLE), 50, 4)


def test_harmless_faults_are_repaired_and_listed(tmp_path):
    table = TABLE.copy()
    table.loc[DAY, "high"] = table.loc[DAY, "close"] - 0.01
    messy = pd.concat([table[40:], table[:41]]).reindex(columns=table.columns)
    messy.loc[pd.Timestamp("2021-03-06")] = np.nan
    bars, findings = inspect(tmp_path, messy)
    assert kinds(findings) == {"order", "duplicate", "empty_row", "outside_range"}
    assert_same(bars, TABLE.drop(columns="high"))
    assert (bars["high"] >= bars["close"]).all()


def test_every_fatal_fault_is_named_at_once_by_file_symbol_and_row(tmp_path):
    table = edited(edited(unsplit(TABLE, 70, 2), 10, low=-1), 20, **dict.fromkeys(PRICES, 100))
    table = pd.concat([edited(table, 30, close=1.2), edited(table, 5, close=1.001)[5:6]])
    assert {(each.kind, each.file, each.symbol, each.row) for each in refusal(tmp_path, table)} == {
        ("non_positive_price", "X.csv", "X", 12),
        ("spike", "X.csv", "X", 22),
        ("outside_range", "X.csv", "X", 32),
        ("split", "X.csv", "X", 72),
        ("conflicting_duplicate", "X.csv", "X", 82),
    }


@pytest.mark.parametrize("at", [0, 50, 79])
@pytest.mark.parametrize("factor", [100, 5, 0.2])
def test_a_spike_stops_even_adjusted_closes(tmp_path, at, factor):
    table = edited(at=at, close=factor)[["close"]]
    assert kinds(refusal(tmp_path, table, adjusted=True)) == {"spike"}


def test_a_wild_low_stops_the_run_until_it_is_accepted(tmp_path):
    assert kinds(refusal(tmp_path, edited(low=0.01))) == {"spike"}
    assert_same(inspect(tmp_path, edited(low=0.01), accept=[{"date": DAY}])[0], edited(low=0.01))


def test_a_price_of_zero_beside_a_close_is_missing(tmp_path):
    table = TABLE.copy()
    table.loc[table.index[:30], "open"] = 0
    table.loc[DAY, ["high", "low"]] = 0
    bars, findings = inspect(tmp_path, table)
    assert kinds(findings) == {"zero_price", "missing_price"}
    assert list(bars["open"]) == [*TABLE["close"][:30], *TABLE["open"][30:]]
    assert list(bars.loc[50, ["low", "high"]]) == sorted(TABLE.loc[DAY, ["open", "close"]])


def test_a_high_below_its_low_is_swapped_and_listed(tmp_path):
    table = TABLE.copy()
    table.loc[DAY, ["high", "low"]] = TABLE.loc[DAY, ["low", "high"]].to_numpy()
    bars, (found,) = inspect(tmp_path, table)
    assert (found.severity, found.kind, found.timestamp) == ("repaired", "high_below_low", DAY)
    assert_same(bars, TABLE)


def test_zeros_come_before_trading_and_are_refused_after_it(tmp_path):
    table = TABLE.copy()
    table.loc[table.index[:5], PRICES] = 0
    assert_same(inspect(tmp_path, table)[0], TABLE[5:])
    assert kinds(refusal(tmp_path, edited(at=79, close=0))) == {"non_positive_price"}
    assert kinds(refusal(tmp_path, TABLE * 0)) == {"non_positive_price"}


def test_a_halted_bar_stays_as_it_is(tmp_path):
    table = TABLE.copy()
    table.loc[DAY] = [*[TABLE["close"].iloc[49]] * 4, 0]
    assert_same(inspect(tmp_path, table)[0], table)


def test_a_close_far_outside_its_bar_is_wrong(tmp_path):
    assert kinds(refusal(tmp_path, edited(close=1.2))) == {"outside_range"}


def test_gaps_frozen_prices_and_histories_are_named(tmp_path):
    close = TABLE["close"]
    wide = pd.DataFrame(
        {
            "FROZEN": close.mask(close.index.isin(close.index[5:35])).ffill(),
            "GAP": close.drop(close.index[40:50]),
            "LATE": close[20:],
            "GONE": close[:60],
        }
    )
    bars, findings = inspect(tmp_path, wide)
    assert {(each.kind, each.symbol) for each in findings} == {
        ("frozen", "FROZEN"),
        ("gap", "GAP"),
        ("halt", "GAP"),
        ("late_listing", "LATE"),
        ("delisting", "GONE"),
    }
    assert bars.groupby("symbol").size().to_dict() == wide.count().to_dict()


def minute_sessions():
    table = ohlcv(5 * 40)
    clock = pd.to_timedelta([*range(571, 591), *range(781, 801)], unit="min")
    days = pd.bdate_range("2021-03-01", periods=5)
    return table.set_axis(pd.DatetimeIndex([d + c for d in days for c in clock], name="timestamp"))


def test_a_lunch_break_is_no_gap_but_a_halt_is(tmp_path):
    table = minute_sessions()
    assert not inspect(tmp_path, table)[1]
    (halt,) = inspect(tmp_path, table.drop(table.index[43:58]))[1]
    assert (halt.severity, halt.timestamp) == ("warning", "2021-03-02T09:49:00")


def test_a_split_between_minute_sessions_is_found(tmp_path):
    table = unsplit(minute_sessions(), 120, 2)
    table.loc[table.index[::40], "volume"] *= 10
    (found,) = refusal(tmp_path, table)
    assert (found.kind, found.timestamp) == ("split", "2021-03-04T09:31:00")


def test_a_breach_of_the_price_limit_is_named():
    source = SourceParams(source="file", path="X")
    _, findings = clean(frame_quotes(unsplit(TABLE, 50, 1.15), source), source, price_limit=0.1)
    assert [(each.kind, each.timestamp) for each in findings] == [("price_limit", DAY)]


@pytest.mark.parametrize(("ratio", "terms"), [(2, "2:1"), (1.5, "3:2"), (7, "7:1"), (0.1, "1:10")])
def test_a_split_stops_the_run_until_it_is_declared(tmp_path, ratio, terms):
    traded = unsplit(TABLE, 50, ratio)
    (found,) = refusal(tmp_path, traded)
    assert f'date: "{DAY}", ratio: "{terms}"' in found.message
    assert_same(inspect(tmp_path, traded, splits=[{"date": DAY, "ratio": terms}])[0], TABLE)
    assert_same(inspect(tmp_path, traded, raw=True)[0], traded)


def test_a_declaration_that_does_not_fit_the_prices_is_refused(tmp_path):
    split = {"date": DAY, "ratio": 2}
    assert kinds(refusal(tmp_path, TABLE, splits=[split])) == {"split_not_seen"}
    assert kinds(refusal(tmp_path, TABLE, splits=[split | {"symbol": "Y"}])) == {"unknown_symbol"}


def test_range_and_volume_tell_a_crash_from_a_split_and_closes_alone_do_not(tmp_path):
    crash = edited(unsplit(TABLE, 50, 2).assign(volume=TABLE["volume"]), low=0.9, volume=9)
    assert kinds(inspect(tmp_path, crash)[1]) == {"large_move"}
    closes = crash[["close"]]
    assert "closes alone" in refusal(tmp_path, closes)[0].message
    assert_same(inspect(tmp_path, closes, adjusted=True)[0], closes)
    assert_same(inspect(tmp_path, closes, accept=[{"date": DAY}])[0], closes)
    assert_same(inspect(tmp_path, closes.set_axis(["Adj Close"], axis=1))[0], closes)


@pytest.mark.parametrize("gap", [0.69, 0.72])
def test_a_fall_of_nearly_a_third_on_four_times_the_volume_is_real(tmp_path, gap):
    crash = edited(unsplit(TABLE, 50, 1 / gap).assign(volume=TABLE["volume"]), volume=3.9)
    bars, findings = inspect(tmp_path, crash)
    assert kinds(findings) == {"large_move"}
    assert_same(bars, crash)


def continuous(moves, freq):
    """Each bar opens at the close before it, as a coin's do."""
    close = 100 * np.cumprod(moves)
    open_ = np.r_[100, close[:-1]]
    return pd.DataFrame(
        {
            "open": open_,
            "high": np.maximum(open_, close) * 1.01,
            "low": np.minimum(open_, close) / 1.01,
            "close": close,
            "volume": 1000.0,
        },
        pd.date_range("2020-01-31", periods=len(moves), freq=freq, unit="us", name="timestamp"),
    )


def test_a_monthly_move_is_judged_by_how_much_the_asset_usually_moves(tmp_path):
    wild = continuous([*[1.15, 0.9] * 4, 2 / 3, 1.5, 1.1], "ME")
    assert_same(inspect(tmp_path, wild)[0], wild)
    (found,) = refusal(tmp_path, continuous([*[1.03, 0.98] * 4, 2 / 3, 1.01], "ME"))
    assert "monthly bars cannot tell" in found.message


def test_a_collapse_is_real_if_it_was_traded_through(tmp_path):
    collapse = continuous([*[1.01, 0.99] * 10, 0.004, 1.01, 0.1], "D")
    assert kinds(refusal(tmp_path, collapse)) == {"spike"}
    collapse.loc[collapse.index[20:], "volume"] *= 20
    assert_same(inspect(tmp_path, collapse)[0], collapse)


def test_bars_with_no_high_or_low_are_not_called_calm(tmp_path):
    (found,) = refusal(tmp_path, unsplit(TABLE, 50, 0.4)[["open", "close", "volume"]])
    assert "no high or low cannot tell" in found.message


def test_an_adjusted_close_that_missed_a_plain_split_is_not_trusted(tmp_path):
    traded = unsplit(TABLE, 50, 2)
    assert kinds(refusal(tmp_path, traded.assign(adj_close=traded["close"]))) == {"split"}


SPLITS = np.where(np.arange(len(TABLE)) == 50, 4.0, 1.0)
FACTOR = TABLE["close"] / TRADED["close"]
BARE = TRADED.drop(columns="dividend")
RECORDS = {
    "adjusted close": BARE.assign(adj_close=TABLE["close"]),
    "events": TRADED.assign(split=SPLITS),
    "both": TRADED.assign(split=SPLITS, adj_close=TABLE["close"]),
    "factor": BARE.assign(adj_factor=7 * FACTOR),
    "previous close": BARE.assign(pre_close=TABLE["close"].shift() / FACTOR),
    "already applied": TABLE.assign(
        Dividends=TRADED["dividend"], **{"Stock Splits": SPLITS // 4 * 4}
    ),
}


@pytest.mark.parametrize("record", RECORDS)
def test_all_four_prices_are_adjusted_once(record):
    assert_same(to_bars(RECORDS[record]), TABLE[PRICES])


def test_a_split_that_the_file_does_not_record_is_still_found(tmp_path):
    assert kinds(refusal(tmp_path, TRADED.assign(split=1.0))) == {"split"}


def test_volume_follows_a_recorded_split():
    assert_same(to_bars(RECORDS["events"]), TABLE)


def test_where_only_the_close_was_adjusted_the_others_follow(tmp_path):
    bars, findings = inspect(tmp_path, BARE.assign(close=TABLE["close"]))
    assert kinds(findings) == {"only_close_adjusted"}
    assert bars["close"].between(bars["low"], bars["high"]).all()
    assert_same(bars, TABLE[["close"]])
    assert_same(bars, TABLE[PRICES], rtol=0.01)


@settings(max_examples=25)
@given(st.sampled_from([*RECORDS, "only close"]), st.integers(10, 79))
def test_later_bars_change_earlier_ones_by_one_factor_at_most(record, bars):
    table = RECORDS.get(record, BARE.assign(close=TABLE["close"]))
    ratios = to_bars(table)[PRICES][:bars] / to_bars(table[:bars])[PRICES]
    np.testing.assert_allclose(ratios, ratios.iloc[0, 0], rtol=1e-12)


@pytest.mark.parametrize("record", ["adjusted close", "events", "both", "factor"])
def test_a_changed_late_price_leaves_earlier_bars_identical(record):
    changed = edited(RECORDS[record], 70, close=1.03)
    assert to_bars(changed)[:70].equals(to_bars(RECORDS[record])[:70])


@pytest.mark.parametrize("end", ["2021-03-03", "2030-01-01"])
def test_an_end_at_or_beyond_the_last_row_keeps_all_of_that_day(end):
    table = minute_sessions()[:120]
    assert_same(to_bars(table, end=end), table)


def test_a_fault_outside_the_period_stops_nothing(tmp_path):
    assert_same(inspect(tmp_path, edited(at=3, close=-1), start=DAY)[0], TABLE[50:])
    assert kinds(refusal(tmp_path, TABLE, start="2030-01-01")) == {"too_few_bars"}


def test_a_flood_of_findings_is_summarised(tmp_path):
    findings = refusal(tmp_path, -ohlcv(3000))
    assert len(findings) == 21
    assert "2,980 more" in findings[-1].message
