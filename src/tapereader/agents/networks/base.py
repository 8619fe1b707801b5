"""What a network is, and the dense layer that most are made of. See docs/networks.md."""

from abc import ABC, abstractmethod
from annotationlib import Format, get_annotations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tapereader.agents.backend import Array, Backend, Parameters
from tapereader.agents.networks.parameters import Declared, Parameter, lecun_normal
from tapereader.params.agents import AgentParams, load_network
from tapereader.params.markets import FeatureParams

if TYPE_CHECKING:
    from tapereader.features.windows import Scaler

SMALL = 0.1
"""The gain of output layers and residual branches, so that training starts from indifference."""


class Spaces(NamedTuple):
    """The sizes of what an agent sees of one asset, and of what it may do."""

    bars: int
    channels: int
    actions: int = 3
    """For an agent that chooses among a few: on prices, short, flat and long."""
    latest: int = 0
    """Slow features and outside inputs, of which it sees only the latest value."""

    @classmethod
    def of(cls, features: FeatureParams, scaler: Scaler) -> Spaces:
        latest = len(scaler.mean) - features.window * features.windowed
        return cls(features.window, features.windowed, latest=latest)


class Network(ABC):
    """From one asset's window to a few numbers. Each row of a batch is a window of its own.

    A subclass's annotated attribute takes the value of the agent's setting of that name, if any.
    """

    flat = False
    """It takes its inputs as one list, whatever their bars. Otherwise each latest value comes as
    one more channel, which is the same on every bar."""

    def __init__(self, spaces: Spaces, widths: tuple[int, ...], outputs: int) -> None:
        self.observed = spaces.channels * spaces.bars + spaces.latest
        """How many values a window has. `run` takes these."""
        self._repeated = 0 if self.flat else spaces.latest
        self.bars, self.channels = spaces.bars, spaces.channels + self._repeated
        self.inputs, self.outputs = self.observed + self._repeated * (self.bars - 1), outputs
        self.widths = widths
        """A Q agent's `hidden`, or a portfolio agent's `width`, once and again for each block."""

    @abstractmethod
    def parameters(self) -> Declared:
        """What one seed learns."""

    @abstractmethod
    def __call__(self, xp: Backend, parameters: Parameters, x: Array) -> Array:
        """From (seeds, inputs, rows) to (seeds, outputs, rows).

        The inputs are the first channel's bars, oldest first, then the next channel's. If the
        network is `flat`, the latest values follow.
        """

    @property
    def activations(self) -> int:
        """About how many numbers training holds for each row."""
        return self.inputs + sum(one.shape[0] for one in self.parameters().values() if one.decay)

    def run(self, xp: Backend, parameters: Parameters, x: Array) -> Array:
        """A call on windows. `x` may have one entry on axis 0 that all seeds share."""
        if count := self._repeated:
            on_each_bar = x[:, -count:, None] * np.ones((self.bars, 1), "f")
            x = xp.join(
                [x[:, :-count], xp.reshape(on_each_bar, (x.shape[0], count * self.bars, -1))]
            )
        return self(xp, parameters, xp.for_each_seed(x, next(iter(parameters.values()))))


def make_network(
    settings: AgentParams, spaces: Spaces, widths: tuple[int, ...], outputs: int
) -> Network:
    """The network that `settings` name."""
    kind, given = load_network(settings.network), dict(settings)
    network = kind(spaces, widths, outputs)
    for name in options_of(kind) & given.keys():
        setattr(network, name, given[name])
    return network


def options_of(kind: type[Network]) -> set[str]:
    """The names of the settings that it would take. Their types may be unknown at run time."""
    return {name for base in kind.__mro__ for name in get_annotations(base, format=Format.STRING)}


def dense_layer(
    name: str, inputs: int, outputs: int, gain: float = 1.0, lasso: bool = False
) -> Declared:
    """The parameters of `dense`. With `lasso`, the setting `sparsity` can drop its inputs."""
    kernel = Parameter((outputs, inputs), lecun_normal(gain), True, (1,) if lasso else None)
    return {f"{name}.kernel": kernel, f"{name}.bias": Parameter((outputs, 1))}


def dense(xp: Backend, parameters: Parameters, name: str, x: Array) -> Array:
    return xp.affine(parameters[f"{name}.kernel"], x, parameters[f"{name}.bias"])
