"""The long-only, fully invested portfolio of least variance."""

import numpy as np

from tapereader.baselines.definition import baseline
from tapereader.baselines.fitting import walk_forward
from tapereader.baselines.orders import place_orders
from tapereader.baselines.sizing import cap_share
from tapereader.baselines.universe import in_proportion, lagged
from tapereader.features.folds import Fold
from tapereader.market.market import Market

HISTORY_BARS = 750
MIN_HISTORY_BARS = 120
REBALANCE_BARS = 21


@baseline(fitted=True)
def min_variance(market: Market) -> np.ndarray:
    """Fitted on the bars just before each fold. The share of a delisted asset goes to the rest."""
    listed = market.panel.listed
    returns = market.panel.marks / lagged(market.panel.marks, 1) - 1
    cap = cap_share(market)

    def plan(fold: Fold, bars: range) -> np.ndarray:
        past = returns[fold.train.start : fold.test_start][-HISTORY_BARS:]
        history = np.isfinite(past).sum(axis=0) * listed[fold.test_start - 1]
        chosen = history >= np.clip(history.max(), 2, MIN_HISTORY_BARS)
        weights = chosen.astype(float)
        if chosen.sum() > 1:
            weights[chosen] = _least_variance(past[-history[chosen].min() :, chosen], cap)
        return in_proportion(weights * listed[bars.start : bars.stop])

    return place_orders(market, market.test, walk_forward(market, plan), every=REBALANCE_BARS)


def _least_variance(returns: np.ndarray, cap: float) -> np.ndarray:
    if cap * returns.shape[1] <= 1 + 1e-9:
        return np.ones(returns.shape[1])
    if (riskless := returns.std(axis=0) == 0).any():
        return in_proportion(riskless)
    from skfolio.moments import LedoitWolf
    from skfolio.optimization import MeanRisk
    from skfolio.prior import EmpiricalPrior

    prior = EmpiricalPrior(covariance_estimator=LedoitWolf())
    model = MeanRisk(prior_estimator=prior, max_weights=cap)
    # The solver's tolerances are absolute, and the variance of a minute is below them.
    return model.fit(returns / returns.std()).weights_.round(6).clip(0)
