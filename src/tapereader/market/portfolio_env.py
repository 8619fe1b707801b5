"""`tapereader/Portfolio-v0`: share wealth among several assets and cash."""

from typing import Any

import numpy as np

from tapereader.errors import TapereaderError
from tapereader.features.windows import CLIP
from tapereader.market import ledger
from tapereader.market.book import Book
from tapereader.market.environment import MarketEnv, StepResult, episode_over
from tapereader.market.opening import Prices
from tapereader.market.ops import FLOATS


class PortfolioEnv(MarketEnv):
    """An action is the weight wanted in each of `symbols`, and the rest is cash.

    The market's mandate is applied to it. With none, weights are clipped to [0, 1], and scaled down
    if they then sum to more than one.
    """

    def __init__(self, prices: Prices, **others: Any) -> None:
        super().__init__(prices, **others)
        self.observation_space, self.action_space = self._observation_box(), self._weights_box()
        self._book = self._shown = Book(len(self.symbols))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._book = self._shown = Book(len(self.symbols))
        if self.market.tape.ended is not None:
            # Showing the sale of a delisted asset would tell that it has no later bar.
            self._shown = Book(len(self.symbols))
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> StepResult:
        if self._bar == self._last or not self._wealth:
            raise episode_over()
        order, moves = self._order(action), self.market.tape.at(self._bar)
        growth = self._book.step(order, moves)
        if self._shown is not self._book:
            self._shown.step(order, moves.as_known())
        self._orders.append(np.full(len(self.symbols), np.nan) if order is None else order)
        self._bar += 1
        self._wealth *= growth
        observation, held = self._observations[self._bar - self._first].copy(), self._shown.weights
        observation[:, -1] = held if self._mandate.bounds is None else held.clip(-CLIP, CLIP)
        reward, info = ledger.log_growth(FLOATS, growth), {"wealth": self._wealth}
        return observation, reward, not self._wealth, self._bar == self._last, info

    def _order(self, action: Any) -> np.ndarray | None:
        wanted = np.asarray(action, float)
        if wanted.shape != (len(self.symbols),) or not np.isfinite(wanted).all():
            raise TapereaderError(
                f"An action is {len(self.symbols)} finite weights, one a symbol, not {action!r}."
            )
        if self._due is not None and not self._due[self._bar]:
            return None
        if self._mandate.bounds is not None:
            return self._allowed(wanted)
        wanted = np.minimum(np.maximum(wanted, 0.0), 1.0)  # Quicker than `clip`.
        return wanted / max(wanted.sum(), 1)
