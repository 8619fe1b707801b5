"""Reinforcement learning around a conventional portfolio, as paper 1's conclusion proposes.

It learns as `eiie` does. Its policy keeps `1 - bound` of wealth in the anchor portfolio and places
the rest, so no weight strays from the anchor's by more than `bound`, or by twice that if it may be
short. The market's mandate is applied afterwards.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from tapereader.agents.algorithms.eiie import EIIE, EIIEParams
from tapereader.agents.backend import Array, Backend, Parameters
from tapereader.agents.policies.allocation import Allocation
from tapereader.agents.policies.base import Known
from tapereader.market.ledger import TINY, gross_exposure

VOLATILITY_BARS = 60


class TiltParams(EIIEParams):
    place = "a tilt agent"

    anchor: Literal["equal", "inverse_volatility"] = "equal"
    """The conventional portfolio: `ucrp`'s weights, or inverse to the last 60 bars' volatility."""
    bound: float = Field(0.5, gt=0, le=1)
    """The share of wealth that may depart from it. 1 is the widest."""

    def idle(self) -> Iterator[tuple[str, str]]:
        yield from super().idle()
        if self.bound == 1:
            yield "anchor", "does nothing with `bound: 1`"


class Tilted(Allocation):
    settings: TiltParams

    def anchor(self, log_closes: Array, listed: Array) -> Array:
        if self.settings.anchor == "equal":
            return listed / (listed.sum(axis=1, keepdims=True) + 1)
        import pandas as pd  # Reading params imports this file, and does without pandas.

        returns = pd.DataFrame(log_closes).diff()
        volatility = returns.rolling(VOLATILITY_BARS, min_periods=10).std().to_numpy()
        with np.errstate(divide="ignore"):
            inverse = listed * np.where(volatility > 1e-6, 1 / volatility, 0)
        return inverse / np.maximum(inverse.sum(axis=1, keepdims=True), TINY)

    def logits(
        self, xp: Backend, parameters: Parameters, scores: Array, held: Array, known: Known
    ) -> Array:
        """The bonus for staying put goes by what is held beyond the anchor."""
        own_share = (held - self._anchored(known)) / self.settings.bound
        return super().logits(xp, parameters, scores, own_share, known)

    def target(self, xp: Backend, logits: Array, known: Known) -> Array:
        placed = super().target(xp, logits, known)
        if known.mandate.bounds is not None:  # The anchor does not borrow, so neither does this.
            placed = placed / xp.maximum(gross_exposure(xp, placed), 1.0)
        return self._anchored(known) + self.settings.bound * placed

    def _anchored(self, known: Known) -> Array:
        assert known.anchor is not None
        return (1 - self.settings.bound) * known.anchor


class Tilt(EIIE):
    Settings = TiltParams
    Policy = Tilted
