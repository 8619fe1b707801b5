import json

import numpy as np
import pandas as pd
import pytest

from tapereader.errors import TapereaderError
from tapereader.features.folds import (
    Fold,
    backtest_folds,
    decision_bars,
    first_test_bar,
    refuse_short_test,
)
from tests.markets import market_of, panel_of, planted_closes

CLOSES = planted_closes(600, 2)


@pytest.mark.parametrize(
    ("span", "first"),
    [
        ("10%", "2002-09-12"),
        ("30", "2002-12-01"),
        ("1y", "2001-12-30"),
        ("2m", "2002-10-30"),
        ("2002-03-04", "2002-03-04"),
    ],
)
def test_spans(span, first):
    days = pd.date_range("2000-01-01", "2002-12-30")
    assert days[first_test_bar(days, span)] == pd.Timestamp(first)


@pytest.mark.parametrize(
    "split", [{}, {"folds": 3}, {"folds": 3, "history": "rolling"}, {"refit": "quarterly"}]
)
def test_folds_look_only_back_and_cover_the_test_once(split):
    market = market_of(panel_of(CLOSES), "200", split=split)
    parts = decision_bars(market.folds, 600)
    assert [bar for part in parts for bar in part] == list(range(400, 600))
    for index, (fold, part) in enumerate(zip(market.folds, parts, strict=True)):
        assert fold.train.start >= 20
        assert (fold.train.stop, fold.validation.stop) == (fold.validation.start, part.start)
        other = np.vstack([CLOSES[: fold.train.stop], CLOSES[fold.train.stop :] ** 3])
        refitted = market_of(panel_of(other), "200", split=split).folds[index]
        np.testing.assert_array_equal(refitted.scaler, fold.scaler)


def test_rolling_folds_keep_their_length():
    folds = market_of(panel_of(CLOSES), "200", split={"folds": 3, "history": "rolling"}).folds
    assert len({len(fold.train) for fold in folds}) == 1


def test_refits_fall_on_the_calendar():
    market = market_of(panel_of(CLOSES), "2001-08-15", split={"refit": "quarterly"})
    starts = market.panel.timestamps[[fold.test_start for fold in market.folds]]
    assert list(starts.strftime("%F")) == ["2001-08-15", "2001-10-01", "2002-01-01", "2002-04-01"]


@pytest.mark.parametrize("span", ["550", "5000", "1", "2030-01-01", "1990-01-01", "9999y", "9999m"])
def test_a_split_that_leaves_too_little_is_refused(span):
    with pytest.raises(TapereaderError, match="Too few bars"):
        market_of(panel_of(CLOSES), span)


def test_a_test_of_a_few_bars_is_too_short_to_judge():
    refuse_short_test(market_of(panel_of(CLOSES), "10").test, "10")
    with pytest.raises(TapereaderError, match="`test: 2` is 2 bars, which is too short to judge"):
        refuse_short_test(market_of(panel_of(CLOSES), "2").test, "2")


def test_a_fold_survives_json():
    [fold] = market_of(panel_of(CLOSES), "200").folds
    again = Fold.from_json(json.loads(json.dumps(fold.to_json())))
    assert (again.train, again.validation) == (fold.train, fold.validation)
    np.testing.assert_array_equal(again.scaler, fold.scaler)


@pytest.mark.parametrize(
    ("bars", "start", "starts"),
    [(600, 0, [90, 180, 360]), (360, 50, [90, 180]), (91, 0, [90]), (600, 400, [400])],
)
def test_a_backtest_refits_each_time_history_doubles(bars, start, starts):
    market = market_of(panel_of(CLOSES), "200")
    folds = backtest_folds(market.channels[:bars], market.features, start)
    assert [fold.test_start for fold in folds] == starts
