"""A file's splits, dividends and factors against its prices: adjusted once, or stopped."""

import json
import re
import shlex
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

import tapereader
from tapereader.params.sources import SourceParams
from tapereader.prices.api import check_quotes, inspect_prices, read_prices, to_bars
from tapereader.prices.bars import SETTINGS
from tapereader.prices.evidence import Evidence
from tapereader.prices.findings import PricesRefused
from tapereader.prices.sources import load_quotes
from tests.prices.samples import PRICES, assert_same, inspect, kinds, ohlcv, refusal, unsplit

TRUE = ohlcv(120)
TRUE_PRICES = TRUE[PRICES]


def day(at):
    return str(TRUE.index[at].date())


def factor_of(payouts, bars=120):
    """What turns traded prices into adjusted ones, given each ex-date's share of the price."""
    factor = np.ones(bars)
    for at, share in payouts.items():
        factor[:at] *= 1 - share
    return factor


def traded(payouts, table=TRUE):
    factor = factor_of(payouts, len(table))
    return table.assign(**{name: table[name] / factor for name in PRICES})


def yahoo(real, listed=None, allowed=None, splits=(), table=TRUE):
    """Yahoo's columns. Its dividends and its adjusted close may differ from the `real` payouts."""
    table = traded(real, table)
    dividends, ratios = np.zeros((2, len(table)))
    for at, share in (real if listed is None else listed).items():
        dividends[at] = share * table["close"].iloc[at - 1]
    for at, ratio in dict(splits).items():
        ratios[at] = ratio
    adjusted = table["close"] * factor_of(real if allowed is None else allowed, len(table))
    return table.assign(**{"Adj Close": adjusted, "Dividends": dividends, "Stock Splits": ratios})


def rescaled(table, rows, factor):
    table = table.copy()
    table.loc[table.index[rows], table.columns.intersection([*PRICES, "Adj Close"])] *= factor
    return table


def scaled(payouts, factor):
    return {at: share * factor for at, share in payouts.items()}


PAID = {20: 0.04, 50: 0.05, 80: 0.04, 110: 0.05}
FACTOR = factor_of(PAID)
RAW = traded(PAID)
PREVIOUS = TRUE["close"].shift() / FACTOR
LISTED = yahoo(PAID)["Dividends"]
GAINS = {"Capital Gains": 0.9 * LISTED}
MENDED = {
    "raw prices with a factor": RAW.assign(adj_factor=3 * FACTOR),
    "raw prices with a factor and previous closes": RAW.assign(
        adj_factor=FACTOR, pre_close=PREVIOUS
    ),
    "adjusted prices with a factor": TRUE.assign(adj_factor=FACTOR),
    "adjusted prices with a factor and previous closes": TRUE.assign(
        adj_factor=FACTOR, pre_close=TRUE["close"].shift()
    ),
    "adjusted prices with raw previous closes": TRUE.assign(pre_close=PREVIOUS),
    "prices adjusted forwards with raw previous closes": TRUE.assign(
        pre_close=PREVIOUS * FACTOR[0]
    ),
    "adjusted prices with dividends": TRUE.assign(dividend=LISTED * FACTOR),
    "an adjusted close alone with dividends": yahoo(PAID)[["Adj Close", "Dividends"]],
    "a factor for splits beside dividends": unsplit(RAW, 30, 2).assign(
        adj_factor=np.where(np.arange(120) < 30, 0.5, 1),
        dividend=LISTED * np.where(np.arange(120) < 30, 2, 1),
    ),
    "Yahoo's raw close alone": yahoo(PAID).drop(columns="Adj Close"),
    "a dividend left out of the adjusted close": yahoo(PAID, allowed=PAID | {110: 0}),
    "a hundredth of each dividend allowed for": yahoo(PAID, allowed=scaled(PAID, 0.01)),
    "a hundred times each listed": yahoo(scaled(PAID, 0.1), listed=scaled(PAID, 10)),
    "capital gains counted twice": yahoo(PAID, allowed=scaled(PAID, 1.9)).assign(**GAINS),
    "capital gains apart from dividends": yahoo(PAID, listed=scaled(PAID, 0.1)).assign(**GAINS),
    "a dividend listed twice": yahoo(PAID, *[PAID | {49: 0.05}] * 2),
    "a dividend listed a day late": yahoo({50: 0.05}, listed={51: 0.05}),
    "a dividend that was never paid": yahoo(PAID, *[PAID | {65: 0.3}] * 2),
    "a dividend on the old shares": yahoo({50: 0.01}, listed={50: 0.05}, splits={50: 5}),
    "a split that was not applied": rescaled(yahoo({}, splits={60: 1.3158}), slice(60), 1.3158),
    "a split applied twice, with no list of them": TRUE.assign(
        adj_close=TRUE["close"] * factor_of({60: 0.5})
    ),
    "a negative adjusted close": yahoo(PAID).assign(**{"Adj Close": TRUE["close"] - 1450}),
}


@pytest.mark.parametrize("case", MENDED)
def test_each_way_of_writing_one_history_reads_as_that_history(tmp_path, case):
    bars, _ = inspect(tmp_path, MENDED[case])
    assert_same(bars, TRUE[["close"]], rtol=1e-9)
    if "open" in MENDED[case]:
        assert_same(bars, TRUE_PRICES, rtol=1e-9)


def test_a_repair_is_listed_by_its_date(tmp_path):
    (found,) = inspect(tmp_path, MENDED["a dividend left out of the adjusted close"])[1]
    assert (found.severity, found.kind, found.timestamp) == ("repaired", "dividend", day(110))


def test_each_symbol_of_a_file_is_judged_on_its_own_prices():
    tables = {"RAW": RAW.assign(adj_factor=FACTOR), "DONE": TRUE.assign(adj_factor=FACTOR)}
    bars = to_bars(pd.concat(tables, names=["symbol"]).reset_index())
    for symbol in tables:
        assert_same(bars[bars["symbol"] == symbol], TRUE_PRICES, rtol=1e-9)


@settings(max_examples=20, derandomize=True)
@given(st.integers(0, 10_000), st.floats(0.0002, 0.08), st.sampled_from([0, 1.05, 2, 0.1]))
def test_a_sound_history_is_left_as_it_was_written(seed, share, ratio):
    payouts = dict.fromkeys(range(15, 120, 21), share)
    table = yahoo(payouts, splits={57: ratio}, table=ohlcv(120, seed))
    assert list(to_bars(table)["close"]) == list(table["Adj Close"])


def test_a_crash_on_the_ex_date_of_a_tiny_dividend_is_not_taken_for_the_dividend():
    table = yahoo({60: 0.0009}, table=unsplit(TRUE, 60, 1.1))
    assert list(to_bars(table)["close"]) == list(table["Adj Close"])


def test_an_adjusted_close_rounded_to_cents_is_not_taken_for_dividends(tmp_path):
    table = TRUE.assign(adj_close=(TRUE["close"] / 27_000).round(2))
    assert table["adj_close"].nunique() > 1
    assert list(inspect(tmp_path, table)[0]["close"]) == list(table["adj_close"])


def test_a_dividend_on_a_row_with_no_prices_is_kept(tmp_path):
    table = traded({50: 0.05}).assign(dividend=0.0)
    table.loc[TRUE.index[50] - pd.Timedelta(days=1), "dividend"] = 0.05 * table["close"].iloc[49]
    assert_same(inspect(tmp_path, table)[0], TRUE_PRICES)


def test_a_split_that_is_both_listed_and_declared_is_applied_once(tmp_path):
    table = MENDED["a split that was not applied"]
    bars, _ = inspect(tmp_path, table, splits=[{"date": day(60), "ratio": 1.3158}])
    assert_same(bars, TRUE_PRICES)


def after_a_gap(days):
    close = [20, 20, 19, 19]
    table = {"close": close, "pre_close": close}
    return pd.DataFrame(table, pd.to_datetime(days).as_unit("us").rename("timestamp"))


HOLIDAY = after_a_gap(["2023-04-27", "2023-04-28", "2023-05-04", "2023-05-05"])
NO_HOLIDAY = after_a_gap(["2023-05-08", "2023-05-09", "2023-05-11", "2023-05-12"])


def test_a_lower_previous_close_after_a_holiday_is_a_dividend(tmp_path):
    np.testing.assert_allclose(inspect(tmp_path, HOLIDAY)[0]["close"], 19)


def edited(column, at, factor):
    table = TRUE.copy()
    table.loc[table.index[at], column] *= factor
    return table


REFUSED = {
    "split": unsplit(TRUE, 50, 2),
    "split of closes": unsplit(TRUE, 50, 0.4)[["close"]],
    "split or unit": rescaled(yahoo({}), slice(50), 100),
    "spike in the low": edited("low", 50, 0.001),
    "spike that comes back": rescaled(TRUE, [50], 10),
    "split at the end": rescaled(TRUE, [119], 10)[["close"]],
    "outside_range": edited("close", 50, 1.2),
    "non_positive_price early": edited("close", 5, -1),
    "non_positive_price late": edited("close", 110, 0),
    "misdated_split": rescaled(yahoo({}, splits={50: 0.1}), slice(55), 10),
    "dividend that one bar cannot settle": yahoo({}, listed={50: 0.03}),
    "dividend on the wrong day": yahoo({52: 0.2}, *[{50: 0.2}] * 2),
    "dividend above the price": TRUE.assign(dividend=np.where(np.arange(120) == 50, 9000, 0)),
    "negative_adjusted_close": TRUE.assign(
        adj_close=np.where(np.arange(120) < 9, -1, 1) * TRUE["close"]
    ),
    "factor_not_seen": TRUE.assign(adj_factor=factor_of({50: 0.035})),
    "missing_session": NO_HOLIDAY,
    "relatives": (TRUE[["close"]] / TRUE[["close"]].shift())[1:],
    "hindsight on a repeat": yahoo({50: 0.02}, *[{50: 0.02, 49: 0.02}] * 2),
    "hindsight on a dividend listed early": yahoo({9: 0.01, 50: 0.01}, {9: 0.01, 48: 0.01}),
}


def as_params(flag):
    """The params that a flag stands for."""
    name, *value = shlex.split(flag)
    if name in ("--accept", "--split"):
        entry = dict(zip(("symbol", "date", "ratio"), value[0].split(":", 2), strict=False))
        return {"accept" if name == "--accept" else "splits": [entry]}
    return {name[2:]: value[0] if value else True}


@pytest.mark.parametrize("case", REFUSED)
def test_every_remedy_works_when_pasted(tmp_path, case):
    (found,) = refusal(tmp_path, REFUSED[case])
    assert found.kind == case.split()[0]
    offers = re.findall(r"`(--[^`]+)` \(in params, `([^`]+)`\)", found.message)
    assert offers
    for flag, line in offers:
        params = YAML(typ="safe").load(line)
        assert params == as_params(flag)
        assert len(inspect(tmp_path, REFUSED[case], **params)[0])


def test_the_offered_split_mends_prices_that_changed_scale_on_the_wrong_day(tmp_path):
    (found,) = refusal(tmp_path, REFUSED["misdated_split"])
    assert f"--split X:{day(55)}:10:1" in found.message
    bars, _ = inspect(tmp_path, REFUSED["misdated_split"], splits=[{"date": day(55), "ratio": 10}])
    assert_same(bars, TRUE_PRICES)


def test_a_repair_that_needs_later_bars_is_refused_until_the_user_states_it(tmp_path):
    table = yahoo(PAID, *[scaled(PAID, 0.01)] * 2)
    faults = refusal(tmp_path, table)
    assert [(each.kind, each.timestamp) for each in faults] == [
        ("hindsight", day(20)),
        ("hindsight", day(50)),
    ]
    splits = [
        as_params(re.search("--split [^`]+", each.message)[0])["splits"][0] for each in faults
    ]
    assert_same(inspect(tmp_path, table, splits=splits)[0], TRUE_PRICES, rtol=1e-5)


def test_prices_that_only_later_bars_show_to_be_adjusted_come_with_a_warning(tmp_path):
    table = TRUE.assign(adj_factor=factor_of(dict.fromkeys(range(15, 120, 13), 0.025)))
    assert_same(inspect(tmp_path, table)[0], TRUE_PRICES)
    assert "hindsight" in kinds(inspect(tmp_path, table)[1])
    assert "hindsight" not in kinds(inspect(tmp_path, table, adjusted=True)[1])


def with_a_repeat(paid):
    return paid | {min(paid) - 3: paid[min(paid)]}


WAYS = {
    "another unit": lambda paid, true: yahoo(paid, *[scaled(paid, 0.01)] * 2, table=true),
    "left out": lambda paid, true: yahoo(paid, allowed=paid | {min(paid): 0}, table=true),
    "listed double": lambda paid, true: yahoo(paid, listed=scaled(paid, 2), table=true),
    "never paid": lambda paid, true: yahoo({}, paid, paid, table=true),
    "repeated": lambda paid, true: yahoo(paid, *[with_a_repeat(paid)] * 2, table=true),
    "listed early": lambda paid, true: yahoo(paid, {at - 3: paid[at] for at in paid}, table=true),
    "no adjusted close": lambda paid, true: yahoo(paid, table=true).drop(columns="Adj Close"),
    "adjusted, with a factor": lambda paid, true: true.assign(adj_factor=factor_of(paid)),
}


def returns_unless_told(folder, table):
    """None where the user is told: by a refusal, or by a warning that later bars were used."""
    try:
        bars, findings = inspect(folder, table)
    except PricesRefused:
        return None
    if "hindsight" in kinds(findings):
        assert "Adj Close" not in table
        return None
    return bars["close"].pct_change().to_numpy()


@pytest.mark.parametrize("way", WAYS)
@settings(max_examples=3, derandomize=True, phases=[Phase.generate])
@given(
    seed=st.integers(0, 10_000), percent=st.sampled_from([2.5, 3.5, 1.5]), cut=st.integers(16, 25)
)
def test_later_bars_never_silently_change_a_return(tmp_path_factory, way, seed, percent, cut):
    table = WAYS[way](dict.fromkeys(range(15, 120, 13), percent / 100), ohlcv(120, seed))
    folder = tmp_path_factory.getbasetemp()
    readings = [returns_unless_told(folder, table[:bars]) for bars in (cut - 2, 2 * cut, 120)]
    for early, late in pairwise(each for each in readings if each is not None):
        np.testing.assert_allclose(late[: len(early)], early, atol=1e-12)


@given(st.integers(0, 10_000), st.integers(1, 39))
@settings(max_examples=10)
def test_no_evidence_comes_from_a_later_bar_of_any_symbol(seed, cut):
    days = np.tile(TRUE.index[:40], 2)
    bars = pd.DataFrame({"symbol": np.repeat(["A", "B"], 40), "file": "X", "timestamp": days})
    evidence = Evidence(bars.astype({"symbol": "category", "file": "category"}), hindsight=False)
    values, is_past = np.random.default_rng(seed).random(80), days < TRUE.index[cut]
    nearby_sum = partial(evidence.nearby_sum, reach=5)
    for total in (evidence.of_symbol, evidence.of_file, evidence.nearby_mean, nearby_sum):
        replaced = total(np.where(is_past, values, 7))
        np.testing.assert_allclose(replaced[is_past], total(values)[is_past])
    assert evidence.of_file(np.ones(80))[cut] == 2 * cut + 1


SMALL_STEPS = factor_of({40: 0.004, 90: 0.006})


@pytest.mark.parametrize(("first", "decimals"), [(1, 4), (1, 3), (7, 4), (7, 2)])
def test_prices_that_were_multiplied_by_a_factor_of_small_steps_are_not_again(
    tmp_path, first, decimals
):
    table = TRUE_PRICES.mul(first * SMALL_STEPS, axis=0).round(decimals)
    assert_same(inspect(tmp_path, table.assign(adj_factor=7 * SMALL_STEPS))[0], table)


@pytest.mark.parametrize(("tick", "ratio"), [(1 / 16, 4), (1 / 8, 1.04), (0.005, 2)])
def test_traded_prices_that_a_round_factor_turns_into_cents_are_still_adjusted(
    tmp_path, tick, ratio
):
    shares = np.where(np.arange(len(TRUE)) < 60, ratio, 1)
    traded = (TRUE["close"] * shares / tick).round() * tick
    traded = traded.where(shares > 1, TRUE["close"]).round(4)
    bars = inspect(tmp_path, pd.DataFrame({"PRC": traded, "CFACPR": shares}))[0]
    np.testing.assert_allclose(bars["close"], traded / shares)


def test_a_stablecoin_is_not_refused_as_price_relatives(tmp_path):
    peg = 1 + np.random.default_rng(0).normal(0, 3e-4, len(TRUE))
    table = pd.DataFrame({"BTC": 1000 * TRUE["close"], "USDT": peg})
    assert not inspect(tmp_path, table)[1]
    assert kinds(inspect(tmp_path, table[["USDT"]])[1]) == {"relatives"}


def test_a_factor_that_the_prices_cannot_confirm_is_applied_with_a_warning(tmp_path):
    table = TRUE.assign(adj_factor=SMALL_STEPS)
    bars, findings = inspect(tmp_path, table)
    assert_same(bars, TRUE_PRICES.mul(SMALL_STEPS, axis=0))
    assert kinds(findings) == {"factor_not_seen"}
    assert_same(inspect(tmp_path, table, adjusted=True)[0], TRUE_PRICES)
    assert not inspect(tmp_path, MENDED["raw prices with a factor"])[1]


def test_as_written_a_doubt_is_only_a_warning(tmp_path):
    bars, findings = inspect(tmp_path, REFUSED["misdated_split"], raw=True)
    assert [(each.severity, each.kind) for each in findings] == [("warning", "misdated_split")]
    assert_same(bars, REFUSED["misdated_split"][PRICES])


HALVED = unsplit(TRUE, 50, 2)[["close"]]


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (HALVED, {"adjusted": True}),
        (HALVED, {"accept": [{"date": day(50)}]}),
        (HALVED.set_axis(["Adj Close"], axis=1), {}),
    ],
)
def test_bars_that_were_read_are_not_refused_again(tmp_path, table, said):
    bars, _ = inspect(tmp_path, table, **said)
    assert json.loads(json.dumps(bars.attrs[SETTINGS])) == bars.attrs[SETTINGS]
    assert_same(to_bars(to_bars(bars)), HALVED)
    assert_same(to_bars(bars.set_index("timestamp")["close"]), HALVED)
    result = tapereader.backtest(bars, "buy_and_hold", cost=0, fill="close")
    assert result["final_wealth"] == pytest.approx(
        1e4 * HALVED["close"].iloc[-1] / HALVED["close"].iloc[0]
    )


def test_what_a_frame_carries_gives_way_to_keywords_and_survives_a_choice_of_symbols(tmp_path):
    with pytest.raises(PricesRefused):
        to_bars(inspect(tmp_path, HALVED, adjusted=True)[0], adjusted=False)
    wide = pd.DataFrame({"AAA": HALVED["close"], "BBB": TRUE["close"]})
    bars, _ = inspect(tmp_path, wide, accept=[{"symbol": "AAA", "date": day(50)}])
    assert_same(to_bars(bars[bars["symbol"] == "BBB"]), TRUE[["close"]])
    assert_same(to_bars(bars, symbols="AAA"), HALVED)


def test_history_before_the_start_goes_back_to_the_last_fault(tmp_path):
    def with_history(table, start):
        table.to_csv(path := tmp_path / "X.csv")
        source = SourceParams(source="file", path=str(path), start=start)
        return check_quotes(load_quotes(source, tmp_path, ()), source, history=True)

    assert_same(with_history(TRUE, day(60))[0], TRUE)
    faulty = edited("close", 5, -1)
    bars, findings = with_history(faulty, day(60))
    assert_same(bars, TRUE[6:])
    assert kinds(findings) == {"history"}
    with pytest.raises(PricesRefused) as refused:
        with_history(faulty, day(2))
    assert kinds(refused.value.findings.fatal) == {"non_positive_price"}


STOPPED = {
    "8TRA": "dividend",
    "ALPHA": "misdated_split",
    "CNE": "misdated_split",
    "KEN": "hindsight",
    "LA": "misdated_split",
    "MOB": "misdated_split",
    "SCR": "dividend",
    "SPM": "misdated_split",
    "SSW": "split",
    "TENT": "hindsight",
}


def test_yahoos_faulty_histories_stop_or_come_out_as_their_fixed_twins(shared_data):
    twins = sorted((shared_data / "yahoo" / "faulty").glob("*-fixed.csv"))
    assert twins
    for twin in twins:
        name, faulty = twin.name.split("-")[0], str(twin).replace("-fixed", "")
        # Both SCR files hold a consolidation of shares that neither lists or allows for.
        said = {"accept": [{"date": "2023-10-05"}]} if name == "SCR" else {}
        written = pd.read_csv(twin, index_col=0).sort_index()["Adj Close"].dropna()
        np.testing.assert_allclose(read_prices(twin, **said)["close"], written, rtol=1e-12)
        if name in STOPPED:
            with pytest.raises(PricesRefused) as refused:
                read_prices(faulty, **said)
            assert kinds(refused.value.findings.fatal) == {STOPPED[name]}
        else:
            returns = read_prices(faulty)["close"].pct_change()
            np.testing.assert_allclose(returns, written.pct_change(), atol=0.001, err_msg=name)


@pytest.mark.parametrize("symbol", ["XOM", "PG"])
def test_sixty_years_from_yahoo_are_read_whole(shared_data, symbol):
    path = shared_data / "yahoo" / f"{symbol}.csv"
    bars, findings = inspect_prices(path)
    np.testing.assert_allclose(bars["close"], pd.read_csv(path)["Adj Close"], rtol=1e-12)
    assert {"zero_price", "high_below_low"} <= kinds(findings)
