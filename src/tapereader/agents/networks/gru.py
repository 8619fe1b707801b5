"""A gated recurrent unit (Cho et al., 2014) that reads the window from its oldest bar on."""

from itertools import pairwise

from tapereader.agents.backend import Array, Backend, Parameters
from tapereader.agents.networks.base import SMALL, Network, dense, dense_layer
from tapereader.agents.networks.parameters import Declared

GATES = ("reset", "update", "candidate")


class GRU(Network):
    """The first width is that of the state. Each later one is a dense layer on the last state."""

    def parameters(self) -> Declared:
        width = self.widths[0]
        declared: Declared = {}
        for gate in GATES:
            declared |= dense_layer(f"{gate}.bar", self.channels, width, lasso=True)
            declared |= dense_layer(f"{gate}.state", width, width)
        for depth, shape in enumerate(pairwise(self.widths)):
            declared |= dense_layer(f"layer{depth}", *shape)
        return declared | dense_layer("output", self.widths[-1], self.outputs, SMALL)

    def __call__(self, xp: Backend, parameters: Parameters, x: Array) -> Array:
        def step(state: Array, bar: Array) -> Array:
            b_reset, b_update, b_new = (dense(xp, parameters, f"{g}.bar", bar) for g in GATES)
            s_reset, s_update, s_new = (dense(xp, parameters, f"{g}.state", state) for g in GATES)
            reset, update = xp.sigmoid(b_reset + s_reset), xp.sigmoid(b_update + s_update)
            return update * state + (1 - update) * xp.tanh(b_new + reset * s_new)

        seeds, _, rows = x.shape
        zeros = 0 * parameters["update.state.bias"] * x[:, :1]  # (seeds, width, rows)
        x = xp.recur(step, zeros, xp.reshape(x, (seeds, self.channels, self.bars, rows)))
        for depth in range(len(self.widths) - 1):
            x = xp.relu(dense(xp, parameters, f"layer{depth}", x))
        return dense(xp, parameters, "output", x)

    @property
    def activations(self) -> int:
        return super().activations + self.bars * 2 * len(GATES) * self.widths[0]
