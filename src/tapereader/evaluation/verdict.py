"""Whether each agent's Sharpe ratio is above or below a rival's by more than luck explains."""

from statistics import NormalDist

import numpy as np

from tapereader.evaluation.bootstrap import MIN_STEPS, resample_differences
from tapereader.evaluation.metrics import NOISE, deviation, rounded, sharpe
from tapereader.evaluation.results import Comparison, Evidence, Interval, Outcome

LEVEL = 0.05
POWER = 0.8


def compare(excess: np.ndarray, rival: np.ndarray, per_year: float) -> list[Comparison]:
    """Judge (agents, steps) excess returns as one family.

    The test is two-sided: `LEVEL` is the chance that any agent wrongly `beats` or `loses`.
    """
    differences = [sharpe(returns, per_year) - sharpe(rival, per_year) for returns in excess]
    testable = len(excess) and len(rival) >= MIN_STEPS
    evidence = _weigh(excess, rival, per_year) if testable else [None] * len(excess)
    return [
        Comparison(outcome=_outcome(returns, rival, found), difference=rounded(gap), evidence=found)
        for returns, gap, found in zip(excess, differences, evidence, strict=True)
    ]


def is_ruined(excess: np.ndarray) -> bool:
    """Whether one bar took all but a trace."""
    return bool((excess < -0.99).any())


def _outcome(excess: np.ndarray, rival: np.ndarray, evidence: Evidence | None) -> Outcome:
    # A mean of simple returns can stay high although one of them took everything.
    if is_ruined(excess) and not is_ruined(rival):
        return "loses"
    if evidence is None:
        return "no_evidence"
    took_risk = deviation(excess) > NOISE
    if evidence.interval.low > 0 and took_risk and not is_ruined(excess):
        return "beats"
    return "loses" if evidence.interval.high < 0 else "no_evidence"


def _weigh(excess: np.ndarray, rival: np.ndarray, per_year: float) -> list[Evidence]:
    estimate, error, misses = resample_differences(excess, rival, per_year)
    critical, p_values = _joint_thresholds(misses, np.abs(estimate) / error)
    detectable = (critical + NormalDist().inv_cdf(POWER)) * error
    return [
        Evidence(
            interval=Interval(low=rounded(low), high=rounded(high)),
            p_value=rounded(p_value),
            detectable=rounded(edge),
        )
        for low, high, p_value, edge in zip(
            estimate - critical * error,
            estimate + critical * error,
            p_values,
            detectable,
            strict=True,
        )
    ]


def _joint_thresholds(misses: np.ndarray, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each agent's critical value and adjusted p-value, by Westfall and Young's minimum p.

    Taking the smallest p-value of each resample, not the largest statistic, keeps one erratic
    agent from raising the bar for the rest. Agents that move together count as fewer tries.
    """
    draws = len(misses)
    ordered = np.sort(misses, axis=0)
    as_large = np.column_stack(
        [
            draws - np.searchsorted(column, np.append(values, seen))
            for column, values, seen in zip(ordered.T, misses.T, observed, strict=True)
        ]
    )
    luckiest = np.sort(as_large[:-1].min(axis=1))
    adjusted = (1 + np.searchsorted(luckiest, as_large[-1], side="right")) / (draws + 1)
    critical = ordered[draws - luckiest[int(LEVEL * (draws + 1)) - 1]]
    # Never ask for less than one test of a normal statistic would: few trades give few outcomes.
    normal = NormalDist()
    alone = [2 * normal.cdf(-value) for value in observed]
    return np.maximum(critical, normal.inv_cdf(1 - LEVEL / 2)), np.maximum(adjusted, alone)
