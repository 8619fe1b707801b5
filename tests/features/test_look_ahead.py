import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tapereader.errors import TapereaderError
from tapereader.features.channels import compute_channels
from tapereader.features.look_ahead import call_honestly
from tapereader.features.price_table import price_table
from tapereader.params.markets import FeatureParams
from tapereader.plugins.references import as_reference
from tests.markets import market_of, panel_of, planted_closes

PANEL = panel_of(planted_closes(600, 3, phi=0))
FIRST = 400


def months(close):
    return close.index.to_period("M")


PEEKS = {
    "tomorrow": lambda c: c.pct_change().shift(-1),
    "tomorrow's sign": lambda c: c.shift(-1) > c,
    "tomorrow's rare jump": lambda c: c.pct_change().shift(-1) > 0.02,
    "dodging tomorrow's rare fall": lambda c: ~(c.pct_change().shift(-1) < -0.02),
    "dodging a crash": lambda c: (1 / c.diff().ewm(span=20).std()).mask(c.shift(-1) < 0.8 * c, 0),
    "dodging tomorrow's worst, if far behind": lambda c: c.mask(
        (c.shift(-2) / c).sub((c.shift(-2) / c).mean(axis=1), axis=0) < -0.2, 0
    ),
    "whole-sample scale": lambda c: (c - c.mean()) / c.std(),
    "below the whole sample's median": lambda c: c < c.median(),
    "whole-sample range": lambda c: c / (c.max() - c.min()) + 1 / len(c),
    "ranks over time": lambda c: c.rank(pct=True),
    "centred window": lambda c: c > c.rolling(11, center=True).mean(),
    "centred window with short ends": lambda c: c.rolling(5, min_periods=1, center=True).mean() > c,
    "back fill": lambda c: c.iloc[::7].reindex(c.index).bfill(),
    "interpolation": lambda c: c.iloc[::7].reindex(c.index).interpolate(),
    "the month's close": lambda c: c.groupby(months(c)).transform("last") > c,
    "the month's mean, dated at its start": lambda c: c.resample("MS").mean(),
    "the month's last bar": lambda c: c.groupby(months(c)).tail(1),
    "the final winner": lambda c: c * 0 + c.iloc[-1] / c.iloc[0],
    "a wrapped roll": lambda c: np.roll(c.to_numpy(), -1, axis=0) > c.to_numpy(),
}
HONEST = {
    "rolling": lambda c: (c - c.rolling(50).mean()) / c.rolling(50).std(),
    "crossover": lambda c: c.ewm(span=10).mean() > c.ewm(span=40).mean(),
    "exponential volatility": lambda c: 1 / c.pct_change().ewm(halflife=20).std(),
    "expanding": lambda c: (c - c.expanding().mean()) / c.expanding().std(),
    "ranks across assets": lambda c: c.pct_change(252).rank(axis=1) <= 2,
    "the month's first bar": lambda c: c.groupby(months(c)).head(1),
    "month ends": lambda c: c.resample("ME").last().pct_change(3),
    "weeks on a calendar": lambda c: c.resample("W").mean().reindex(c.index, method="ffill"),
    "dropped warm-up": lambda c: c.pct_change(30).dropna(),
    "a matrix product": lambda c: np.log(c.to_numpy()) @ np.ones((3, 3)),
    "seeded noise": lambda c: np.random.default_rng(0).random(c.shape),
    "flat while short of history": lambda c: c * 0 if len(c) < 252 else c.pct_change(251),
    "next month's label": lambda c: c.resample("ME").last().shift(1, freq="ME"),
    "needs history": lambda c: (c / c.iloc[100]).iloc[100:],
}


def check(of_closes, panel=PANEL, first=FIRST):
    return call_honestly(as_reference(lambda prices: of_closes(prices["close"])), panel, {}, first)


@pytest.mark.parametrize("first", [0, FIRST])
@pytest.mark.parametrize("name", PEEKS)
def test_a_peek_is_refused(name, first):
    with pytest.raises(TapereaderError, match=r"looks ahead. Its answer for 200\d-\d\d-\d\d"):
        check(PEEKS[name], first=first)


@pytest.mark.parametrize("first", [0, FIRST])
@pytest.mark.parametrize("name", HONEST)
def test_an_honest_function_passes(name, first):
    assert check(HONEST[name], first=first)[FIRST:].notna().any(axis=None)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 30), st.floats(0, 0.015))
def test_any_forward_return_is_refused_on_one_asset(seed, bars, threshold):
    panel = panel_of(planted_closes(500, phi=0, seed=seed))
    with pytest.raises(TapereaderError, match="looks ahead"):
        check(lambda c: c.shift(-bars) / c - 1 > threshold, panel, 100)


@pytest.mark.parametrize(
    ("name", "bar"), [("whole-sample scale", 0), ("tomorrow", FIRST), ("centred window", None)]
)
def test_the_first_date_that_changes_is_named(name, bar):
    if bar is None:
        whole = PEEKS[name](price_table(PANEL)["close"])
        bar = FIRST - 4 + whole[FIRST - 4 :].any(axis=1).argmax()
    with pytest.raises(TapereaderError, match=f"answer for {PANEL.timestamps[bar].date()} "):
        check(PEEKS[name])


def test_a_rule_may_be_fitted_on_the_bars_before_its_test():
    def fitted(close):
        return close > close[:FIRST].mean()

    assert check(fitted).shape == (600, 3)
    with pytest.raises(TapereaderError, match="looks ahead"):
        check(fitted, first=100)


def test_what_cannot_be_checked_is_refused_for_its_own_reason():
    closes, rng = price_table(PANEL)["close"], np.random.default_rng(0)
    with pytest.raises(TapereaderError, match="somewhere else"):
        check(lambda _: closes.shift(-1))
    with pytest.raises(TapereaderError, match="Seed its random numbers"):
        check(lambda c: rng.random(c.shape))
    with pytest.raises(TapereaderError, match=r"(?s)IndexError.*in the check for looking ahead"):
        check(lambda c: c / c.iloc[599])


def test_a_fit_that_is_kept_between_calls_has_seen_no_test_bar():
    kept = {}
    answer = check(lambda c: c * 0 + kept.setdefault("bars", len(c)))
    assert (answer == FIRST + 1).all(axis=None)


def test_a_function_cannot_change_the_prices():
    def vandal(prices):
        prices.iloc[:] = prices * 2
        return prices["close"]

    answer = call_honestly(as_reference(vandal), PANEL)
    np.testing.assert_array_equal(answer, 2 * PANEL.marks)


def test_a_row_between_bars_counts_from_the_next_bar():
    sunday = pd.Timestamp("2000-04-30")
    answer = check(lambda c: c.resample("ME").last().loc[[sunday]] if len(c) > 85 else c[:0])
    assert list(answer.dropna().index) == [pd.Timestamp("2000-05-01")]


def test_prices_stand_through_a_halt_and_are_missing_while_unlisted():
    closes = np.column_stack([np.arange(1.0, 41), np.arange(1.0, 41)])
    closes[:3, 1] = closes[5, 1] = closes[10:, 1] = np.nan
    shown = price_table(panel_of(closes))["close"]["S01"]
    np.testing.assert_array_equal(shown.iloc[[2, 3, 5, 11, 39]], [np.nan, 4, 5, 10, np.nan])


def channels_of(function, panel=PANEL):
    return compute_channels(panel, FeatureParams(functions=[function]))[..., -1]


def test_no_training_bar_of_a_feature_depends_on_the_test_period():
    def faint(prices):
        """Only one bar peeks, too slightly for any sampled cut to land on it."""
        close = prices["close"].copy()
        if len(close) > 500:
            close.iloc[499] += 1e-4 * close.iloc[500]
        return close

    features = {"functions": [faint]}
    market_of(PANEL, "120", features)
    with pytest.raises(TapereaderError, match=f"answer for {PANEL.timestamps[499].date()} "):
        market_of(PANEL, "100", features)


def test_a_feature_is_a_channel_for_each_asset_or_for_all():
    backwards = channels_of(lambda prices: prices["close"].iloc[:, ::-1])
    np.testing.assert_array_equal(backwards, PANEL.marks)
    shared = channels_of(lambda prices: prices["close"].sum(axis=1))
    np.testing.assert_allclose(shared, PANEL.marks.sum(axis=1, keepdims=True).repeat(3, axis=1))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda p: p["close"].shift(-1), "looks ahead"),
        (lambda p: p["close"].add_prefix("x"), "'xS00', which is no symbol"),
        (lambda p: p["volume"], "no value for any bar"),
        (lambda p: None, "returned NoneType"),
        (lambda p: p["close"].reset_index(drop=True), "no dates"),
        (lambda p: p["close"].astype(str) + "x", "not numbers"),
        (lambda p, window: p, "missing a required argument: 'window'"),
    ],
)
def test_a_bad_feature_is_explained(function, message):
    with pytest.raises(TapereaderError, match=message):
        channels_of(function)
