"""Positions that whole lots can reach, near the ideal ones and within the limits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tapereader.errors import TapereaderError
from tapereader.params.limits import Bounds

SLACK = 1e-6
"""Of a lot: weights are stored rounded, and 99.9999999 shares are 100."""
NEGLIGIBLE = 1e-10
"""Of wealth: a limit that is passed by less is met."""


@dataclass(frozen=True)
class Lots:
    """Positions are counts of shares or contracts, negative for a short."""

    held: np.ndarray
    ideal: np.ndarray
    prices: np.ndarray
    locked: np.ndarray
    lot: float
    limits: Bounds
    wealth: Callable[[np.ndarray], float]
    """What the costs of reaching these positions leave. Limits are shares of it."""

    def rounded(self) -> np.ndarray:
        # A position that closes or changes side is closed whole, odd lots and all.
        start = np.where((self.held * self.ideal > 0) | self.locked, self.held, 0.0)
        lots = np.where(self.locked, 0.0, self.ideal - start) / self.lot
        after = start + np.trunc(lots + np.sign(lots) * SLACK) * self.lot
        # Each correction changes the costs, and so the limits.
        for _ in range(100 + 4 * len(after)):
            if self._is_allowed(after):
                net = self.limits.net
                return after if net is None else self._nearer_to_net(after, net)
            if (cuts := self._cuts(after)).any():
                after = after - np.sign(after) * np.minimum(cuts, abs(after))
            else:
                after = after + self._rounded_up(self._floor(after, NEGLIGIBLE / 2) - after)
        raise TapereaderError(
            f"In lots of {self.lot:g}, no orders keep this account within `limits`. "
            "Give a smaller --lot."
        )

    def _is_allowed(self, after: np.ndarray) -> bool:
        lacking = self._rounded_up(self._floor(after, NEGLIGIBLE) - after)
        return not (lacking.any() or np.any(self._excess(after, NEGLIGIBLE)))

    def _rounded_up(self, units: np.ndarray) -> np.ndarray:
        """To whole lots. Nothing for an asset that is locked, or if not above zero."""
        return np.where(self.locked, 0.0, np.ceil(np.maximum(units, 0) / self.lot) * self.lot)

    def _floor(self, after: np.ndarray, tolerance: float) -> np.ndarray:
        """What a `min_weight` above zero asks of each asset that is held at all."""
        if self.limits.lowest <= 0:
            return np.full(len(after), -np.inf)
        least = self.limits.lowest * self.wealth(after) * (1 - tolerance) / self.prices
        # Beside a locked asset there may be too little left for it.
        return np.minimum(least, self.ideal) if self.locked.any() else least * (self.ideal > 0)

    def _excess(self, after: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        """What each position would have to lose to meet its own cap, and to meet `gross` alone."""
        lowest, highest, gross, _ = self.limits
        wealth = max(self.wealth(after), 0) * (1 + tolerance)
        own = abs(after) - np.where(after < 0, -lowest, highest) * wealth / self.prices
        shared = (abs(after) @ self.prices - gross * wealth) / self.prices
        return self._rounded_up(own) * (after != 0), self._rounded_up(shared) * (after != 0)

    def _cuts(self, after: np.ndarray) -> np.ndarray:
        """The next units to take off positions that break a limit."""
        own, shared = self._excess(after, NEGLIGIBLE / 2)
        if own.any() or not shared.any():
            return own
        size = abs(after)
        above_floor = size - self._floor(after, NEGLIGIBLE / 2).clip(0)
        spare = np.floor(above_floor / self.lot + SLACK) * self.lot
        added = size - abs(self.held) * (after * self.held > 0)
        unsold = self._rounded_up(size - abs(self.ideal))
        # Trade less before trading more: cut back an order that adds to a position, else finish
        # one that was rounded down, else take from any position.
        choices = (np.minimum(added, spare), np.minimum(unsold, spare), spare)
        available = (choice * (shared > 0) for choice in choices)
        room = next((one for one in available if one.max() > SLACK * self.lot), size * (shared > 0))
        is_largest = np.arange(len(size)) == (room * self.prices).argmax()
        return np.minimum(shared, room) * is_largest

    def _nearer_to_net(self, after: np.ndarray, net: float) -> np.ndarray:
        """Round the other way, largest remainder first, wherever that brings `net` nearer."""

        def gap(positions: np.ndarray) -> float:
            return float(abs(positions @ self.prices - net * self.wealth(positions)))

        remainder = np.where(self.locked, 0.0, self.ideal - after) / self.lot
        for asset in np.argsort(-abs(remainder))[: (abs(remainder) > SLACK).sum()]:
            other = after.copy()
            other[asset] += np.sign(remainder[asset]) * self.lot
            is_allowed = self._is_allowed(other) and other[asset] * self.ideal[asset] >= 0
            if is_allowed and gap(other) < gap(after):
                after = other
        return after
