"""Dense layers with ReLU: both papers' Q-network."""

from itertools import pairwise

from tapereader.agents.backend import Array, Backend, Parameters
from tapereader.agents.networks.base import SMALL, Network, dense, dense_layer
from tapereader.agents.networks.parameters import Declared

REGIMES = 3
"""Bullish, bearish and stable."""


class MLP(Network):
    flat = True
    normalise: bool = False
    regime_layer: bool = False

    def parameters(self) -> Declared:
        declared: Declared = {}
        for depth, (inputs, width) in enumerate(pairwise((self.inputs, *self.widths))):
            declared |= dense_layer(f"layer{depth}", inputs, width, lasso=depth == 0)
        if self.regime_layer:
            declared |= dense_layer("regime", self.widths[-1], REGIMES)
            declared |= dense_layer("choice", REGIMES, self.widths[-1])
        return declared | dense_layer("output", self.widths[-1], self.outputs, SMALL)

    def __call__(self, xp: Backend, parameters: Parameters, x: Array) -> Array:
        for depth, width in enumerate(self.widths):
            x = dense(xp, parameters, f"layer{depth}", x)
            if self.normalise:
                x = x * xp.rsqrt(xp.total(x * x) / width + 1e-6)
            x = xp.relu(x)
        if self.regime_layer:
            regimes = xp.sigmoid(dense(xp, parameters, "regime", x))
            x = xp.relu(dense(xp, parameters, "choice", regimes))
        return dense(xp, parameters, "output", x)
