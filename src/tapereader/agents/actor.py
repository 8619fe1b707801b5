"""A trained model's policy, in NumPy. `decide` plays it over a test period, and `act` one bar."""

from copy import copy
from typing import Self

import numpy as np

from tapereader.agents.backend import Array, Parameters
from tapereader.agents.building import algorithm_for, running_plugins
from tapereader.agents.checks import check_plugins
from tapereader.agents.model import Model
from tapereader.agents.networks.base import Spaces
from tapereader.agents.networks.parameters import for_symbols
from tapereader.agents.policies.base import Known, allowed
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError


class Actor:
    def __init__(self, model: Model, symbols: tuple[str, ...] | None = None) -> None:
        """`symbols` are the model's, in their order, and any that listed after its training."""
        self.model, self.symbols = model, symbols or model.symbols
        self._last_used: dict[int, Parameters] = {}
        spaces = Spaces.of(model.features, model.folds[0].scaler)
        with running_plugins(model.settings):
            self.algorithm = algorithm_for(model.settings, spaces)
            self._declared = self.algorithm.policy.parameters(len(model.symbols))
            check_plugins(self.algorithm)
        shapes = {name: values.shape[2:] for name, values in model.weights.items()}
        if shapes != {name: tuple(one.shape) for name, one in self._declared.items()}:
            raise TapereaderError(
                f"The model's weights do not fit {model.settings.algorithm} with the network "
                f"{model.settings.network} as they now are. Train it again."
            )

    def afresh(self) -> Self:
        """A copy with a new policy, which remembers nothing that this one has seen."""
        other, settings = copy(self), self.model.settings
        with running_plugins(settings):
            other.algorithm = algorithm_for(settings, self.algorithm.spaces)
        return other

    def parameters(self, fold: int = -1) -> Parameters:
        """In 64 bits, so that rounding does not depend on how many bars are decided at once."""
        if fold not in self._last_used:
            saved = {name: own[fold].astype(float) for name, own in self.model.weights.items()}
            widened = for_symbols(self._declared, saved, self.model.symbols, self.symbols)
            self._last_used = {fold: widened}
        return self._last_used[fold]

    def known(self, prices: TrainingSet, fold: int = -1) -> Known:
        """Of every step. `.at(t)` is what `act` takes."""
        with running_plugins(self.model.settings):
            return self.algorithm.policy.known(prices, self.model.volatility[fold])

    def act(self, windows: Array, held: Array, known: Known, fold: int = -1) -> Array:
        """Each seed's target weights at one close. A row of NaN is no order.

        `windows` is (assets, inputs), scaled by the fold's scaler. `held` is (seeds, assets): the
        weights of each seed's own account at this close.
        """
        if self.algorithm.learns_while_trading:
            raise TapereaderError(
                "This agent goes on learning from each bar's rewards, so it cannot act on a window "
                "alone. Use `decide`, or train it without `online_steps`."
            )
        policy, parameters = self.algorithm.policy, self.parameters(fold)
        with running_plugins(self.model.settings):
            scores = policy.scores(parameters, windows[None])[..., 0]
            return allowed(policy.want(parameters, scores, held, known), known)


def average(targets: Array, held: Array, lowest: float = -1.0) -> Array:
    """What a user would trade: the mean over the seeds, which are on axis 0 of both arrays.

    A seed that places no order counts with what it holds. If none places one, there is no order.
    """
    holds = np.isnan(targets)
    mean = np.where(holds, held, targets).mean(axis=0)
    # A short's weight can drift past its limit, but an order may not ask for that.
    return np.where(holds.all(axis=0), np.nan, np.maximum(mean, min(lowest, -1)))
