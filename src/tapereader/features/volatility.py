"""Each asset's risk, from its own returns up to each bar."""

import numpy as np
import pandas as pd

from tapereader.prices.intervals import YEAR

SPAN = 60
MIN_RETURNS = 20


def log_returns(log_closes: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """From closes that are carried over gaps. NaN where the asset is not listed."""
    return np.where(listed, np.diff(log_closes, axis=0, prepend=np.nan), np.nan)


def bar_volatility(returns: np.ndarray, span: int = SPAN, least: int = MIN_RETURNS) -> np.ndarray:
    """The root of the exponentially weighted mean of squared returns. NaN while it is unknown."""
    squares = pd.DataFrame(np.square(returns)).ewm(span=span, min_periods=least, ignore_na=True)
    volatility = np.sqrt(squares.mean().to_numpy())
    return np.where(volatility > 0, volatility, np.nan)


def bars_per_year_so_far(instants: pd.DatetimeIndex) -> np.ndarray:
    """(bars, 1): the rate of bars over the year up to each one. NaN at the first."""
    bars = np.arange(len(instants))
    first = np.minimum(instants.searchsorted(instants - YEAR), np.maximum(bars - 1, 0))
    years = ((instants - instants[first]) / YEAR).to_numpy()
    return ((bars - first) / np.where(years > 0, years, np.nan))[:, None]
