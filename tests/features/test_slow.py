"""Slow features: their values, what agents see of them, and what is refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tapereader.agents.backend import NP
from tapereader.agents.networks.base import Spaces
from tapereader.agents.networks.gru import GRU
from tapereader.agents.networks.mlp import MLP
from tapereader.agents.networks.parameters import initialise
from tapereader.agents.runtime import TF, tf
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError
from tapereader.features.channels import compute_channels
from tapereader.features.windows import running_windows
from tapereader.params.markets import FeatureParams
from tests.markets import market_of, panel_of, planted_closes

EVERY = {"horizons": [5, 63], "trend": [[4, 16]], "volatility": True, "rank": True}


def slow(closes, **features):
    return compute_channels(panel_of(closes), FeatureParams.parse(features))[:, :, 2:]


def ragged(bars=400):
    closes = planted_closes(bars, 4)
    closes[:150, 1] = closes[300:, 2] = closes[200:203, 3] = np.nan
    return closes


@pytest.mark.parametrize(
    ("given", "pairs"),
    [
        ([[8, 24], [50, 200]], ((8, 24), (50, 200))),
        ([200, 10, 50], ((10, 50), (50, 200))),
        (200, ((1, 200),)),
        (False, ()),
    ],
)
def test_the_ways_to_write_a_trend(given, pairs):
    assert FeatureParams.parse({"trend": given}).trend == pairs


@pytest.mark.parametrize(
    ("features", "fault"),
    [
        ({"trend": [[64, 16]]}, "a fast span and then a slower"),
        ({"horizons": [0]}, "greater than or equal to 1"),
        ({"rank": True}, "nothing to rank"),
        ({"horizons": [5], "rank": True}, "nothing on one asset"),
        ({"horizons": [5, 290]}, "`horizons: 290` needs more bars than the 258"),
        ({"trend": [[5, 900]]}, r"`trend: \[5, 900\]` needs more bars"),
    ],
)
def test_what_cannot_work_is_refused(features, fault):
    with pytest.raises(TapereaderError, match=fault):
        market_of(
            panel_of(planted_closes(400)), test="100", features=dict(FeatureParams.parse(features))
        )


def test_a_steady_rise_in_units_of_its_risk():
    values = slow(np.exp(0.01 * np.arange(300)), horizons=[4], trend=[[2, 7]], volatility=True)
    # An exponential average lags a line by (span - 1) / 2 bars.
    assert_allclose(values[-1, 0], [2, 2.5 / (5 / 6), 0], atol=1e-9)
    assert np.isnan(values[19]).all()


def test_a_random_walks_features_have_a_deviation_of_one():
    values = slow(planted_closes(6000, 8, phi=0), horizons=[21], trend=[[16, 64]])
    assert_allclose(np.nanstd(values, axis=(0, 1)), 1, atol=0.06)


def test_volatility_rises_in_a_storm():
    steps = np.where(np.arange(400) < 380, 0.01, 0.03) * (-1) ** np.arange(400)
    values = slow(np.exp(steps.cumsum()), volatility=True)[:, 0, 0]
    assert values[379] == pytest.approx(0) and values[-1] > 0.5


def test_ranks_are_among_the_assets_listed_at_the_time():
    values = slow(ragged(), horizons=[5], rank=True)
    for bar, listed in ((100, [0, 2, 3]), (250, [0, 1, 2, 3]), (399, [0, 1, 3])):
        own, ranks = values[bar, listed].T
        spread = {3: [-2 / 3, 0, 2 / 3], 4: [-0.75, -0.25, 0.25, 0.75]}[len(listed)]
        assert_allclose(ranks[own.argsort()], spread, atol=1e-12)
        assert np.isnan(np.delete(values[bar], listed, axis=0)).all()


@pytest.mark.parametrize("cut", [30, 160, 202, 305])
def test_the_future_changes_nothing(cut):
    closes, other = ragged(), ragged()
    other[cut:] = planted_closes(400, 4, seed=1)[cut:]
    whole = slow(closes, **EVERY)[:cut]
    assert_array_equal(slow(closes[:cut], **EVERY), whole)
    assert_array_equal(slow(other, **EVERY)[:cut], whole)


def test_each_adds_one_value_after_an_unchanged_window():
    plain, rich = (market_of(panel_of(ragged()), "100", own) for own in ({}, EVERY))
    before, after = (one.windows(one.folds[0].scaler, one.test) for one in (plain, rich))
    assert after.shape == (100, 4, 20 + 8)
    assert_allclose(after[:, :, :20], before, atol=1e-6)
    mean, scale = (own[20:] for own in rich.folds[0].scaler)
    assert_allclose(after[0, 0, 20:], (rich.channels[300, 0, 2:] - mean) / scale, atol=1e-6)
    assert Spaces.of(rich.features, rich.folds[0].scaler) == Spaces(20, 1, latest=8)


def test_a_horizon_beyond_the_history_reads_zero_where_nothing_is_trained():
    features = FeatureParams.parse({"horizons": [5, 1000]})
    windows = running_windows(compute_channels(panel_of(ragged()), features), features)
    assert windows[:, :, -2].any() and not windows[:, :, -1].any()


def test_a_fold_that_never_saw_a_feature_does_not_see_it_in_its_test():
    market = market_of(panel_of(ragged()), "300", {"horizons": [120]}, {"folds": 2})
    first, second = (market.windows(fold.scaler, market.test)[:, :, -1] for fold in market.folds)
    assert np.abs(first).max() < 1e-20 < 1 < np.abs(second).max()


def test_rounded_prices_need_no_new_training(tmp_path):
    closes = planted_closes(400, 3)

    def training_set(closes):
        return TrainingSet.of(market_of(panel_of(closes), "100", EVERY))

    training_set(closes).save(tmp_path / "set.npz")
    rounded = closes * (1 + 1e-6 * np.random.default_rng(0).standard_normal(closes.shape))
    assert training_set(rounded).is_saved_at(tmp_path / "set.npz")
    closes[100, 0] *= 1.01
    assert not training_set(closes).is_saved_at(tmp_path / "set.npz")


def test_a_network_that_reads_by_bar_gets_each_latest_value_on_every_bar():
    rng, spaces = np.random.default_rng(0), Spaces(bars=3, channels=1, latest=2)
    assert MLP(spaces, (4,), 1).inputs == 5
    network = GRU(spaces, (4,), 1)
    parameters = {name: own[None] for name, own in initialise(network.parameters(), rng).items()}
    x = rng.standard_normal((1, 5, 6))
    spelt_out = network(NP, parameters, x[:, [0, 1, 2, 3, 3, 3, 4, 4, 4]])
    assert_allclose(network.run(NP, parameters, x), spelt_out)
    assert_allclose(network.run(TF, parameters, tf.constant(x, "float32")), spelt_out, atol=1e-5)
