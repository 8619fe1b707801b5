"""Correlations of series with gaps and wild values. Arrays are (assets, bars), for speed."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

OUTLIER = 4.0
"""Values are cut at this many deviations, so that one wild bar proves nothing."""
RIDGE = 0.01
"""Keeps a regression solvable for an asset with no values."""


class Scores(NamedTuple):
    """Standard scores, which are 0 where they are not `known`."""

    values: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, series: np.ndarray) -> Self:
        """From (bars, assets), with NaN for what is not known."""
        values = np.array(series.T, order="C")
        known = np.isfinite(values)
        values[~known] = 0
        count = np.maximum(known.sum(axis=1, keepdims=True), 1)
        for _ in range(2):
            values -= values.sum(axis=1, keepdims=True) / count
            values *= known
            deviation = np.sqrt(np.vecdot(values, values)[:, None] / count)
            values /= np.where(deviation > 1e-12, deviation, np.inf)
            values = values.astype(np.float32, copy=False).clip(-OUTLIER, OUTLIER)
        return cls(values, known.astype(np.float32))

    def during(self, bars: slice) -> Self:
        return type(self)(self.values[:, bars], self.known[:, bars])

    def lagged(self, count: int) -> np.ndarray:
        """(assets, count, bars): each bar's value and those just before it."""
        padded = np.pad(self.values, ((0, 0), (count - 1, 0)))
        return np.lib.stride_tricks.sliding_window_view(padded, self.values.shape[1], axis=1)

    def net_of(self, regressors: np.ndarray) -> Self:
        """The residuals of each asset's regression on its own (assets, count, bars) values."""
        own = regressors * self.known[:, None]
        gram = np.vecdot(own[:, :, None], own[:, None]) + RIDGE * np.eye(
            own.shape[1], dtype=own.dtype
        )
        slopes = np.linalg.solve(gram, np.vecdot(own, self.values[:, None])[..., None])
        return self._replace(values=self.values - (slopes.swapaxes(1, 2) @ own)[:, 0])


def by_asset(x: Scores, y: Scores, lag: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Each asset's correlation of `x` with its own `y`, `lag` bars later, and its sample size."""
    return _correlate(x, y, lag, np.vecdot)


def by_pair(x: Scores, y: Scores, lag: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The same, in row i and column j, for asset i's `x` and asset j's `y`."""
    return _correlate(x, y, lag, np.inner)


def _correlate(
    x: Scores, y: Scores, lag: int, total: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The sample size is the effective one: a few stormy bars count for few, as in White (1980)."""
    x, y = x.during(slice(-lag or None)), y.during(slice(lag, None))
    xx, yy = x.values**2, y.values**2
    variances = total(xx, y.known) * total(x.known, yy)
    correlation = total(x.values, y.values) / np.maximum(np.sqrt(variances), 1)
    return correlation, variances / np.maximum(total(xx, yy), 1)
