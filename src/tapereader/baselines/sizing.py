"""What a market's rules mean for the size of a baseline's positions."""

import numpy as np

from tapereader.features.volatility import bars_per_year_so_far
from tapereader.market.market import Market
from tapereader.market.risk import yearly_volatility

USUAL_VOLATILITY = 0.15


def is_managed(market: Market) -> bool:
    """Whether it has a mandate, futures, costs that vary, or slow or outside features.

    Any other market is plain, as those of the papers are.
    """
    rules, features = market.rules, market.features
    has_mandate = rules.limits or rules.target_volatility or rules.rebalance != "bar"
    has_terms = rules.futures or rules.instruments or rules.capital
    is_slow = features.horizons or features.trend or features.volatility
    return bool(has_mandate or has_terms or is_slow or features.files or features.context)


def may_borrow(market: Market) -> bool:
    return market.bounds.gross > 1


def cap_share(market: Market) -> float:
    """The most of a long-only book that one asset may be."""
    _, highest, gross, net = market.bounds
    return min(highest / (net if net and net > 0 else min(gross, 1)), 1.0) or 1.0


def volatility_of(market: Market) -> np.ndarray:
    """(bars, assets), yearly. NaN while it is unknown."""
    per_year = bars_per_year_so_far(market.panel.instants)
    return yearly_volatility(market.channels[:, :, 0], market.panel.listed, per_year)
