"""Features that sum up many bars. Arrays are (bars, assets), and NaN until they are known."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.features.volatility import bar_volatility, log_returns
from tapereader.params.markets import FeatureParams
from tapereader.prices.panel import Panel

RECENT_SPAN, USUAL_SPAN = 20, 252
MOST_DEVIATIONS = 5.0
"""A price that has stood still has almost no risk, and would swamp every other asset's scale."""


def slow_names(features: FeatureParams) -> list[str]:
    """What each of `slow_features` is called in params."""
    names = [f"`horizons: {bars}`" for bars in features.horizons]
    names += [f"`trend: [{fast}, {slow}]`" for fast, slow in features.trend]
    names += ["`volatility`"] * features.volatility
    return [name for name in names for _ in range(1 + features.rank)]


def slow_features(
    panel: Panel, log_closes: np.ndarray, features: FeatureParams
) -> Iterator[np.ndarray]:
    """Horizons, trends, then volatility. With `rank`, each is followed by its rank."""
    if features.rank and len(panel.symbols) == 1:
        raise TapereaderError("`features.rank` does nothing on one asset. Remove it.")
    for values in _unranked(panel, log_closes, features) if slow_names(features) else ():
        own = np.where(panel.listed, values, np.nan)
        yield own.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        if features.rank:
            yield rank_across(own)


def scaled_return(log_closes: np.ndarray, risk: np.ndarray, bars: int) -> np.ndarray:
    """In standard deviations of a random walk whose steps have this `risk`."""
    change = np.full(log_closes.shape, np.nan)
    change[bars:] = log_closes[bars:] - log_closes[:-bars]
    return change / (risk * np.sqrt(bars))


def crossover(log_closes: np.ndarray, risk: np.ndarray, fast: int, slow: int) -> np.ndarray:
    """The fast exponential average less the slow one, in the same units."""
    table = pd.DataFrame(log_closes)
    gap = table.ewm(span=fast).mean() - table.ewm(span=slow, min_periods=slow // 2).mean()
    return gap.to_numpy() / (risk * (slow - fast) / (2 * np.sqrt(slow + fast)))


def rank_across(values: np.ndarray) -> np.ndarray:
    """Evenly spread between -1 and 1 over the assets that have a value. One alone has 0."""
    count = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True), 1)
    return (2 * pd.DataFrame(values).rank(axis=1).to_numpy() - 1) / count - 1


def _unranked(
    panel: Panel, log_closes: np.ndarray, features: FeatureParams
) -> Iterator[np.ndarray]:
    # A holiday or a halt is no calm bar.
    returns = log_returns(log_closes, panel.traded)
    risk = bar_volatility(returns)
    yield from (scaled_return(log_closes, risk, bars) for bars in features.horizons)
    yield from (crossover(log_closes, risk, fast, slow) for fast, slow in features.trend)
    if features.volatility:
        yield np.log(bar_volatility(returns, RECENT_SPAN) / bar_volatility(returns, USUAL_SPAN))
