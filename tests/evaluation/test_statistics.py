import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import kurtosis, mannwhitneyu, skew, trim_mean

from tapereader.evaluation import seeds
from tapereader.evaluation.bootstrap import _cell_sums, _slow_bias, resample_differences
from tapereader.evaluation.deflated import deflated_sharpe, expected_best, probability_above
from tapereader.evaluation.verdict import compare

YEAR = 252


def noise(seed, *shape):
    return 0.01 * np.random.default_rng(seed).standard_normal(shape)


def outcomes(agents, rival):
    return [found.outcome for found in compare(np.array(agents), rival, YEAR)]


@pytest.mark.parametrize(("trials", "ratio"), [(100, 0.9004), (46, 0.9505)])
def test_bailey_and_lopez_de_prado_s_worked_case(trials, ratio):
    assert expected_best(100, 0.5 / 250) == pytest.approx(0.1132, abs=5e-5)
    threshold = expected_best(trials, 0.5 / 250)
    found = probability_above(threshold, 2.5 / np.sqrt(250), 1250, skew=-3, kurtosis=10)
    assert found == pytest.approx(ratio, abs=5e-5)


def test_deflation_uses_the_returns_own_moments_and_the_widest_search():
    returns = 0.003 - np.abs(noise(0, 500)) * 0.3
    ratio, moments = returns.mean() / returns.std(ddof=1), (skew(returns), kurtosis(returns) + 3)
    for searches, variance in [([[0.0, 0.001]], 1 / 500), ([[0.0], [0.0, 0.2]], 0.02)]:
        expected = probability_above(expected_best(9, variance), ratio, 500, *moments)
        assert deflated_sharpe(returns, 9, searches) == pytest.approx(expected)


@pytest.mark.parametrize("steps", [900, 50_001])
def test_the_standard_error_is_memmel_s_for_independent_normal_returns(steps):
    rival, own = noise(1, 2, steps)
    found = resample_differences((0.6 * rival + 0.8 * own)[None], rival, YEAR)
    assert found.error[0] == pytest.approx(np.sqrt(2 * (1 - 0.6) * YEAR / steps), rel=0.1)


def test_autocorrelated_returns_widen_the_error_as_theory_says():
    returns = lfilter([1], [1, -0.6], noise(2, 20_000))
    found = resample_differences(returns[None], np.zeros_like(returns), YEAR)
    assert found.error[0] == pytest.approx(np.sqrt(1.6 / 0.4 * YEAR / 20_000), rel=0.1)


def test_with_no_edge_a_family_is_seldom_misjudged_under_fat_tails_and_clustering():
    rng, false_edges, markets = np.random.default_rng(3), 0, 120
    for _ in range(markets):
        volatility = np.exp(lfilter([0.15], [1, -0.95], rng.standard_normal(120)))
        returns = 0.005 * volatility * rng.standard_t(4, 120)
        found = outcomes(rng.choice([-1, 0, 1], (5, 120)) * returns, returns)
        false_edges += set(found) != {"no_evidence"}
    # A true rate of 5% passes 98 times in 100. Five uncorrected tests would give about 22.
    assert false_edges <= 11


def test_the_flattery_of_a_slow_dip_buyer_is_estimated():
    """Its true edge is nil, so the mean of its measured edges is all bias."""
    gaps, estimates = [], []
    for returns in noise(13, 600, YEAR + 60):
        recent = np.convolve(returns, np.ones(60), "valid")[:-1]
        passive = returns[60:]
        pair = [_cell_sums(one) for one in ((0.7 - 0.3 * np.tanh(13 * recent)) * passive, passive)]
        gaps.append(pair[0][1] - pair[1][1])
        estimates.append(_slow_bias(pair[0][0]) - _slow_bias(pair[1][0]))
    assert np.mean(gaps) > 5 * np.std(gaps) / np.sqrt(len(gaps))
    assert np.mean(estimates) == pytest.approx(np.mean(gaps), rel=0.3)


@pytest.mark.parametrize("side", [1, -1])
def test_sitting_out_a_few_bars_of_a_skewed_market_is_no_evidence(side):
    """Most such agents dodge only small moves of one sign, which looks like skill."""
    rng = np.random.default_rng(4)
    for _ in range(10):
        returns = side * 0.01 * (1 - rng.exponential(size=YEAR))
        agents = (rng.random((4, YEAR)) > 4 / YEAR) * returns
        assert set(outcomes(agents, returns)) == {"no_evidence"}


def test_an_edge_of_four_is_found_in_two_years():
    found = 0
    for seed in range(30):
        rival, *agents = noise(seed, 4, 2 * YEAR)
        agents[0] += 0.01 * 4 / np.sqrt(YEAR)
        found += outcomes(agents, rival)[0] == "beats"
    assert found >= 24


def test_more_agents_raise_the_bar_and_copies_of_one_do_not():
    rival, *agents = noise(5, 7, YEAR)

    def bar(family):
        return compare(np.array(family), rival, YEAR)[0].evidence.detectable

    assert bar(agents) > 1.15 * bar(agents[:1])
    assert bar(agents[:1] * 6) == bar(agents[:1])


def test_the_interval_the_p_value_and_the_outcome_agree():
    rival, *agents = noise(6, 22, YEAR)
    found = compare(np.array(agents) + np.linspace(-0.005, 0.005, 21)[:, None], rival, YEAR)
    assert {one.outcome for one in found} == {"beats", "no_evidence", "loses"}
    for one in found:
        assert (one.outcome != "no_evidence") == (one.evidence.p_value <= 0.05)
        assert (one.outcome == "beats") == (one.evidence.interval.low > 0)
        assert (one.outcome == "loses") == (one.evidence.interval.high < 0)


def test_the_benchmark_in_any_size_or_a_hair_apart_is_no_evidence():
    rival = noise(7, YEAR) + 0.001
    assert set(outcomes([rival, 0.3 * rival, rival + 1e-7, rival - 1e-7], rival)) == {"no_evidence"}


def test_cash_can_lose_but_never_beats():
    cash = np.zeros((1, YEAR))
    assert outcomes(cash, noise(8, YEAR) - 0.005) == ["no_evidence"]
    assert outcomes(cash, noise(8, YEAR) + 0.005) == ["loses"]
    assert outcomes(cash, cash[0]) == ["no_evidence"]


def test_ruin_loses_whatever_came_before():
    assert outcomes([np.append(noise(9, YEAR - 1) + 0.05, -1)], noise(10, YEAR)) == ["loses"]


def test_a_short_test_is_not_judged():
    (found,) = compare(noise(11, 1, 30) + 0.02, noise(12, 30), YEAR)
    assert (found.outcome, found.evidence) == ("no_evidence", None)


samples = st.lists(st.integers(0, 20).map(float), min_size=1, max_size=12).map(np.array)


@given(samples, samples)
def test_seed_statistics_agree_with_scipy(ours, theirs):
    spread = seeds.spread(ours)
    assert spread.mean == pytest.approx(trim_mean(ours, 0.25))
    assert ours.min() <= spread.interval.low <= spread.mean <= spread.interval.high <= ours.max()
    wins = mannwhitneyu(ours, theirs, method="asymptotic").statistic
    assert seeds.chance_of_beating(ours, theirs) == pytest.approx(wins / len(ours) / len(theirs))
