import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from tapereader.errors import TapereaderError
from tapereader.features import windows as windows_module
from tapereader.features.channels import compute_channels
from tapereader.features.kalman import kalman_filter
from tapereader.features.windows import CLIP, Scaler, fit_scaler, running_windows, scaled_windows
from tapereader.params.markets import FeatureParams
from tapereader.prices.panel import PRICES
from tests.market.scenes import rough_panel, with_other_future
from tests.markets import panel_of

options = st.builds(
    FeatureParams,
    window=st.sampled_from([5, 1]),
    prices=st.sampled_from([("average",), ("close",), PRICES]),
    form=st.sampled_from(["returns", "relative"]),
    volume=st.booleans(),
    extra=st.sampled_from([(), ("high",)]),
    kalman=st.sampled_from([None, 0.5]),
)


def unscaled(panel, **options):
    features = FeatureParams(**options)
    channels = compute_channels(panel, features)
    size = windows_module.window_size(channels, features)
    return scaled_windows(
        channels, features, Scaler(np.zeros(size), np.ones(size)), range(len(panel))
    )


@given(options, st.integers(0, 10**6), st.integers(29, 58), st.booleans())
def test_later_bars_change_no_window_and_no_scaler(features, seed, bar, cut):
    rng = np.random.default_rng(seed)
    panel = rough_panel(rng, 60, 3, gaps=0.1)
    future = rough_panel(rng, 60, 3, gaps=0.1)
    other = panel[: bar + 1] if cut else with_other_future(panel, bar, future)

    def seen(panel):
        channels = compute_channels(panel, features)
        scaler = fit_scaler(channels, features, range(5, bar + 1))
        windows = scaled_windows(channels, features, scaler, range(len(panel)))
        return *scaler, windows[: bar + 1], running_windows(channels, features)[: bar + 1]

    for ours, theirs in zip(seen(panel), seen(other), strict=True):
        assert np.isfinite(ours).all()
        np.testing.assert_array_equal(ours, theirs)


def test_a_window_ends_with_its_own_bar():
    panel = panel_of(np.exp([0, 0.1, 0.3, 0.6]))
    assert unscaled(panel, window=2)[-1, 0] == pytest.approx([0.2, 0.3])
    assert unscaled(panel, window=3, form="relative")[-1, 0] == pytest.approx([-0.5, -0.3, 0])


def test_volume_and_own_columns_follow_the_prices():
    panel = panel_of([1, 1, 1], volume=[10, 0, 20], mood=[3, np.nan, np.nan])
    seen = unscaled(panel, window=1, volume=True, extra=("mood",))
    assert seen[-1, 0] == pytest.approx([0, np.log(2), 3])


def test_what_is_not_there_is_named():
    with pytest.raises(TapereaderError, match="no volume"):
        unscaled(panel_of([1, 2]), volume=True)
    with pytest.raises(TapereaderError, match="Did you mean 'mood'"):
        unscaled(panel_of([1, 2], mood=[1, 2]), extra=("mod",))


def test_an_asset_reads_zero_before_it_lists():
    seen = unscaled(panel_of([[1, np.nan], [1, np.nan], [1, 5], [1, 10]]), window=2)
    assert not seen[:3, 1].any()
    assert seen[3, 1] == pytest.approx([0, np.log(2)])


def test_the_unit_of_price_changes_nothing():
    closes = rough_panel(np.random.default_rng(0), 30, 2).marks
    np.testing.assert_array_equal(unscaled(panel_of(closes)), unscaled(panel_of(closes * 1024)))


def test_training_windows_are_standardised_whatever_the_block_size(monkeypatch):
    features = FeatureParams(window=4)
    channels = compute_channels(rough_panel(np.random.default_rng(0), 200, 3), features)

    def seen():
        scaler = fit_scaler(channels, features, range(4, 200))
        windows = scaled_windows(channels, features, scaler, range(4, 200))
        return windows, running_windows(channels, features)[4:]

    whole = seen()
    assert whole[0].mean(axis=(0, 1)) == pytest.approx(0, abs=1e-6)
    assert whole[0].std(axis=(0, 1)) == pytest.approx(1, abs=1e-5)
    assert whole[1].std() == pytest.approx(1, abs=0.1)
    monkeypatch.setattr(windows_module, "_BLOCK_VALUES", 100)
    np.testing.assert_allclose(seen(), whole, atol=1e-6)


def test_the_scaler_is_scikit_learns_and_the_running_scale_is_refitted_at_each_bar(monkeypatch):
    rng = np.random.default_rng(0)
    closes = rough_panel(rng, 60, 3, gaps=0.1).columns["close"]
    late = np.where(np.arange(60)[:, None] < 25, np.nan, 1e9 + rng.random(closes.shape))
    panel = panel_of(closes, late=late, fixed=np.full(closes.shape, 0.1))
    features = FeatureParams(window=2, extra=("late", "fixed"))
    channels = compute_channels(panel, features)
    theirs = StandardScaler().fit(
        windows_module._raw_windows(channels, features, range(60)).reshape(-1, 6)
    )
    monkeypatch.setattr(windows_module, "_BLOCK_VALUES", 200)
    ours = fit_scaler(channels, features, range(60))
    np.testing.assert_allclose(ours, (theirs.mean_, theirs.scale_), rtol=1e-6)
    running = running_windows(channels, features)
    for bar in (3, 24, 30, 59):
        scaler = fit_scaler(channels, features, range(bar + 1))
        [expected] = scaled_windows(channels, features, scaler, range(bar, bar + 1))
        np.testing.assert_allclose(running[bar], expected, atol=1e-5)


def test_a_crash_is_clipped():
    assert unscaled(panel_of([1, 1e-9]), window=1).min() == -CLIP


def test_the_filter_is_the_kalman_filter_once_settled():
    levels = np.random.default_rng(0).standard_normal((200, 1)).cumsum(axis=0)
    estimate, variance = 0.0, 1e6
    for [level] in levels:
        variance += 0.3
        gain = variance / (variance + 1)
        estimate, variance = estimate + gain * (level - estimate), (1 - gain) * variance
    assert kalman_filter(levels, 0.3)[-1, 0] == pytest.approx(estimate)
