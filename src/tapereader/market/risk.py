"""The causal risk model: each asset's volatility, and a shrunk correlation matrix as factors.

Spans are in trading days, so that they mean the same on minutes as on days. A bar that is longer
than a day counts as one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tapereader.features.volatility import MIN_RETURNS, SPAN, log_returns
from tapereader.market.correlation import as_factors, shrunk_correlation

DAYS_PER_YEAR = 256
MOST_DAILY_BARS = 366
STALE_DAYS = 10
"""A price that has stood still for longer says nothing more about its risk."""
LEAST_SHARE_OF_USUAL = 0.25
LEAST_VOLATILITY = 0.005
FACTORS = 16
HISTORY_DAYS = 500
UPDATE_DAYS = 21
MANY_ASSETS = 150
"""The correlations of more than these are slow to work out, and are renewed a third as often."""
EARLY_UPDATE_GROWTH = 1.25
"""While history is short, correlations are also renewed whenever it has grown by this factor."""
MAX_STEPS = 750
"""More bars than this are joined into longer steps."""
SUMMED_STEPS = 3
"""A market that closes early has the day's news on the next day, which sums of returns catch."""
WEEKLY_BARS = 55


class Risk(NamedTuple):
    """Yearly. Row t uses no later bar. An asset whose risk is not yet known has zeros."""

    loadings: np.ndarray
    """(bars, assets, factors)"""
    specific: np.ndarray
    """(bars, assets). The covariance is `loadings @ loadings.T + diag(specific**2)`."""
    known: np.ndarray
    """(bars, assets)"""


def estimate_risk(log_closes: np.ndarray, listed: np.ndarray, per_year: np.ndarray) -> Risk:
    """`per_year` is `bars_per_year_so_far`. Bars after the last price have no known risk."""
    bars, assets = listed.shape
    loadings = np.zeros((bars, assets, min(FACTORS, assets)), np.float32)
    specific = np.zeros((bars, assets))
    end = 1 + np.flatnonzero(np.isfinite(log_closes).any(axis=1)).max(initial=0)
    volatility = yearly_volatility(log_closes[:end], listed[:end], per_year[:end])
    yearly = np.nan_to_num(volatility)
    specific[:end] = yearly
    if assets > 1:
        for rows, factors in correlation_factors(log_closes[:end], listed[:end], per_year[:end]):
            loadings[rows, :, : factors.shape[1]] = factors * yearly[rows, :, None]
            specific[rows] *= np.sqrt(1 - np.square(factors).sum(axis=1))
    return Risk(loadings, specific, specific > 0)


def yearly_volatility(
    log_closes: np.ndarray, listed: np.ndarray, per_year: np.ndarray
) -> np.ndarray:
    """The root of the exponentially weighted mean of squared returns. NaN while it is unknown.

    Positions are sized by its inverse, so it has floors.
    """
    days = trading_days_so_far(per_year)
    returns = _without_stale(log_returns(log_closes, listed), days)
    counts = np.cumsum(~np.isnan(returns), axis=0)
    usual = np.sqrt(np.nancumsum(np.square(returns), axis=0) / np.maximum(counts, 1))
    of_a_bar = np.maximum(_recent_size(returns, days), LEAST_SHARE_OF_USUAL * usual)
    yearly = np.maximum(of_a_bar * np.sqrt(per_year), LEAST_VOLATILITY)
    return np.where((counts >= MIN_RETURNS) & listed, yearly, np.nan)


def trading_days_so_far(per_year: np.ndarray) -> np.ndarray:
    """(bars,): the clock by which spans are measured."""
    rate = per_year[:, 0]
    return np.cumsum(np.where(rate > MOST_DAILY_BARS, DAYS_PER_YEAR / rate, 1.0))


def _without_stale(returns: np.ndarray, days: np.ndarray) -> np.ndarray:
    last_move = np.maximum.accumulate(np.where(np.abs(returns) > 0, days[:, None], -np.inf))
    return np.where(days[:, None] - last_move > STALE_DAYS, np.nan, returns)


def _recent_size(returns: np.ndarray, days: np.ndarray) -> np.ndarray:
    """pandas weighs by unequal steps only if they are times, so a day is written as a second."""
    halflife = pd.Timedelta(seconds=np.log(2) / np.log((SPAN + 1) / (SPAN - 1)))
    times = (days * 1e9).astype("datetime64[ns]")
    squares = pd.DataFrame(np.square(returns)).ewm(halflife=halflife, times=times, ignore_na=True)
    return np.sqrt(squares.mean().to_numpy())


def correlation_factors(
    log_closes: np.ndarray, listed: np.ndarray, per_year: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Each estimate of the correlations as (assets, factors), and the bars on which it serves."""
    import scipy.linalg  # noqa: F401  Only a library that is loaded can be held to one thread.

    days = trading_days_so_far(per_year)
    returns = _without_stale(log_returns(log_closes, listed), days)
    # In units of their risk at the time, one wild month does not outweigh the rest.
    scaled = returns / np.maximum(_recent_size(returns, days), np.finfo(float).tiny)
    sums, counts = np.nancumsum(scaled, axis=0), np.cumsum(~np.isnan(scaled), axis=0)
    bar = MIN_RETURNS
    with threadpool_limits(1):  # Threaded sums round differently on each core count.
        while bar < len(days):
            first = int(days.searchsorted(days[bar] - HISTORY_DAYS))
            ends = np.arange(bar, first - 1, -(1 + (bar - first) // MAX_STEPS))
            steps = SUMMED_STEPS if per_year[bar, 0] > WEEKLY_BARS else 1
            own = np.flatnonzero(counts[bar] - counts[first] >= MIN_RETURNS // 2)
            so_far, count = sums[ends][:, own], counts[ends][:, own]
            summed = so_far[:-steps] - so_far[steps:]
            summed[count[:-steps] == count[steps:]] = np.nan
            found = as_factors(shrunk_correlation(summed, steps), FACTORS)
            # Until the next estimate, a newcomer is taken for an average asset.
            factors = np.tile(found.sum(axis=0) / max(len(own), 2), (returns.shape[1], 1))
            factors[own] = found
            wait = UPDATE_DAYS * (1 if len(own) <= MANY_ASSETS else 3)
            due = min(days.searchsorted(days[bar] + wait), int(bar * EARLY_UPDATE_GROWTH))
            yield slice(bar, min(due, len(days))), factors
            bar = due
