"""A linear forecast from the agents' own features, traded when it outweighs the cost."""

from typing import NamedTuple

import numpy as np

from tapereader.baselines.definition import baseline
from tapereader.baselines.forecasting import (
    Examples,
    Learner,
    Model,
    Split,
    clipped,
    trade_forecasts,
)
from tapereader.market.market import Market

SHARED_PENALTIES = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0)
"""Ridge's alpha for each example. On uncorrelated inputs, 1 halves the coefficients."""
OWN_PENALTIES = (0.03, 0.3, 1.0, 3.0, 10.0, 1000.0)
"""The same, on each asset's departure from the shared coefficients."""


class Linear(NamedTuple):
    coefficients: np.ndarray
    """(assets, inputs)"""
    intercept: float

    def forecast(self, windows: np.ndarray) -> np.ndarray:
        # Unlike a matrix product, this rounds a row the same however many rows follow it.
        return np.einsum("tai,ai->ta", windows, self.coefficients) + self.intercept


@baseline(single_asset=True, fitted=True)
def ridge(market: Market) -> np.ndarray:
    return trade_forecasts(market, Learner(_tune, _fit))


def _tune(splits: list[Split]) -> tuple[tuple[float, float], list[Model]]:
    shared = [_fit_shared(split.train, SHARED_PENALTIES) for split in splits]
    first = _best(shared, splits)
    own = [
        _add_own(split.train, models[first], OWN_PENALTIES)
        for split, models in zip(splits, shared, strict=True)
    ]
    second = _best(own, splits)
    return (SHARED_PENALTIES[first], OWN_PENALTIES[second]), [models[second] for models in own]


def _best(models: list[list[Linear]], splits: list[Split]) -> int:
    """The place of the best in each split's list of models."""
    errors = [
        [np.nansum((model.forecast(trial.windows) - trial.outcomes) ** 2) for model in own]
        for own, (_, trial) in zip(models, splits, strict=True)
    ]
    return int(np.sum(errors, axis=0).argmin())


def _fit(examples: Examples, penalties: tuple[float, float]) -> Model:
    return _add_own(examples, _fit_shared(examples, penalties[:1])[0], penalties[1:])[0]


def _fit_shared(examples: Examples, penalties: tuple[float, ...]) -> list[Linear]:
    """For each penalty, one regression over all assets."""
    known = ~np.isnan(examples.outcomes)
    mean = examples.outcomes[known].mean() if known.any() else 0.0
    alphas = np.array(penalties) * known.sum()
    fits = _regress(examples.windows[known], examples.outcomes[known] - mean, alphas)
    return [Linear(np.tile(fit, (known.shape[1], 1)), mean) for fit in fits]


def _add_own(examples: Examples, shared: Linear, penalties: tuple[float, ...]) -> list[Linear]:
    """For each penalty, the shared model plus a regression on what it misses of each asset."""
    missed = examples.outcomes - shared.forecast(examples.windows)
    if missed.shape[1] == 1:
        return [shared]
    alphas = np.array(penalties) * len(missed)
    fits = [
        _regress(examples.windows[known, asset], missed[known, asset], alphas)
        for asset, known in enumerate(~np.isnan(missed.T))
    ]
    return [Linear(shared.coefficients + own, shared.intercept) for own in np.stack(fits, axis=1)]


def _regress(inputs: np.ndarray, outcomes: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """(alphas, inputs) coefficients."""
    from sklearn.linear_model import ridge_regression

    if not len(outcomes):
        return np.zeros((len(alphas), inputs.shape[1]))
    targets = np.tile(clipped(outcomes)[:, None], len(alphas))
    return ridge_regression(inputs.astype(float), targets, alphas).reshape(len(alphas), -1)
