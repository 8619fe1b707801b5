"""What the two Gymnasium environments share. An episode is one pass over the prices."""

from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.features.windows import CLIP, running_windows
from tapereader.market.opening import Prices, open_market
from tapereader.params.idle import refuse_idle
from tapereader.params.markets import FeatureParams

Outcome = tuple[np.ndarray, float, bool, bool, dict[str, Any]]
"""Observation, reward, ruined, at the last bar, and info."""


class MarketEnv(gym.Env):
    """Each asset is observed as its window of features, followed by the weight held in it.

    `features` takes the keys of a market's `features`, and `settings` its rules and source keys.
    The first decision is at `start`, or at the first bar that has a full window if that is later.
    """

    def __init__(
        self,
        prices: Prices,
        window: int | None = None,
        features: dict[str, Any] | None = None,
        render_mode: None = None,
        **settings: Any,
    ) -> None:
        shown = FeatureParams.parse(
            (features or {}) | ({} if window is None else {"window": window})
        )
        self.market = market = open_market(prices, settings, shown)
        self.symbols = market.panel.symbols
        refuse_idle(market.rules, len(self.symbols))
        self._first, self._last = max(market.test.start, shown.window), len(market.panel) - 1
        if self._first >= self._last:
            raise TapereaderError(
                f"A window of {shown.window} needs at least {shown.window + 2} bars, and there "
                f"are {len(market.panel)}. Give more prices or a smaller `window`."
            )
        windows = running_windows(market.channels, shown)
        self._observations = np.pad(windows, ((0, 0), (0, 0), (0, 1)))
        self._bar, self._wealth = self._last, 1.0
        self._orders: list[Any] = []

    @property
    def decisions(self) -> pd.DataFrame:
        """This episode's target weights, as `tapereader.backtest(weights=...)` takes them."""
        weights = np.reshape(self._orders, (len(self._orders), len(self.symbols)))
        timestamps = self.market.panel.dating[self._first : self._first + len(weights)]
        return pd.DataFrame(weights, timestamps, list(self.symbols))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._bar, self._wealth, self._orders = self._first, 1.0, []
        return self._observations[self._bar].copy(), {"wealth": 1.0}

    def _observation_box(self) -> gym.spaces.Box:
        return gym.spaces.Box(-CLIP, CLIP, self._observations.shape[1:], np.float32)


def episode_over() -> Exception:
    return gym.error.ResetNeeded("The episode has ended or not begun. Call reset().")
