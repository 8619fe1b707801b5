"""Paper 1's residual network.

Its first convolution spans the whole window and the rest are 1x1, so all are written as matrix
products, which run three times faster.
"""

from tapereader.agents.backend import Array, Backend, Parameters
from tapereader.agents.networks.base import SMALL, Network, dense, dense_layer
from tapereader.agents.networks.parameters import Declared


class Residual(Network):
    """The first width is that of the input layer. Each later one is that of a block."""

    flat = True

    def parameters(self) -> Declared:
        width, *blocks = self.widths
        declared = dense_layer("layer0", self.inputs, width, lasso=True)
        for block, inner in enumerate(blocks):
            declared |= dense_layer(f"block{block}a", width, inner)
            declared |= dense_layer(f"block{block}b", inner, width, SMALL)
        return declared | dense_layer("output", width, self.outputs, SMALL)

    def __call__(self, xp: Backend, parameters: Parameters, x: Array) -> Array:
        x = xp.relu(dense(xp, parameters, "layer0", x))
        for block in range(len(self.widths) - 1):
            inner = xp.relu(dense(xp, parameters, f"block{block}a", x))
            x = xp.relu(x + dense(xp, parameters, f"block{block}b", inner))
        return dense(xp, parameters, "output", x)
