"""What the two Gymnasium environments share. An episode is one pass over the prices."""

from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.features.folds import decision_bars
from tapereader.features.windows import CLIP, running_windows
from tapereader.market.mandates import refuse_unworkable
from tapereader.market.market import Market
from tapereader.market.opening import Prices, open_with_folds
from tapereader.market.ops import BATCH
from tapereader.params.idle import refuse_idle
from tapereader.params.markets import FeatureParams

StepResult = tuple[np.ndarray, float, bool, bool, dict[str, Any]]
"""Observation, reward, ruined, at the last bar, and info."""


class MarketEnv(gym.Env):
    """Each asset is observed as its window of features, followed by the weight held in it.

    `features` takes the keys of a market's `features`, and `settings` its rules, source keys and
    split keys. An episode is the test period if there is one. Otherwise the first decision is at
    `start`, or at the first bar that has a full window if that is later.
    """

    actions = "weights"

    def __init__(
        self,
        prices: Prices | Market,
        window: int | None = None,
        features: dict[str, Any] | None = None,
        render_mode: None = None,
        **settings: Any,
    ) -> None:
        if isinstance(prices, Market):
            market = prices
        else:
            given = (features or {}) | ({} if window is None else {"window": window})
            market = open_with_folds(prices, settings, FeatureParams.parse(given))
        self.market, shown = market, market.features
        self.symbols = market.panel.symbols
        refuse_idle(market.rules, len(self.symbols))
        self._first, self._last = max(market.test.start, shown.window), len(market.panel) - 1
        if self._first >= self._last:
            raise TapereaderError(
                f"A window of {shown.window} needs at least {shown.window + 2} bars, and there "
                f"are {len(market.panel)}. Give more prices or a smaller `window`."
            )
        refuse_unworkable(market.panel, market.rules, range(self._first, self._last + 1))
        self._observations = np.pad(_windows(market, self._first), ((0, 0), (0, 0), (0, 1)))
        self._bar, self._wealth = self._last, 1.0
        self._orders: list[Any] = []
        self._mandate = market.mandate
        self._due = None if market.mandate.due is None else market.mandate.due[:, 0].tolist()

    @property
    def bar(self) -> int:
        """The index in `market.panel` of the bar at whose close the last observation was made."""
        return self._bar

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
        return self._observations[0].copy(), {"wealth": 1.0}

    def _allowed(self, wanted: np.ndarray) -> np.ndarray:
        return self._mandate.at(slice(self._bar, self._bar + 1)).allow(BATCH, wanted[None])[0]

    def _weights_box(self) -> gym.spaces.Box:
        lowest, highest, *_ = self.market.bounds
        return gym.spaces.Box(min(lowest, 0), highest, (len(self.symbols),), np.float32)

    def _observation_box(self) -> gym.spaces.Box:
        return gym.spaces.Box(-CLIP, CLIP, self._observations.shape[1:], np.float32)


def _windows(market: Market, first: int) -> np.ndarray:
    """From the bar `first` on: what agents see, or with no folds, the same on a running scale."""
    if not market.folds:
        return running_windows(market.channels, market.features)[first:]
    folds = zip(market.folds, decision_bars(market.folds, len(market.panel)), strict=True)
    return np.concatenate([market.windows(fold.scaler, bars) for fold, bars in folds])


def episode_over() -> Exception:
    return gym.error.ResetNeeded("The episode has ended or not begun. Call reset().")
