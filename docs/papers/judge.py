"""The rule that turns seeds' results into "holds", "does not hold" or "cannot tell"."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.stats import binomtest, rankdata, wilcoxon

from tapereader.evaluation.verdict import LEVEL

Verdict = Literal["holds", "does not hold", "cannot tell"]


class Ruling(NamedTuple):
    verdict: Verdict
    seeds_for: int
    seeds_against: int


def above(ours: np.ndarray, theirs: np.ndarray) -> Ruling:
    """Wilcoxon's signed-rank test. Seeds are paired, as those of one number share random draws."""
    seeds = min(len(ours), len(theirs))
    gaps = ours[:seeds] - theirs[:seeds]
    gaps = gaps[gaps != 0]
    chance = wilcoxon(gaps).pvalue if len(gaps) > 1 else 1.0
    return _rule(chance, np.sign(gaps) @ rankdata(np.abs(gaps)) > 0, gaps > 0)


def mostly(agrees: np.ndarray) -> Ruling:
    """The sign test, of whether something is true of the median seed."""
    return _rule(binomtest(int(agrees.sum()), len(agrees)).pvalue, agrees.mean() > 0.5, agrees)


def _rule(p_value: float, leans_for: bool, agrees: np.ndarray) -> Ruling:
    verdict: Verdict = "holds" if leans_for else "does not hold"
    seeds = int(agrees.sum()), int((~agrees).sum())
    return Ruling(verdict if p_value <= LEVEL else "cannot tell", *seeds)
