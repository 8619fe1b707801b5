"""The portfolio agents' policy: from windows and holdings to the weights that it wants.

The network scores each asset from its own window. Holdings come in afterwards, as a learnt bonus
for staying put that is in proportion to the cost of trading. A softmax then gives the weights,
or under limits or a risk target, `sizing` does.
"""

from typing import TYPE_CHECKING, NamedTuple

from tapereader.agents.backend import NP, Array, Backend, Parameters
from tapereader.agents.networks.base import Spaces, make_network
from tapereader.agents.networks.parameters import Declared, Parameter, together
from tapereader.agents.networks.per_asset import PerAsset
from tapereader.agents.policies import sizing
from tapereader.agents.policies.base import Known, Policy

if TYPE_CHECKING:
    from tapereader.agents.algorithms.portfolio import PortfolioParams

GAIN = 4.0
"""Logits need a range of several units, which small parameters would be slow to reach."""
UNLISTED = -1e9


class Action(NamedTuple):
    target: Array
    """As the mandate allows it."""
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
        bounds = known.mandate.bounds
        standing = 2 * held - 1 if bounds is None else sizing.standing(xp, held, bounds)
        logits = GAIN * scores + stickiness * standing
        if known.listed is not None:
            logits = xp.where(known.listed, logits, UNLISTED)
        return xp.once(xp.join([0 * logits[:, :1], logits]))

    def target(self, xp: Backend, logits: Array, known: Known) -> Array:
        if known.mandate.bounds is None:
            return xp.softmax(logits)[:, 1:]
        return sizing.weights(xp, logits, known.mandate.bounds, _listed_assets(xp, logits))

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
        noisy = logits + noise
        if (bounds := known.mandate.bounds) is not None:
            noisy = _favour_cash(xp, noisy, sizing.crowding(xp, bounds, _listed_assets(xp, noisy)))
        return Action(known.mandate.allow(xp, self.target(xp, noisy, known)), logits)

    def score_block(self, parameters: Parameters, windows: Array) -> Array:
        return self.outputs(NP, parameters, windows.T[None])[0]

    def choose(self, parameters: Parameters, scores: Array, held: Array, known: Known) -> Array:
        logits = self.settings.sharpness * self.logits(NP, parameters, scores, held, known)
        if (bounds := known.mandate.bounds) is None:
            return self.target(NP, logits, known)
        wanted = self.target(NP, _favour_cash(NP, logits, sizing.hurdle(logits, bounds)), known)
        return sizing.without_dust(wanted, bounds)


def _listed_assets(xp: Backend, logits: Array) -> Array:
    ones = 0 * logits[:, 1:] + 1
    return xp.maximum(xp.total(xp.where(logits[:, 1:] > UNLISTED / 2, ones, 0.0)), 1.0)


def _favour_cash(xp: Backend, logits: Array, by: Array | float) -> Array:
    return xp.join([logits[:, :1] + by, logits[:, 1:]])
