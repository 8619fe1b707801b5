"""One portfolio's account, a bar at a time. `simulate` does the same for a whole series."""

import numpy as np

from tapereader.market import ledger
from tapereader.market.ops import NUMPY
from tapereader.market.simulate import spending_proceeds
from tapereader.market.tape import Tape


class Book:
    def __init__(self, assets: int) -> None:
        self.weights = self._order = np.zeros(assets)
        self._waiting: np.ndarray | None = None
        """The assets whose orders wait for their exchange to open."""

    def step(self, order: np.ndarray | None, bar: Tape) -> float:
        """Place `order`, if there is one, and give the growth of wealth to the next close."""
        keep: np.ndarray | None = None
        if order is not None:
            self._order, self._waiting = order, bar.closed
        elif self._waiting is None:
            keep = np.array([True])
        else:
            at_fill = ledger.drift(NUMPY, self.weights, bar.to_fill)[0]
            keep = spending_proceeds(at_fill, self._order, ~self._waiting | bar.closed)
            self._waiting = self._waiting & bar.closed
        done = ledger.step(NUMPY, self.weights, self._order, keep, bar)
        self.weights = done.weights
        return done.growth.item()
