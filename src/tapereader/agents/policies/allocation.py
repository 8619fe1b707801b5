"""The portfolio agents' policy: from windows and holdings to long-only weights.

The network scores each asset from its own window. Holdings come in afterwards, as a learnt bonus
for staying put that is in proportion to the cost of trading. A softmax then gives the weights.
"""

from typing import TYPE_CHECKING, NamedTuple

from tapereader.agents.backend import NP, Array, Backend, Parameters
from tapereader.agents.networks.base import Spaces, make_network
from tapereader.agents.networks.parameters import Declared, Parameter, together
from tapereader.agents.networks.per_asset import PerAsset
from tapereader.agents.policies.base import Known, Policy

if TYPE_CHECKING:
    from tapereader.agents.algorithms.portfolio import PortfolioParams

GAIN = 4.0
"""Logits need a range of several units, which small parameters would be slow to reach."""
UNLISTED = -1e9


class Action(NamedTuple):
    target: Array
    logits: Array
    """Before any noise."""


class Allocation(Policy):
    settings: PortfolioParams
    extra_outputs = 0
    """Outputs of the network besides each asset's score, which is the first."""

    def __init__(self, settings: PortfolioParams, spaces: Spaces) -> None:
        super().__init__(settings, spaces)
        widths = (settings.width,) * (1 + settings.blocks)
        self.network = make_network(settings, spaces, widths, 1 + self.extra_outputs)
        self.outputs = PerAsset(self.network, settings.own_terms)

    def parameters(self, assets: int) -> Declared:
        return together(self.outputs.parameters(assets), {"stickiness": Parameter((1, 1))})

    def logits(
        self, xp: Backend, parameters: Parameters, scores: Array, held: Array, known: Known
    ) -> Array:
        """(seeds, 1 + assets, ...), cash first."""
        learnt = xp.reshape(parameters["stickiness"], [-1] + [1] * (len(scores.shape) - 1))
        stickiness = known.cost / known.volatility / self.settings.entropy * xp.exp(GAIN * learnt)
        if known.listed is not None:
            stuck = xp.total(xp.where(known.listed, 0.0, held))
            held = held / xp.maximum(1 - stuck, 0.01)
        # Leaving an asset for another is two trades, and leaving cash for it is one.
        logits = GAIN * scores + stickiness * (2 * held - 1)
        if known.listed is not None:
            logits = xp.where(known.listed, logits, UNLISTED)
        return xp.once(xp.join([0 * logits[:, :1], logits]))

    def target(self, xp: Backend, logits: Array, known: Known) -> Array:
        return xp.softmax(logits)[:, 1:]

    def explore(
        self,
        xp: Backend,
        parameters: Parameters,
        scores: Array,
        held: Array,
        known: Known,
        noise: Array | float = 0.0,
    ) -> Action:
        """The choice while training: `noise` is added to the logits, and they are not sharpened."""
        logits = self.logits(xp, parameters, scores, held, known)
        return Action(self.target(xp, logits + noise, known), logits)

    def score_block(self, parameters: Parameters, windows: Array) -> Array:
        return self.outputs(NP, parameters, windows.T[None])[0]

    def choose(self, parameters: Parameters, scores: Array, held: Array, known: Known) -> Array:
        logits = self.logits(NP, parameters, scores, held, known)
        return self.target(NP, self.settings.sharpness * logits, known)
