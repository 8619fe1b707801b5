"""Uncertainty over time: the studentised block bootstrap of a difference in Sharpe ratios.

The statistic is Ledoit and Wolf's (2008). A Sharpe ratio depends only on the sums of returns and
of their squares, so a resample is a count of blocks, and all resamples are one matrix product.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from arch.bootstrap import CircularBlockBootstrap, optimal_block_length

from tapereader.evaluation.metrics import NOISE, deviation, sharpe

RESAMPLES = 3999
MIN_STEPS = 40
"""With fewer returns than this, the bootstrap cannot be trusted and nothing is tested."""
MIN_BLOCKS = 10
MAX_CELLS = 1000
"""Longer records are first summed into this many stretches, which bounds the work."""
ERROR_FLOOR = 0.01
"""Added, as a share of a typical error, so that a copy of the rival is not judged on rounding."""
BIAS_MARGIN = 1.5
"""The estimate of slow bias is about as noisy as it is large, so more than it is allowed."""


class Differences(NamedTuple):
    """Annual Sharpe ratios less the rival's, with one column for each strategy."""

    estimate: np.ndarray
    error: np.ndarray
    misses: np.ndarray
    """(resamples, strategies): how far each resample is off, in its own standard errors.

    The direction is dropped, because a short record often misjudges even the sign of its skew.
    """

    def bounds(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """For each strategy alone, an interval that misses the truth with chance `level`."""
        reach = np.quantile(self.misses, 1 - level, axis=0) * self.error
        return self.estimate - reach, self.estimate + reach


def resample_differences(excess: np.ndarray, rival: np.ndarray, per_year: float) -> Differences:
    """Resample (strategies, steps) excess returns and the rival's, all on the same blocks."""
    rival_sums, rival_ratio = _cell_sums(rival)
    own = [_cell_sums(returns) for returns in excess]
    length = _block_length([sums[:, 1] - rival_sums[:, 1] for sums, _ in own], len(rival))
    counts = _block_counts(len(rival_sums), length)
    errors, misses = [], []
    for sums, ratio in own:
        blocks = _circular_sums(np.hstack([sums, rival_sums[:, 1:]]), length)
        difference, error = _studentise(counts, blocks, ratio, rival_ratio)
        errors.append(error[0] * math.sqrt(per_year))
        bias = BIAS_MARGIN * (_slow_bias(sums) - _slow_bias(rival_sums))
        misses.append(np.abs(difference[1:] - difference[0]) / error[1:] + abs(bias) / error[0])
    estimate = np.array([sharpe(returns, per_year) for returns in excess]) - sharpe(rival, per_year)
    # Rounding makes ties exact, so that ranks do not depend on the order of a sum.
    return Differences(estimate, np.array(errors), np.column_stack(misses).round(9))


def _cell_sums(returns: np.ndarray) -> tuple[np.ndarray, float]:
    """Each stretch's sums of 1, z and z squared for standardised returns z; the Sharpe per bar."""
    spread = deviation(returns)
    scale = 1 / spread if spread > NOISE else 0.0
    z = (returns - returns.mean()) * scale
    cells = min(len(z), MAX_CELLS)
    starts = np.arange(cells) * len(z) // cells
    powers = np.column_stack([np.ones_like(z), z, z**2])
    return np.add.reduceat(powers, starts), returns.mean() * scale


def _slow_bias(sums: np.ndarray) -> float:
    """How far a Sharpe ratio per bar is off because returns foretell later risk.

    A strategy that buys dips and holds them for months takes more risk after a loss, which
    flatters its measured ratio. Blocks are too short to carry that, so it is added to each miss.
    """
    steps, z, squares = sums.T
    lags = len(z) // 3
    earlier = np.convolve(z, np.append(0, np.ones(lags)))[: len(z)]
    # Centring on the record's own means leaves about this share of the covariance to see.
    seen = 1 - lags / len(z)
    return -(earlier @ (squares - steps)) / (2 * seen * steps.sum() ** 2)


def _block_length(gaps: list[np.ndarray], steps: int) -> int:
    """In cells: Politis and White's choice, and at least the cube root of the number of bars."""
    cells = len(gaps[0])
    varying = [gap for gap in gaps if gap.std() > 1e-6]
    length = steps ** (1 / 3) * cells / steps
    if varying:
        with np.errstate(all="ignore"):
            chosen = optimal_block_length(np.column_stack(varying))["circular"].fillna(0)
        length = max(length, chosen.median())
    return max(1, min(round(length), cells // MIN_BLOCKS))


@lru_cache(maxsize=12)
def _block_counts(cells: int, length: int) -> np.ndarray:
    """How often the block that starts at each cell is drawn. Row 0 is the record as it happened."""
    bootstrap = CircularBlockBootstrap(length, np.arange(cells), seed=0)
    counts = np.full((RESAMPLES + 1, cells), 1 / length)
    for row in counts[1:]:
        row[:] = np.bincount(np.asarray(bootstrap.update_indices())[::length], minlength=cells)
    return counts


def _circular_sums(cells: np.ndarray, length: int) -> np.ndarray:
    return np.sum([np.roll(cells, -shift, axis=0) for shift in range(length)], axis=0)


def _studentise(
    counts: np.ndarray, blocks: np.ndarray, ratio: float, rival_ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each resample's difference per bar, and its standard error by the delta method."""
    products = (blocks[:, :, None] * blocks[:, None, :]).reshape(len(blocks), -1)
    sums, squares = np.hsplit(counts @ np.hstack([blocks, products]), [blocks.shape[1]])
    steps = sums[:, 0]
    moments = sums[:, 1:] / steps[:, None]
    own, own_slopes = _sharpe_and_slopes(moments[:, :2], ratio)
    rival, rival_slopes = _sharpe_and_slopes(moments[:, 2:], rival_ratio)
    slopes = np.hstack([own_slopes, -rival_slopes])
    slopes = np.column_stack([-(slopes * moments).sum(axis=1), slopes])
    variance = np.einsum("ri,rij,rj->r", slopes, squares.reshape(-1, 5, 5), slopes)
    return own - rival, np.sqrt(np.maximum(variance, 0) + ERROR_FLOOR**2 * steps) / steps


def _sharpe_and_slopes(moments: np.ndarray, ratio: float) -> tuple[np.ndarray, np.ndarray]:
    """From the means of z and z squared: the Sharpe ratio, and its derivatives by those means."""
    shift, square = moments.T
    variance = square - shift**2
    inverse = np.where(variance > 1e-9, 1 / np.sqrt(np.maximum(variance, 1e-9)), 0.0)
    value = (ratio + shift) * inverse
    return value, np.column_stack([inverse + value * shift * inverse**2, -value * inverse**2 / 2])
