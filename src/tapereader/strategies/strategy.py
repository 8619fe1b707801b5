"""What every strategy is: something that turns a market into target weights."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from tapereader.market.market import Market


class Learning(NamedTuple):
    """What only a trained agent has to show."""

    history: Mapping[str, np.ndarray]
    """As `Model.history`."""
    seed_wealth: np.ndarray
    """(seeds, test bars): each seed trading alone."""


class Entrant(NamedTuple):
    """What a strategy did in a market's test period."""

    decisions: np.ndarray
    """(test bars, assets) target weights chosen at each close. A row of NaN is no order."""
    settings: Mapping[str, Any] = {}
    """As an entry of `agents` in params.yaml."""
    learning: Learning | None = None
    hindsight: bool = False
    """It saw the whole test period, so it is a yardstick and gets no verdict."""
    unchecked: bool = False
    """Nothing shows that its decisions were made without later prices."""
    limited: float = 0.0
    """The share of its orders that the market's limits changed."""

    def enter(self, market: Market) -> Entrant:
        """Decisions that are already made stand for their strategy."""
        return self


class Strategy(Protocol):
    def enter(self, market: Market) -> Entrant: ...
