"""What a market's rules mean for the size of a baseline's positions."""

import numpy as np

from tapereader.features.volatility import bars_per_year_so_far
from tapereader.market.market import Market
from tapereader.market.risk import yearly_volatility

USUAL_VOLATILITY = 0.15


def sizes_by_risk(market: Market) -> bool:
    """Whether fitted baselines spread a book by risk. Otherwise they hold the one best asset.

    Costs, inputs and rebalancing days do not decide it, so that their effect can be seen alone.
    """
    features = market.features
    is_slow = features.horizons or features.trend or features.volatility
    return bool(market.rules.sizes_positions or market.rules.futures or is_slow)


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
