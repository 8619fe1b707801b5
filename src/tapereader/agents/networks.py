"""The two networks. Weights and inputs have the seeds on their first axis."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tapereader.agents.backend import Backend, Weights
from tapereader.market.ops import Array

INPUT_LAYER = "layer0"
OWN_TERMS = ("own.kernel", "own.bias")
_SMALL = 0.1
"""Output layers and residual branches start near zero, so training starts from indifference."""


@dataclass(frozen=True)
class QNetwork:
    """Dense layers from (seeds, inputs, rows) to (seeds, actions, rows)."""

    hidden: tuple[int, ...]
    actions: int
    dueling: bool = False
    normalise: bool = False
    regime_layer: bool = False

    def initialise(self, rng: np.random.Generator, inputs: int) -> Weights:
        """One seed's weights."""
        weights: Weights = {}
        for depth, shape in enumerate(pairwise((inputs, *self.hidden))):
            weights |= _new_layer(rng, f"layer{depth}", *shape)
        width = self.hidden[-1]
        if self.regime_layer:
            weights |= _new_layer(rng, "regime", width, 3) | _new_layer(rng, "choice", 3, width)
        return weights | _new_layer(rng, "output", width, self.actions + self.dueling, _SMALL)

    def __call__(self, xp: Backend, weights: Weights, x: Array) -> Array:
        for depth, width in enumerate(self.hidden):
            x = _dense(xp, weights, f"layer{depth}", x)
            if self.normalise:
                x = x * xp.rsqrt(xp.total(x * x) / width + 1e-6)
            x = xp.relu(x)
        if self.regime_layer:
            logits = _dense(xp, weights, "regime", x)
            bullish_bearish_stable = (1 + xp.tanh(logits / 2)) / 2  # sigmoid
            x = xp.relu(_dense(xp, weights, "choice", bullish_bearish_stable))
        x = _dense(xp, weights, "output", x)
        if not self.dueling:
            return x
        value, advantage = x[:, :1], x[:, 1:]
        return value + advantage - xp.total(advantage) / self.actions


@dataclass(frozen=True)
class ResidualNetwork:
    """Paper 1's network, from (seeds, inputs, assets, ...) to outputs of (seeds, assets, ...).

    Every asset goes through the same weights. A convolution across the whole window, and a 1x1
    convolution, are then both plain matrix products, which run three times faster.
    With `own_terms`, each asset's first output also has a linear term of its own, from zero.
    """

    width: int
    blocks: int
    own_terms: bool
    outputs: int = 1

    def initialise(self, rng: np.random.Generator, assets: int, inputs: int) -> Weights:
        """One seed's weights."""
        weights = _new_layer(rng, INPUT_LAYER, inputs, self.width)
        if self.own_terms:
            weights["own.kernel"] = np.zeros((inputs, assets), np.float32)
            weights["own.bias"] = np.zeros((1, assets), np.float32)
        for block in range(self.blocks):
            weights |= _new_layer(rng, f"block{block}a", self.width, self.width)
            weights |= _new_layer(rng, f"block{block}b", self.width, self.width, _SMALL)
        return weights | _new_layer(rng, "output", self.width, self.outputs, _SMALL)

    def __call__(self, xp: Backend, weights: Weights, windows: Array) -> list[Array]:
        seeds, inputs, assets, *rows = windows.shape
        x = xp.relu(_dense(xp, weights, INPUT_LAYER, xp.reshape(windows, (seeds, inputs, -1))))
        for block in range(self.blocks):
            inner = xp.relu(_dense(xp, weights, f"block{block}a", x))
            x = xp.relu(x + _dense(xp, weights, f"block{block}b", inner))
        x = xp.reshape(_dense(xp, weights, "output", x), (-1, self.outputs, assets, *rows))
        first, *others = xp.unstack(x)
        if self.own_terms:
            kernel, bias = (weights[name][(..., *[None] * len(rows))] for name in OWN_TERMS)
            first = first + (xp.total(windows * kernel) + bias)[:, 0]
        return [xp.once(output) for output in (first, *others)]


def for_symbols(weights: Weights, trained: tuple[str, ...], symbols: tuple[str, ...]) -> Weights:
    """The same weights for more assets. One that listed after training has no term of its own."""
    widened = dict(weights)
    for name in weights.keys() & OWN_TERMS:
        widened[name] = np.zeros((*weights[name].shape[:-1], len(symbols)), weights[name].dtype)
        widened[name][..., np.isin(symbols, trained)] = weights[name]
    return widened


def _dense(xp: Backend, weights: Weights, name: str, x: Array) -> Array:
    return xp.affine(weights[f"{name}.kernel"], x, weights[f"{name}.bias"])


def _new_layer(
    rng: np.random.Generator, name: str, inputs: int, outputs: int, gain: float = 1.0
) -> Weights:
    kernel = rng.standard_normal((inputs, outputs)).T * gain / np.sqrt(inputs)
    return {f"{name}.kernel": np.float32(kernel), f"{name}.bias": np.zeros((outputs, 1), "f")}
