"""What a policy is. The same one is trained, validated, tested and played step by step.

A policy works in two parts. Its network scores windows, whatever is held, and so runs once for a
whole stretch of bars. Only the choice that follows depends on the holdings.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tapereader.agents.backend import NP, Array, Parameters
from tapereader.agents.networks.base import Network, Spaces
from tapereader.agents.networks.parameters import Declared
from tapereader.errors import TapereaderError
from tapereader.market import ledger
from tapereader.params.agents import AgentParams
from tapereader.params.markets import Rules

if TYPE_CHECKING:  # It imports pandas, which reading params does without.
    from tapereader.market.tape import Tape

BLOCK_ROWS = 4096
"""Windows scored at once, which bounds memory."""


class Known(NamedTuple):
    """What a policy knows at a bar's close besides the windows. It holds no later price.

    The arrays are (bars, assets), or (assets,) for one bar.
    """

    cost: float
    volatility: float
    """Of one bar's return over the training period: the unit of rewards."""
    shorts: bool
    listed: Array | None = None
    """None if every asset always is."""
    anchor: Array | None = None
    """A portfolio to depart from, if the policy has one."""

    def at(self, bars: int | slice) -> Known:
        return self.map(lambda values: values[bars])

    def map(self, function: Callable[[Array], Array]) -> Known:
        """Apply `function` to each field that has a row for each bar."""
        listed, anchor = (None if v is None else function(v) for v in (self.listed, self.anchor))
        return self._replace(listed=listed, anchor=anchor)


class Policy(ABC):
    network: Network

    def __init__(self, settings: AgentParams, spaces: Spaces) -> None:
        self.settings = settings

    @abstractmethod
    def parameters(self, assets: int) -> Declared:
        """What one seed learns: the network's parameters, and any of the policy's own."""

    @abstractmethod
    def score_block(self, parameters: Parameters, windows: Array) -> Array:
        """From (bars, assets, inputs) to (seeds, assets or actions, bars)."""

    @abstractmethod
    def choose(self, parameters: Parameters, scores: Array, held: Array, known: Known) -> Array:
        """One bar's (seeds, assets) target weights, with no exploration. NaN is no order."""

    def rollout(
        self, parameters: Parameters, scores: Array, held: Array, known: Known, tape: Tape
    ) -> tuple[Array, Array]:
        """`choose` at every bar in turn: (seeds, bars, assets) targets, and the last holdings."""
        targets = np.empty((len(held), scores.shape[-1], held.shape[1]))
        for t, (target, step) in enumerate(self.walk(parameters, scores, held, known, tape)):
            targets[:, t], held = target, step.weights
        return targets, held

    def walk(
        self, parameters: Parameters, scores: Array, held: Array, known: Known, tape: Tape
    ) -> Iterator[tuple[Array, ledger.Step]]:
        """Each bar's target, and what the ledger made of it.

        The bars are the last axis of `scores`, and the first of `known` and `tape`. Further axes
        after the assets are accounts that trade side by side.
        """
        for t in range(scores.shape[-1]):
            target = self.choose(parameters, scores[..., t], held, known.at(t))
            step = place_orders(held, target, tape.at(t))
            held = step.weights
            yield target, step

    def anchor(self, log_closes: Array, listed: Array) -> Array | None:
        """`Known.anchor`. Each row may use that bar and earlier ones."""
        return None

    def known(self, rules: Rules, volatility: float, log_closes: Array, listed: Array) -> Known:
        """For every row of these (bars, assets) arrays."""
        anchor = self.anchor(log_closes, listed)
        return Known(rules.cost, volatility, rules.shorts, None if listed.all() else listed, anchor)

    def scores(self, parameters: Parameters, windows: Array) -> Array:
        """As `score_block`, for any number of bars."""
        length = max(1, BLOCK_ROWS // windows.shape[1])
        blocks = (windows[start : start + length] for start in range(0, len(windows), length))
        return np.concatenate([self.score_block(parameters, block) for block in blocks], axis=2)


def place_orders(held: Array, target: Array, bar: Tape) -> ledger.Step:
    """One bar of each seed's account. A target of NaN is no order."""
    if np.shape(target) != held.shape:
        raise TapereaderError(
            f"`choose` must give the shape of `held`, here {held.shape}, not {np.shape(target)}."
        )
    if not (missing := np.isnan(target)).any():
        return ledger.step(NP, held, target, None, bar)
    return ledger.step(NP, held, np.nan_to_num(target), missing.all(axis=1, keepdims=True), bar)
