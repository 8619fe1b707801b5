"""What a policy is. The same one is trained, validated, tested and played step by step.

A policy works in two parts. Its network scores windows, whatever is held, and so runs once for a
whole stretch of bars. Only the choice that follows depends on the holdings.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from tapereader.agents.backend import NP, Array, Parameters
from tapereader.agents.networks.base import Network, Spaces
from tapereader.agents.networks.parameters import Declared
from tapereader.agents.policies.sizing import usual_position
from tapereader.errors import TapereaderError
from tapereader.market import ledger
from tapereader.market.mandate import Mandate
from tapereader.params.agents import AgentParams

if TYPE_CHECKING:  # They import pandas, which reading params does without.
    from tapereader.agents.training_set import TrainingSet
    from tapereader.market.tape import Tape

BLOCK_ROWS = 4096
"""Windows scored at once, which bounds memory."""
NO_MANDATE = Mandate()


class Known(NamedTuple):
    """What a policy knows at a bar's close besides the windows. It holds no later price.

    The arrays are (bars, assets), or (assets,) for one bar.
    """

    cost: Array | float
    """Of a trade of the usual size: one number, unless it differs by asset or by bar."""
    volatility: float
    """Of one step's return over the training period: the unit of rewards."""
    shorts: bool
    listed: Array | None = None
    """None if every asset always is."""
    anchor: Array | None = None
    """A portfolio to depart from, if the policy has one."""
    mandate: Mandate = NO_MANDATE

    def at(self, bars: int | slice) -> Known:
        return self.map(lambda values: values[bars])

    def map(self, function: Callable[[Array], Array]) -> Known:
        """Apply `function` to each field that has a row for each bar."""
        listed, anchor = (None if v is None else function(v) for v in (self.listed, self.anchor))
        cost = self.cost if not getattr(self.cost, "ndim", 0) else function(cast(Array, self.cost))
        return Known(cost, self.volatility, self.shorts, listed, anchor, self.mandate.map(function))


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
        """One bar's (seeds, assets) wanted weights, with no exploration. NaN is no order."""

    def want(self, parameters: Parameters, scores: Array, held: Array, known: Known) -> Array:
        """As `choose`. Under a risk target, to keep a holding is to order it at its new size."""
        wanted = self.choose(parameters, scores, held, known)
        if np.shape(wanted) != held.shape:
            shapes = f"here {held.shape}, not {np.shape(wanted)}"
            raise TapereaderError(f"`choose` must give the shape of `held`, {shapes}.")
        if known.mandate.target_volatility is None:
            return wanted
        return np.where(np.isnan(wanted).all(axis=1, keepdims=True), held, wanted)

    def rollout(
        self, parameters: Parameters, scores: Array, held: Array, known: Known, tape: Tape
    ) -> tuple[Array, Array]:
        """`want` at every step in turn: (seeds, steps, assets) weights, and the last holdings."""
        targets = np.empty((len(held), scores.shape[-1], held.shape[1]))
        for t, (target, step) in enumerate(self.walk(parameters, scores, held, known, tape)):
            targets[:, t], held = target, step.weights
        return targets, held

    def walk(
        self, parameters: Parameters, scores: Array, held: Array, known: Known, tape: Tape
    ) -> Iterator[tuple[Array, ledger.Step]]:
        """What it wants at each step, and what the mandate and the ledger made of that.

        The bars are the last axis of `scores`, and the first of `known` and `tape`. Further axes
        after the assets are accounts that trade side by side.
        """
        for t in range(scores.shape[-1]):
            now = known.at(t)
            wanted = self.want(parameters, scores[..., t], held, now)
            step = place_orders(held, allowed(wanted, now), tape.at(t))
            held = step.weights
            yield wanted, step

    def anchor(self, log_closes: Array, listed: Array) -> Array | None:
        """`Known.anchor`. Each row may use that bar and earlier ones."""
        return None

    def known(self, prices: TrainingSet, volatility: float) -> Known:
        """With a row for each step."""
        listed, cost = prices.listed, prices.tape.cost
        bounds = prices.rules.bounds(len(prices.symbols))
        if prices.tape.impact is not None:
            size = usual_position(prices.mandate, bounds, np.maximum(NP.total(listed), 1))
            cost = ledger.trade_cost(NP, 0.0, size, prices.tape)
        mandate = NO_MANDATE if prices.mandate.bounds is None else prices.mandate._replace(due=None)
        anchor, shorts = self.anchor(prices.log_closes, listed), bounds.lowest < 0
        known = Known(cost, volatility, shorts, None if listed.all() else listed, anchor, mandate)
        return known.map(lambda values: values[prices.due])

    def scores(self, parameters: Parameters, windows: Array) -> Array:
        """As `score_block`, for any number of bars."""
        length = max(1, BLOCK_ROWS // windows.shape[1])
        blocks = (windows[start : start + length] for start in range(0, len(windows), length))
        return np.concatenate([self.score_block(parameters, block) for block in blocks], axis=2)


def allowed(wanted: Array, known: Known) -> Array:
    """Each seed's order at one close, under the mandate. NaN is no order."""
    if known.mandate.bounds is None:
        return wanted
    return np.where(np.isnan(wanted), np.nan, known.mandate.allow(NP, np.nan_to_num(wanted)))


def place_orders(held: Array, target: Array, bar: Tape) -> ledger.Step:
    """One bar of each seed's account. A target of NaN is no order."""
    if not (missing := np.isnan(target)).any():
        return ledger.step(NP, held, target, None, bar)
    return ledger.step(NP, held, np.nan_to_num(target), missing.all(axis=1, keepdims=True), bar)
