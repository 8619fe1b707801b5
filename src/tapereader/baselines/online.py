"""Online portfolio selection, with the settings that each method's authors recommend.

Each starts the test period from equal weights and updates its last target at every close.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from tapereader.baselines.definition import baseline
from tapereader.baselines.universe import in_proportion, make_universe, price_relatives, with_cash
from tapereader.market.market import Market

EG_RATE = 0.05
PAMR_EPSILON = 0.5
OLMAR_EPSILON = 10.0
OLMAR_WINDOW = 5

Updates = Callable[[np.ndarray, np.ndarray], Iterator[np.ndarray]]
"""From starting weights and (bars, assets) signals, the weights after each bar."""


@baseline()
def eg(market: Market) -> np.ndarray:
    """Exponentiated gradient: Helmbold, Schapire, Singer and Warmuth (1998)."""
    universe = make_universe(market)
    return _run(_exponentiated_gradient, universe.relatives, universe.investable)


@baseline()
def pamr(market: Market) -> np.ndarray:
    """Passive-aggressive mean reversion: Li, Zhao, Hoi and Gopalkrishnan (2012)."""
    relatives, investable = make_universe(market)
    return _run(partial(_passive_aggressive, -PAMR_EPSILON), -relatives, investable)


@baseline()
def olmar(market: Market) -> np.ndarray:
    """Moving-average reversion: Li and Hoi (2012).

    A file's first bars warm it up: equal weights after the first return, and until a window of
    returns has passed, the latest return as the forecast.
    """
    closes = market.panel.marks
    average = pd.DataFrame(closes).rolling(OLMAR_WINDOW, min_periods=1).mean().to_numpy()
    forecast = np.nan_to_num(average / closes, nan=1.0)
    forecast[: OLMAR_WINDOW + 1] = price_relatives(market.panel[: OLMAR_WINDOW + 1])
    forecast[:2] = 1
    expected = with_cash(forecast[market.test.start :], 1.0)
    investable = make_universe(market).investable
    return _run(partial(_passive_aggressive, OLMAR_EPSILON), expected, investable)


def _run(updates: Updates, signals: np.ndarray, investable: np.ndarray) -> np.ndarray:
    """Update over each stretch with the same investable assets. A newcomer gets an equal part."""
    decisions = np.zeros(signals.shape)
    changes = 1 + np.flatnonzero((investable[1:] != investable[:-1]).any(axis=1))
    weights, known = np.zeros(signals.shape[1]), np.zeros(signals.shape[1], bool)
    for start, stop in pairwise([0, *changes, len(signals)]):
        assets = investable[start]
        if assets.any():
            kept = in_proportion(weights * assets) * (known & assets).sum()
            first = in_proportion(kept + (assets & ~known) if kept.any() else assets)[assets]
            decisions[start:stop, assets] = list(updates(first, signals[start:stop, assets]))
        weights, known = decisions[stop - 1], assets
    return decisions[:, :-1]


def _exponentiated_gradient(weights: np.ndarray, relatives: np.ndarray) -> Iterator[np.ndarray]:
    for relative in relatives:
        weights = weights * np.exp((relative - relative.max()) * (EG_RATE / weights.dot(relative)))
        weights /= weights.sum()
        yield weights


def _passive_aggressive(
    goal: float, weights: np.ndarray, signals: np.ndarray
) -> Iterator[np.ndarray]:
    """Move as little as makes `weights @ signal` reach `goal`, then back onto the simplex."""
    deviations = signals - signals.mean(axis=1, keepdims=True)
    spreads = np.square(deviations).sum(axis=1, keepdims=True)
    # Signals that differ only by rounding point nowhere.
    directions = deviations / np.where(spreads > 1e-18, spreads, np.inf)
    counts = np.arange(1.0, len(weights) + 1)
    for signal, direction in zip(signals, directions, strict=True):
        if (shortfall := goal - weights.dot(signal)) > 0:
            weights = _nearest_on_simplex(weights + shortfall * direction, counts)
        yield weights


def _nearest_on_simplex(point: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Duchi et al. (2008): lower every entry by one amount, and cut off at zero."""
    ascending = np.sort(point)
    top = ascending[-1]  # Measuring from it keeps the sum at one after a huge step.
    amount = ((np.add.accumulate(ascending[::-1] - top) - 1) / counts).max()
    return np.maximum(point - top - amount, 0)
