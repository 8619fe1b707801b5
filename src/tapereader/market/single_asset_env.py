"""`tapereader/SingleAsset-v0`: be short, flat or long in one asset."""

from contextlib import suppress
from itertools import repeat
from math import isinf, isnan, nan
from operator import index
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from tapereader.errors import TapereaderError
from tapereader.features.windows import CLIP
from tapereader.market import ledger
from tapereader.market.environment import MarketEnv, StepResult, episode_over
from tapereader.market.opening import Prices
from tapereader.market.ops import FLOATS
from tapereader.market.tape import Tape
from tapereader.params.base import Settings


class _Conventions(Settings):
    actions: Literal["positions", "orders", "weights"]
    reward: Literal["log_growth", "one_share"]


class SingleAssetEnv(MarketEnv):
    """Actions 0, 1 and 2 are short, flat and long, or with `actions="orders"` sell, hold and buy.

    An order moves one rung down or up the ladder short-flat-long. With shorts off, it ends at flat.
    With `actions="weights"`, an action is a target weight from -1 to 1, or NaN for no order.
    """

    def __init__(
        self, prices: Prices, actions: str = "positions", reward: str = "log_growth", **others: Any
    ) -> None:
        _Conventions.parse({"actions": actions, "reward": reward})
        if actions == "weights" and reward == "one_share":
            raise TapereaderError(
                'reward="one_share" is paid on whole positions, so it needs actions="positions" '
                'or "orders".'
            )
        super().__init__(prices, **others)
        if len(self.symbols) > 1:
            raise TapereaderError(
                f"These prices have {len(self.symbols)} assets. Name one in `symbols`, or use "
                "tapereader/Portfolio-v0."
            )
        self._observations = self._observations[:, 0]
        self.observation_space = self._observation_box()
        self.actions, self._takes_weights = actions, actions == "weights"
        self._lowest = lowest = -1.0 if self.market.allows_shorts else 0.0
        self._has_mandate = self._mandate.bounds is not None or self._due is not None
        self.action_space: gym.Space = gym.spaces.Discrete(3)
        if self._takes_weights:
            whole = gym.spaces.Box(-1, 1, (1,), np.float32)
            self.action_space = whole if self._mandate.bounds is None else self._weights_box()

        moves = np.array([-1.0, 0.0, 1.0])
        self._targets = {
            held: dict(enumerate((moves + held * (actions == "orders")).clip(lowest, 1).tolist()))
            for held in moves.tolist()
        }
        # Plain floats: on single numbers, NumPy would take ten times as long.
        columns = (v[:, 0].tolist() if np.ndim(v) else repeat(v) for v in self.market.tape)
        self._tape = list(map(Tape, *columns, strict=False))
        self._closes = self.market.panel.marks[:, 0].tolist() if reward == "one_share" else None
        self._sizes: list[list[float]] | None = None
        """Each position's allowed weight at each bar. All at once is far quicker than by turns."""
        if self._mandate.bounds is not None and not self._takes_weights:
            self._sizes = self._mandate.positions()[..., 0].tolist()
        self._held = self._position = 0.0
        self._waiting: float | None = None
        """The target of an order that waits for the exchange to open."""
        self._wanted = nan
        """The latest weight that was asked for on a rebalancing bar."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._held, self._position, self._waiting = 0.0, 0.0, None
        self._wanted = nan
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> StepResult:
        bar, before = self._bar, self._position
        if bar == self._last or not self._wealth:
            raise episode_over()
        if self._takes_weights:
            order = self._weight(action)
            target = self._waiting if isnan(order) else order
        else:
            try:
                order = target = self._targets[before][index(action)]
            except KeyError, TypeError:
                raise TapereaderError(
                    f"The actions are 0, 1 and 2, not {action!r}. For weights, such as the average "
                    'of an agent\'s seeds, make the environment with actions="weights".'
                ) from None
            # Keeping a position takes an order only to replace one that waits, or to resize it.
            if order == before and self._waiting is None and not self._mandate.target_volatility:
                order, target = nan, None
        if self._has_mandate:
            order = self._under_mandate(order)
            target = self._waiting if isnan(order) else order
        moves = self._tape[bar]
        done = ledger.step(FLOATS, self._held, target, True if target is None else None, moves)
        self._orders.append(order)
        self._waiting = target if moves.closed else None
        self._held = held = done.weights
        self._position = 1.0 if held > 0.0 else -1.0 if held else 0.0
        self._wealth = wealth = self._wealth * done.growth
        if self._closes is None:
            reward = ledger.log_growth(FLOATS, done.growth)
        else:
            reward = ledger.one_share(FLOATS, self._closes[bar], before, self._position, moves)
        self._bar = bar = bar + 1
        observation = self._observations[bar - self._first].copy()
        observation[-1] = -CLIP if held < -CLIP else CLIP if held > CLIP else held
        return observation, reward, not wealth, bar == self._last, {"wealth": wealth}

    def _under_mandate(self, order: float) -> float:
        if self._due is not None and not self._due[self._bar]:
            return nan
        if isnan(order) and self._mandate.target_volatility:
            order = self._wanted
        self._wanted = order
        if isnan(order):
            return order
        if self._sizes is None:
            return self._allowed(np.array([order])).item()
        return self._sizes[self._bar][int(order) + 1]

    def _weight(self, action: Any) -> float:
        with suppress(TypeError, ValueError):
            if action is not None and not isinf(weight := np.asarray(action, float).item()):
                if isnan(weight) or self._mandate.bounds is not None:
                    return weight
                return min(max(weight, self._lowest), 1.0)
        raise TapereaderError(f"An action is one finite weight, or NaN for none, not {action!r}.")
