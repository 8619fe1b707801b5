"""The deflated Sharpe ratio of Bailey and Lopez de Prado (2014). Ratios here are per bar."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from tapereader.evaluation.metrics import NOISE, deviation

NORMAL = NormalDist()


def expected_best(trials: int, variance: float) -> float:
    """The highest Sharpe ratio to expect from so many trials with no skill."""
    if trials < 2:
        return 0.0
    near, far = (-NORMAL.inv_cdf(1 / tries) for tries in (trials, trials * math.e))
    return math.sqrt(variance) * ((1 - np.euler_gamma) * near + np.euler_gamma * far)


def probability_above(
    threshold: float, sharpe: float, bars: int, skew: float, kurtosis: float
) -> float:
    """How sure a measured `sharpe` makes us that the true one is above `threshold`."""
    variance = 1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2
    return NORMAL.cdf((sharpe - threshold) * math.sqrt((bars - 1) / max(variance, NOISE)))


def deflated_sharpe(excess: np.ndarray, trials: int, searches: Sequence[Sequence[float]]) -> float:
    """`searches` holds the ratios of each set of trials that were scored on the same bars.

    A few similar trials vary little by chance, so they are taken to vary at least as much as
    unrelated strategies with no skill would.
    """
    spread = deviation(excess)
    if spread <= NOISE:
        return 0.0
    variance = max([1 / len(excess), *(deviation(np.array(found)) ** 2 for found in searches)])
    z = (excess - excess.mean()) / excess.std()
    threshold = expected_best(trials, variance)
    return probability_above(
        threshold, excess.mean() / spread, len(z), (z**3).mean(), (z**4).mean()
    )
