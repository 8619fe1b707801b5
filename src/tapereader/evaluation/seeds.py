"""Uncertainty over seeds, after Agarwal et al. (2021)."""

import numpy as np

from tapereader.evaluation.results import Interval, Spread

RESAMPLES = 2000


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """The mean of the middle half, along the last axis."""
    count = values.shape[-1]
    return np.sort(values, axis=-1)[..., count // 4 : count - count // 4].mean(axis=-1)


def spread(values: np.ndarray) -> Spread:
    resampled = np.random.default_rng(0).choice(values, (RESAMPLES, len(values)))
    low, high = np.quantile(interquartile_mean(resampled), [0.025, 0.975])
    return Spread(
        values=values, mean=float(interquartile_mean(values)), interval=Interval(low=low, high=high)
    )


def chance_of_beating(ours: np.ndarray, theirs: np.ndarray) -> float:
    """That a seed picked at random from ours ends above one of theirs. A tie counts as half."""
    return float(np.sign(ours[:, None] - theirs).mean() + 1) / 2
