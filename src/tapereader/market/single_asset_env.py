"""`tapereader/SingleAsset-v0`: be short, flat or long in one asset."""

from itertools import repeat
from math import nan
from operator import index
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from tapereader.errors import TapereaderError
from tapereader.features.windows import CLIP
from tapereader.market import ledger
from tapereader.market.environment import MarketEnv, Outcome, episode_over
from tapereader.market.opening import Prices
from tapereader.market.ops import FLOATS
from tapereader.market.tape import Tape
from tapereader.params.base import Settings


class _Conventions(Settings):
    actions: Literal["positions", "orders"]
    reward: Literal["log_growth", "one_share"]


class SingleAssetEnv(MarketEnv):
    """Actions 0, 1 and 2 are short, flat and long, or with `actions="orders"` sell, hold and buy.

    An order moves one rung down or up the ladder short-flat-long. With shorts off, it ends at flat.
    """

    def __init__(
        self, prices: Prices, actions: str = "positions", reward: str = "log_growth", **others: Any
    ) -> None:
        _Conventions.parse({"actions": actions, "reward": reward})
        super().__init__(prices, **others)
        if len(self.symbols) > 1:
            raise TapereaderError(
                f"These prices have {len(self.symbols)} assets. Name one in `symbols`, or use "
                "tapereader/Portfolio-v0."
            )
        self._observations = self._observations[:, 0]
        self.observation_space = self._observation_box()
        self.action_space = gym.spaces.Discrete(3)

        lowest = -1 if self.market.rules.shorts else 0
        moves = np.array([-1.0, 0.0, 1.0])
        self._targets = {
            held: dict(enumerate((moves + held * (actions == "orders")).clip(lowest, 1).tolist()))
            for held in moves.tolist()
        }
        # Plain floats: on single numbers, NumPy would take ten times as long.
        columns = (v[:, 0].tolist() if np.ndim(v) else repeat(v) for v in self.market.tape)
        self._tape = list(map(Tape, *columns))
        self._closes = self.market.panel.marks[:, 0].tolist() if reward == "one_share" else None
        self._held = self._position = 0.0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._held = self._position = 0.0
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> Outcome:
        bar, before = self._bar, self._position
        if bar == self._last or not self._wealth:
            raise episode_over()
        try:
            target = self._targets[before][index(action)]
        except (KeyError, TypeError):
            raise TapereaderError(f"The actions are 0, 1 and 2, not {action!r}.") from None
        keep = True if target == before else None
        done = ledger.step(FLOATS, self._held, target, keep, self._tape[bar])
        held, growth = done.weights, done.growth
        self._orders.append(nan if keep else target)
        self._held = held
        self._position = 1.0 if held > 0.0 else -1.0 if held else 0.0
        self._bar = bar + 1
        self._wealth = wealth = self._wealth * growth
        if self._closes is None:
            reward = ledger.log_growth(FLOATS, growth)
        else:
            reward = self._one_share(bar, self._closes[bar], before, self._position)
        observation = self._observations[bar + 1].copy()
        observation[-1] = held if held > -CLIP else -CLIP
        return observation, reward, not wealth, bar + 1 == self._last, {"wealth": wealth}

    def _one_share(self, bar: int, close: float, before: float, after: float) -> float:
        """Paper 2's reward: the money made on one share over the step's two legs, less fees."""
        moves = self._tape[bar]
        fill = close * moves.to_fill
        next_close = fill * moves.to_close
        fees = moves.cost * fill * abs(after - before)
        if after < 0 and moves.borrow:
            fees += next_close * (moves.borrow - 1)
        return before * (fill - close) + after * (next_close - fill) - fees
