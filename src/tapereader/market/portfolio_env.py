"""`tapereader/Portfolio-v0`: share wealth among several assets and cash."""

from typing import Any

import gymnasium as gym
import numpy as np

from tapereader.errors import TapereaderError
from tapereader.market import ledger
from tapereader.market.environment import MarketEnv, StepResult, episode_over
from tapereader.market.opening import Prices
from tapereader.market.ops import FLOATS, NUMPY


class PortfolioEnv(MarketEnv):
    """An action is a target weight for each of `symbols`, and the rest is cash.

    Weights are clipped to [0, 1], and scaled down if they then sum to more than one.
    """

    def __init__(self, prices: Prices, **others: Any) -> None:
        super().__init__(prices, **others)
        self.observation_space = self._observation_box()
        self.action_space = gym.spaces.Box(0, 1, (len(self.symbols),), np.float32)
        self._held = self._shown = np.zeros(len(self.symbols))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._held = self._shown = np.zeros(len(self.symbols))
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> StepResult:
        if self._bar == self._last:
            raise episode_over()
        target = np.asarray(action, float)
        if target.shape != self._held.shape or not np.isfinite(target).all():
            raise TapereaderError(
                f"An action is {len(self.symbols)} finite weights, one a symbol, not {action!r}."
            )
        target = np.minimum(np.maximum(target, 0.0), 1.0)  # Quicker than `clip`.
        target /= max(target.sum(), 1)
        moves = self.market.tape.at(self._bar)
        done = ledger.step(NUMPY, self._held, target, None, moves)
        self._held, growth = done.weights, done.growth.item()
        if moves.ended is None:
            self._shown = self._held
        else:  # Showing the sale of a delisted asset would tell that it has no later bar.
            known = moves.as_known()
            self._shown = ledger.step(NUMPY, self._shown, target, None, known).weights
        self._orders.append(target)
        self._bar += 1
        self._wealth *= growth
        observation = self._observations[self._bar - self._first].copy()
        observation[:, -1] = self._shown
        reward = ledger.log_growth(FLOATS, growth)
        return observation, reward, False, self._bar == self._last, {"wealth": self._wealth}
