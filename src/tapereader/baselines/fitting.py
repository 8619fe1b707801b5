"""What the fitted baselines share: a new model for each fold, judged on earlier bars alone."""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from tapereader.baselines.orders import place_orders
from tapereader.features.folds import Fold, decision_bars
from tapereader.market.market import Market
from tapereader.market.simulate import NEGLIGIBLE, simulate

MAX_TRIAL_BARS = 100_000
MAX_TRIAL_PRICES = 300_000


def walk_forward(market: Market, plan: Callable[[Fold, range], np.ndarray]) -> np.ndarray:
    """The weights that each fold's `plan` wants over its bars. Before the first fold, cash."""
    wanted = np.zeros((len(market.test), len(market.panel.symbols)))
    first = market.test.start
    folds = zip(market.folds, decision_bars(market.folds, len(market.panel)), strict=True)
    with threadpool_limits(1):  # Threaded sums round differently on each core count.
        for fold, bars in folds:
            wanted[bars.start - first : bars.stop - first] = plan(fold, bars)
    return wanted


def trial_bars(market: Market, bars: range) -> range:
    """The latest of `bars`: as many as dozens of settings can be tried on quickly."""
    return bars[-min(MAX_TRIAL_BARS, MAX_TRIAL_PRICES // len(market.panel.symbols)) :]


def trial_wealth(market: Market, bars: range, wanted: np.ndarray) -> float:
    """Wealth at the last of `bars` under the market's rules. No later price enters it."""
    return _rounded(_wealth(market, bars, place_orders(market, bars, wanted))[-1])


def trial_sharpe(market: Market, bars: range, orders: np.ndarray) -> float:
    """The Sharpe ratio of a bar, after costs and over cash. No later price enters it."""
    wealth, cash = _wealth(market, bars, orders), market.tape.cash
    if wealth[-1] <= 0:
        return -np.inf
    excess = wealth[1:] / wealth[:-1] - (1 if cash is None else cash[bars.start : bars.stop - 1, 0])
    return _rounded(excess.mean() / excess.std()) if excess.std() > NEGLIGIBLE else 0.0


def _wealth(market: Market, bars: range, orders: np.ndarray) -> np.ndarray:
    rows = slice(bars.start, bars.stop)
    decisions = market.mandate.at(rows).orders(orders).decisions
    return simulate(decisions, market.tape.as_known().at(rows)).wealth


def _rounded(figure: float) -> float:
    """Equal strategies then tie exactly, so that the first one listed wins."""
    return float(f"{figure:.9e}")
