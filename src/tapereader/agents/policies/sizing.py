"""From logits to the weights that a portfolio agent wants, where a mandate bounds them.

A softmax would put nearly everything in one asset, and a cap would turn most of that into cash. So
here each asset has a view of its own: from 0 to its cap if long-only, and else from short to long.
"""

import numpy as np

from tapereader.agents.backend import NP, Array, Backend
from tapereader.market.ledger import TINY
from tapereader.market.mandate import Mandate
from tapereader.params.limits import Bounds

SATURATED = 30.0
"""A sigmoid is 0 or 1 this far out."""
BISECTIONS = 40
DUST = 0.01
"""Less than this share of one full position is a wish for cash, and not one to scale up."""


def full_position(xp: Backend, bounds: Bounds, assets: Array) -> Array | float:
    """The weight of a view that is held with all conviction, among so many assets."""
    if bounds.lowest >= 0:
        return bounds.highest
    return xp.minimum(bounds.gross / assets, max(bounds.highest, -bounds.lowest))


def usual_position(mandate: Mandate, bounds: Bounds, assets: Array) -> Array | float:
    """About what the mandate makes of a `full_position`. It sets the impact that is expected."""
    full = full_position(NP, bounds, assets)
    if mandate.target_volatility is None:
        return full
    loadings = mandate.loadings.reshape(*mandate.specific.shape, -1)
    variance = np.einsum("taf,taf->ta", loadings, loadings) + mandate.specific**2
    sharing = assets if bounds.lowest < 0 else 1
    return np.minimum(full, mandate.target_volatility / np.sqrt(sharing * variance + TINY))


def weights(xp: Backend, logits: Array, bounds: Bounds, assets: Array) -> Array:
    """`logits` are (seeds, 1 + assets, ...), cash first."""
    view = xp.tanh if bounds.lowest < 0 else xp.sigmoid
    return full_position(xp, bounds, assets) * view(logits[:, 1:] - logits[:, :1])


def standing(xp: Backend, held: Array, bounds: Bounds) -> Array:
    """From -1 to 1: which way each asset's logit must lean for its holding to stay."""
    share = held / xp.maximum(xp.largest(abs(held)), TINY**0.5)
    return share if bounds.lowest < 0 else 2 * share - 1


def crowding(xp: Backend, bounds: Bounds, assets: Array) -> Array | float:
    """What to add to the logit of cash, so that assets with no view do not overfill the book."""
    if bounds.lowest < 0:
        return 0.0
    return xp.log(xp.maximum(assets * bounds.highest / bounds.gross, 1.0))


def hurdle(logits: Array, bounds: Bounds) -> Array | float:
    """As `crowding`, but exact: only the best assets clear it, as many as fill the book."""
    if bounds.lowest < 0:
        return 0.0
    leads = logits[:, 1:] - logits[:, :1]
    places = (bounds.net or bounds.gross) / bounds.highest
    high = NP.largest(np.maximum(leads, 0)) + SATURATED
    # With `net`, the places are filled even by assets that the agent likes less than cash.
    low = -NP.largest(np.where(leads > -1e6, np.abs(leads), 0)) - SATURATED
    low = low if bounds.net else 0 * high
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        is_overfull = NP.total(NP.sigmoid(leads - middle)) > places
        low, high = np.where(is_overfull, middle, low), np.where(is_overfull, high, middle)
    return high


def without_dust(wanted: Array, bounds: Bounds) -> Array:
    if bounds.lowest < 0:
        return wanted
    return np.where(NP.total(wanted) < DUST * bounds.highest, 0.0, wanted)
