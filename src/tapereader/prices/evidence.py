"""Which bars count as evidence about a bar: those up to it, or with hindsight all of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tapereader.prices.sessions import day_starts, symbol_starts

NEARBY_DAYS = 30
"""Nearby means this many days on each side, or without hindsight twice as many before."""


@dataclass
class Evidence:
    """Sums over sorted bars. Without `hindsight`, no bar adds to an earlier bar's."""

    bars: pd.DataFrame
    hindsight: bool

    def of_symbol(self, values: np.ndarray) -> np.ndarray:
        symbol = self.bars["symbol"].array.codes
        if self.hindsight:
            return np.bincount(symbol, values)[symbol]
        return _window_sums(values, self._firsts, len(values), 0)

    def of_file(self, values: np.ndarray) -> np.ndarray:
        file = self.bars["file"].array.codes
        if self.hindsight:
            return np.bincount(file, values)[file]
        # Another symbol's bar of the same date may have closed later, so it does not count.
        at_once = pd.Series(values).groupby([file, self.bars["timestamp"].to_numpy()])
        earlier = at_once.sum().groupby(level=0).shift(fill_value=0).groupby(level=0).cumsum()
        return earlier.to_numpy()[at_once.ngroup()] + values

    def anywhere(self, holds: np.ndarray) -> np.ndarray:
        """Whether it holds at some bar of the symbol."""
        return holds if holds.all() or not holds.any() else self.of_symbol(holds) > 0

    def nearby_sum(self, values: np.ndarray, reach: int) -> np.ndarray:
        """The sum over the bars of the symbol that lie within `reach`."""
        return _window_sums(values, self._firsts, reach, reach * self.hindsight)

    def nearby_mean(self, values: np.ndarray) -> np.ndarray:
        """The mean over the first bars of the symbol's nearby days. NaN is left out."""
        starts, ahead = day_starts(self.bars), NEARBY_DAYS * self.hindsight
        total, count = (
            _window_sums(each, self._firsts[starts], 2 * NEARBY_DAYS - ahead, ahead)
            for each in (np.nan_to_num(values[starts]), ~np.isnan(values[starts]))
        )
        return (total / np.maximum(count, 1))[starts.cumsum() - 1]

    @cached_property
    def _firsts(self) -> np.ndarray:
        return symbol_starts(self.bars)


def _window_sums(values: np.ndarray, firsts: np.ndarray, back: int, ahead: int) -> np.ndarray:
    """No window reaches into another group. `firsts` marks where each group starts."""
    bounds = np.append(np.flatnonzero(firsts), len(firsts))
    group, at = firsts.cumsum() - 1, np.arange(len(firsts))
    start = np.maximum(at - back, bounds[group])
    stop = np.minimum(at + ahead + 1, bounds[group + 1])
    running = np.append(0, np.cumsum(values))
    return running[stop] - running[start]
