"""A training file is left alone only when nothing but rounding changed."""

from dataclasses import replace

import numpy as np
import pytest

from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError
from tapereader.features.windows import Scaler
from tests.markets import market_of, panel_of, planted_closes

CLOSES = planted_closes(300, 2)
FUNDING = 1e-6 * np.random.default_rng(0).standard_normal(CLOSES.shape)


def training_set(closes=CLOSES, funding=FUNDING, **rules):
    panel = panel_of(closes, funding=funding)
    return TrainingSet.of(market_of(panel, "2001-01-01", {"extra": ["funding"]}, **rules))


@pytest.fixture
def saved(tmp_path):
    training_set().save(tmp_path / "market.npz")
    return tmp_path / "market.npz"


def test_a_dividend_and_fresh_rounding_change_nothing(saved):
    assert training_set((0.993 * CLOSES).round(4)).is_saved_at(saved)


def test_a_changed_price_rule_column_or_scaler_is_noticed(saved):
    closes = CLOSES.copy()
    closes[100, 1] += 0.01
    same = training_set()
    [fold] = same.folds
    rescaled = replace(fold, scaler=Scaler(fold.scaler.mean, 1.1 * fold.scaler.scale))
    assert not training_set(closes).is_saved_at(saved)
    assert not training_set(cost=0.001).is_saved_at(saved)
    assert not training_set(funding=np.roll(FUNDING, 1, axis=1)).is_saved_at(saved)
    assert not replace(same, folds=(rescaled,)).is_saved_at(saved)


def test_an_edit_to_a_feature_of_tiny_values_is_noticed(tmp_path):
    def tiny(prices):
        return 1e-5 * prices["close"].pct_change()

    prices = TrainingSet.of(market_of(panel_of(CLOSES), "2001-01-01", {"functions": [tiny]}))
    prices.save(path := tmp_path / "market.npz")
    lagged = prices.channels.copy()
    lagged[2:, :, -1] = prices.channels[1:-1, :, -1]
    assert prices.is_saved_at(path)
    assert not replace(prices, channels=lagged).is_saved_at(path)


@pytest.mark.parametrize("kept", [0, 3, 2000])
def test_a_file_that_was_cut_short_is_named_and_written_again(tmp_path, kept):
    prices, path = (
        TrainingSet.of(market_of(panel_of(planted_closes(200)), "20")),
        tmp_path / "a.npz",
    )
    prices.save(path)
    path.write_bytes(path.read_bytes()[:kept])
    assert not prices.is_saved_at(path)
    with pytest.raises(TapereaderError, match="is damaged"):
        TrainingSet.load(path)
