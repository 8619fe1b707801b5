"""Inputs that know the future are stopped, and honest ones are not."""

import numpy as np
import pandas as pd
import pytest

import tapereader
from tapereader.errors import TapereaderError
from tapereader.market.tripwire import refuse_leaks
from tapereader.params.markets import FeatureParams, Rules
from tests.market.scenes import FILLS, frame_of, rough_panel
from tests.markets import market_of, panel_of, planted_closes

CLOSES = planted_closes(1200, phi=0)[:, 0]
RETURNS = pd.Series(CLOSES).pct_change()
HINT = {"extra": ["hint"]}


def with_hint(values):
    return panel_of(CLOSES, hint=values.fillna(0))


@pytest.mark.parametrize(
    ("hint", "fill", "when"),
    [
        (RETURNS.shift(-2), "next_average", "2 bars ahead"),
        (RETURNS.shift(-2), "close", "2 bars ahead"),
        (np.sign(RETURNS.shift(-15)), "next_close", "15 bars ahead"),
        (pd.Series(CLOSES).shift(-1).ffill(), "close", "1 bar ahead"),
        (pd.Series(CLOSES).pct_change(20).shift(-20), "close", "20 bars ahead"),
        (np.sign(pd.Series(CLOSES).pct_change(20).shift(-20)), "close", "over the next"),
        (pd.Series(CLOSES).rolling(21, center=True, min_periods=1).mean(), "close", ""),
    ],
)
def test_a_column_from_the_future_is_named_with_its_lag(hint, fill, when):
    with pytest.raises(TapereaderError, match=f"'hint' predicts the return of S00 {when}"):
        market_of(with_hint(hint), "100", HINT, fill=fill)
    assert market_of(with_hint(hint), "100", HINT, fill=fill, accept_leaks=["hint"]).folds


def test_a_column_is_tried_as_one_whatever_its_name():
    panel = panel_of(CLOSES, range=RETURNS.shift(-6).fillna(0))
    with pytest.raises(TapereaderError, match="the column 'range'"):
        market_of(panel, "100", {"extra": ["range"]})


def test_a_return_that_has_passed_by_the_fill_is_no_leak():
    assert market_of(with_hint(RETURNS.shift(-1)), "100", HINT, fill="next_close").folds


def test_a_study_reads_no_bar_of_its_test_period():
    panel = with_hint(RETURNS.shift(-2).where(RETURNS.index >= 200))
    assert market_of(panel, "1000", HINT).folds
    with pytest.raises(TapereaderError, match="hint"):
        tapereader.backtest(frame_of(panel), "ridge", features=HINT)


def test_only_inputs_can_be_accepted():
    with pytest.raises(TapereaderError, match="Did you mean 'hint'"):
        market_of(with_hint(RETURNS), "100", HINT, accept_leaks=["hints"])


def test_a_close_that_is_really_the_open_is_stopped():
    path = planted_closes(500 * 24, phi=0).reshape(500, 24) ** 0.2
    panel = panel_of(path[:, 0], high=path.max(axis=1), low=path.min(axis=1))
    with pytest.raises(TapereaderError, match=r"range .* 1 bar ahead.*--fill next_close"):
        tapereader.backtest(frame_of(panel), "ridge", fill="close")
    assert tapereader.backtest(frame_of(panel), "ridge", fill="next_close")


def tokyo_and_new_york(bars, names):
    news, own = 0.01 * np.random.default_rng(0).standard_normal((2, bars))
    returns = np.column_stack([0.45 * np.roll(news, 1) + own, news])
    return pd.DataFrame(
        100 * np.exp(returns.cumsum(axis=0)), pd.bdate_range("2020", periods=bars), names
    )


@pytest.mark.parametrize(
    ("bars", "names", "message"),
    [
        (750, ["NIKKEI", "SP"], "close of SP predicts the return of NIKKEI 1 bar ahead"),
        (10, ["^N225", "^GSPC"], r"\^N225 \(XTKS\) would be traded on the close of \^GSPC"),
    ],
)
def test_tokyo_cannot_be_traded_on_a_later_close_in_new_york(bars, names, message):
    prices = tokyo_and_new_york(bars, names)
    weights = 1.0 * (prices[names[1]].diff() > 0).rename(names[0])
    with pytest.raises(TapereaderError, match=message):
        tapereader.backtest(prices, weights=weights, fill="close")
    for remedy in {"fill": "next_close"}, {"fill": "close", "accept_leaks": ["closes"]}:
        assert tapereader.backtest(prices, weights=weights, **remedy)["exposure"] > 0


@pytest.mark.parametrize(("length", "later"), [("h", "30min"), ("W-MON", "4D")])
def test_a_bar_cannot_be_traded_at_its_open_on_one_that_is_still_running(length, later):
    bars = frame_of(rough_panel(np.random.default_rng(0), 30, 2, freq=length))
    bars.loc[bars["symbol"] == "S01", "date"] += pd.Timedelta(later)
    with pytest.raises(TapereaderError, match="begins before that of"):
        tapereader.backtest(bars, "ucrp")
    assert tapereader.backtest(bars, "ucrp", fill="next_close")["exposure"] > 0


def honest_market(rng):
    """Fat tails, clustered volatility, a common factor, a planted signal, gaps and indicators."""
    bars, assets = rng.choice([40, 120, 400, 1500]), rng.choice([1, 2, 6, 25])
    ticks = rng.standard_t(rng.choice([3, 30]), (bars, 4, assets + 1))
    calm = pd.Series(rng.standard_normal(bars)).ewm(span=50).mean().to_numpy()
    ticks = (
        0.004 * np.exp(3 * calm)[:, None, None] * (ticks[..., 1:] + rng.random() * ticks[..., :1])
    )
    phi = rng.choice([0, 0, 0.3, -0.3])
    for bar in range(1, bars):
        ticks[bar] += phi * ticks[bar - 1].mean(axis=0)
    path = 100 * np.exp(ticks.reshape(-1, assets).cumsum(axis=0)).reshape(ticks.shape)
    close = pd.DataFrame(path[:, -1])
    columns = {
        "open": path[:, 0],
        "high": path.max(axis=1),
        "low": path.min(axis=1),
        "volume": np.abs(ticks).sum(axis=1),
        "level": close.rolling(10, min_periods=1).mean(),
        "momentum": close.pct_change(12).fillna(0),
        "rate": rng.standard_normal(close.shape).cumsum(axis=0),
    }
    gaps = np.where(rng.random(close.shape) < rng.choice([0, 0.05]), np.nan, 1)
    return panel_of(close * gaps, **{name: values * gaps for name, values in columns.items()})


def test_under_one_honest_market_in_a_hundred_is_stopped():
    rng, stopped = np.random.default_rng(0), []
    features = FeatureParams(volume=True, extra=("level", "momentum", "rate"))
    for _ in range(400):
        try:
            refuse_leaks(honest_market(rng), Rules(fill=str(rng.choice(FILLS))), features)
        except TapereaderError as error:
            stopped.append(str(error))
    assert len(stopped) < 4, stopped


@pytest.mark.parametrize("phi", [0.3, -0.3, 0.9])
def test_an_assets_own_past_is_exempt(phi):
    closes = planted_closes(8000, 4, phi)
    panel = panel_of(closes, hint=pd.DataFrame(closes).pct_change().fillna(0))
    assert market_of(panel, features=HINT, fill="close").folds


@pytest.mark.parametrize(
    ("file", "fill", "leaks"),
    [
        ("yahoo/EURUSD=X.csv", "close", True),
        ("futures/closes.csv", "close", True),
        ("futures/closes.csv", "next_close", False),
        ("minute/sse_2016.csv", "close", False),
        ("minute/sse_2016.csv", "next_average", False),
        ("olps/nyse_o.csv", "close", False),
    ],
)
def test_real_markets(shared_data, file, fill, leaks):
    try:
        tapereader.backtest(shared_data / file, "cash", fill=fill, adjusted=True)
    except TapereaderError as error:
        assert leaks and "leak from the future" in str(error)
    else:
        assert not leaks
