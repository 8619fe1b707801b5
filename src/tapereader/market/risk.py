"""The causal risk model: each asset's volatility, and a shrunk correlation matrix as factors."""

from typing import NamedTuple

import numpy as np

from tapereader.features.volatility import bar_volatility, log_returns

FACTORS = 12
HISTORY = 500
UPDATE_BARS = 21
SUMMED_BARS = 3


class Risk(NamedTuple):
    """Yearly. Row t uses no later bar. An asset whose risk is not yet known has zeros."""

    loadings: np.ndarray
    """(bars, assets, factors)"""
    specific: np.ndarray
    """(bars, assets). The covariance is `loadings @ loadings.T + diag(specific**2)`."""
    known: np.ndarray
    """(bars, assets)"""


def estimate_risk(log_closes: np.ndarray, listed: np.ndarray, per_year: np.ndarray) -> Risk:
    """`per_year` is `bars_per_year_so_far`."""
    returns = log_returns(log_closes, listed)
    volatility = bar_volatility(returns)
    bars, assets = returns.shape
    scaled = np.nan_to_num(returns / volatility)
    shares = np.zeros((bars, assets, min(FACTORS, assets)))
    for bar in range(UPDATE_BARS, bars if assets > 1 else 0, UPDATE_BARS):
        sums = scaled[max(0, bar - HISTORY) : bar + 1].cumsum(axis=0)
        sums = sums[SUMMED_BARS:] - sums[:-SUMMED_BARS]
        sums = sums / np.maximum(np.linalg.norm(sums, axis=0), 1e-12)
        values, vectors = np.linalg.eigh(0.9 * sums.T @ sums)
        top = (vectors * np.sqrt(values.clip(0)))[:, ::-1][:, : shares.shape[2]]
        shares[bar : bar + UPDATE_BARS] = top
    yearly = np.nan_to_num(volatility * np.sqrt(per_year))
    own = np.sqrt((1 - np.square(shares).sum(axis=2)).clip(0))
    return Risk((shares * yearly[..., None]).astype(np.float32), own * yearly, yearly > 0)
