"""The risk model, on simulated markets whose covariance is known."""

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from tapereader.features.volatility import bar_volatility, bars_per_year_so_far, log_returns
from tapereader.market.risk import estimate_risk, yearly_volatility

PER_YEAR = 256.0


def returns_with(correlation, bars=600, seed=0):
    noise = np.random.default_rng(seed).standard_normal((bars, len(correlation)))
    return 0.01 * noise @ np.linalg.cholesky(correlation).T


def sectors(assets, across=0.3, within=0.7, count=2):
    sector = np.arange(assets) % count
    correlation = np.where(sector[:, None] == sector, within, across)
    np.fill_diagonal(correlation, 1)
    return correlation


def inputs(returns):
    log_closes = np.where(np.isnan(returns), np.nan, np.nancumsum(returns, axis=0))
    return log_closes, ~np.isnan(returns), np.full((len(returns), 1), PER_YEAR)


def risk_of(returns):
    return estimate_risk(*inputs(returns))


def covariance(risk):
    loadings = risk.loadings[-1].astype(float)
    return loadings @ loadings.T + np.diag(risk.specific[-1] ** 2)


def correlation(risk):
    volatility = np.sqrt(covariance(risk).diagonal())
    return covariance(risk) / np.outer(volatility, volatility)


@pytest.mark.parametrize(("assets", "bars"), [(6, 600), (40, 600), (150, 100)])
def test_it_knows_the_risk_of_long_and_of_neutral_books(assets, bars):
    truth = sectors(assets)
    estimate = covariance(risk_of(returns_with(truth, bars))) / (0.01**2 * PER_YEAR)
    place = np.arange(assets)
    for book in np.ones(assets), (-1.0) ** place, np.where(place // 2 % 2, 1.0, -1.0):
        assert np.sqrt(book @ estimate @ book / (book @ truth @ book)) == pytest.approx(1, abs=0.2)


def test_shrinking_comes_nearer_the_truth_than_the_sample_does():
    truth = sectors(30, within=0.35)
    returns = returns_with(truth, 100)
    estimate = correlation(risk_of(returns))
    assert np.linalg.eigvalsh(estimate).min() > 0.1
    assert np.abs(estimate - truth).mean() < 0.8 * np.abs(np.corrcoef(returns.T) - truth).mean()


def test_two_funds_on_one_index_stay_alike_though_one_lists_late():
    truth = np.eye(8)
    truth[0, 1] = truth[1, 0] = 0.98
    returns = returns_with(truth)
    returns[:520, 1] = np.nan
    assert correlation(risk_of(returns))[0, 1] > 0.9


def test_a_market_that_closes_a_day_behind_is_still_correlated():
    returns = returns_with(sectors(2, across=0.9))
    returns[:, 1] = np.roll(returns[:, 1], 1)
    assert correlation(risk_of(returns))[0, 1] == pytest.approx(0.6, abs=0.1)


def test_daily_volatility_is_the_weighted_mean_of_squares():
    log_closes, listed, per_year = inputs(returns_with(np.eye(2)))
    expected = bar_volatility(log_returns(log_closes, listed)) * np.sqrt(PER_YEAR)
    np.testing.assert_allclose(yearly_volatility(log_closes, listed, per_year), expected, 1e-6)


@pytest.mark.parametrize(("freq", "bars", "per_year"), [("h", 4000, 8766), ("ME", 200, 12)])
def test_volatility_is_yearly_and_steady_on_any_bars(freq, bars, per_year):
    log_closes, listed, _ = inputs(returns_with(np.eye(1), bars))
    rates = bars_per_year_so_far(pd.date_range("2000", periods=bars, freq=freq))
    late = yearly_volatility(log_closes, listed, rates)[bars // 2 :]
    assert late == pytest.approx(0.01 * np.sqrt(per_year), rel=0.07 if freq == "h" else 0.25)


def test_a_price_that_stands_still_or_is_pegged_does_not_lose_its_risk():
    returns = returns_with(np.eye(4))
    returns[200:, 0], returns[:, 1] = 0, 0
    returns[200:, 2] *= 1e-6
    returns[:, 3] *= 1e-6
    risk = risk_of(returns)
    stale, constant, pegged, tiny = np.sqrt(covariance(risk).diagonal())
    assert (stale > 0.1, constant, pegged > 0.02, tiny > 0.004) == (True, 0, True, True)
    assert risk.known[-1].tolist() == [True, False, True, True]


def test_neither_later_bars_nor_absent_assets_nor_threads_change_a_byte():
    returns = returns_with(sectors(20), 200)
    returns[:150, 3] = np.nan
    with threadpool_limits(2):
        whole = risk_of(returns)
    blanked = returns.copy()
    blanked[130:] = np.nan
    others = np.arange(20) != 3
    with threadpool_limits(1):
        for other, assets in (blanked, slice(None)), (returns[:130, others], others):
            for theirs, ours in zip(risk_of(other), whole, strict=True):
                np.testing.assert_array_equal(theirs[:130], ours[:130, assets])
    assert not risk_of(blanked).known[130:].any()
