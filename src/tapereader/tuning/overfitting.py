"""The probability of backtest overfitting (Bailey, Borwein, Lopez de Prado and Zhu, 2017).

Their combinatorially symmetric cross-validation cuts the bars into blocks. For every way to take
half of the blocks, it asks how the trial that did best on them ranks on the other half.
"""

from itertools import combinations

import numpy as np

from tapereader.evaluation.metrics import NOISE

BLOCKS = 16


def block_sums(returns: np.ndarray, blocks: int = BLOCKS) -> np.ndarray:
    """(blocks, 3): each block's count, sum and sum of squares, which give any half's Sharpe."""
    parts = np.array_split(returns, blocks)
    return np.array([[len(part), part.sum(), np.square(part).sum()] for part in parts])


def overfitting_probability(sums: np.ndarray) -> float | None:
    """How often the best trial on one half is below the median on the other.

    `sums` stacks each trial's `block_sums`. None if there are too few trials or bars to tell.
    """
    if len(sums) < 2 or sums[..., 0].min() < 2:
        return None
    blocks = sums.shape[1]
    taken = np.eye(blocks)[list(combinations(range(blocks), blocks // 2))].sum(axis=1)
    best = _sharpes(taken, sums).argmax(axis=1, keepdims=True)
    elsewhere = _sharpes(1 - taken, sums)
    lead = np.sign(np.take_along_axis(elsewhere, best, axis=1) - elsewhere).sum(axis=1)
    # Exactly at the median counts as half, so that noise gives 0.5 for any number of trials.
    return float(1 - np.sign(lead).mean()) / 2


def _sharpes(taken: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """(halves, trials), rounded so that equal trials tie."""
    count, total, squares = taken @ sums.T
    mean = total / count
    deviation = np.sqrt(np.maximum(squares / count - mean**2, 0))
    return (mean / np.maximum(deviation, NOISE)).round(10)
