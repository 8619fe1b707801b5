"""One network for every asset of a portfolio, as in paper 1."""

from dataclasses import dataclass

from tapereader.agents.backend import Array, Backend, Parameters
from tapereader.agents.networks.base import Network
from tapereader.agents.networks.parameters import Declared, Parameter, together


@dataclass(frozen=True)
class PerAsset:
    network: Network
    own_terms: bool
    """Whether each asset's first output also has a linear term of its own, from zero."""

    def parameters(self, assets: int) -> Declared:
        if not self.own_terms:
            return self.network.parameters()
        # Both axes tell inputs apart, so each value is a group of its own: the plain lasso.
        kernel = Parameter(
            (self.network.observed, assets), decay=True, lasso_axes=(0, 1), asset_axis=1
        )
        bias = Parameter((1, assets), lasso_axes=(0, 1), asset_axis=1)
        return together(self.network.parameters(), {"own.kernel": kernel, "own.bias": bias})

    def __call__(self, xp: Backend, parameters: Parameters, windows: Array) -> list[Array]:
        """From (seeds, inputs, assets, ...) to a (seeds, assets, ...) array for each output."""
        seeds, inputs, assets, *rows = windows.shape
        x = self.network.run(xp, parameters, xp.reshape(windows, (seeds, inputs, -1)))
        first, *others = xp.unstack(xp.reshape(x, (-1, self.network.outputs, assets, *rows)))
        if self.own_terms:
            over_rows = (..., *[None] * len(rows))
            kernel, bias = parameters["own.kernel"][over_rows], parameters["own.bias"][over_rows]
            first = first + (xp.total(windows * kernel) + bias)[:, 0]
        return [xp.once(output) for output in (first, *others)]
