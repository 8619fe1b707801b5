"""A linear forecast from the agents' own features, traded when it outweighs the cost."""

from typing import NamedTuple

import numpy as np

from tapereader.baselines.definition import baseline
from tapereader.baselines.fitting import trial_bars, trial_wealth, walk_forward
from tapereader.baselines.orders import hold_the_best, place_orders
from tapereader.features.folds import Fold
from tapereader.features.windows import CLIP
from tapereader.market.market import Market

HORIZONS = (1, 3, 10)
"""Bars ahead to forecast. Costs make positions last, and then later returns matter too."""
SHARED_PENALTIES = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0)
"""Ridge's alpha for each example. On uncorrelated inputs, 1 halves the coefficients."""
OWN_PENALTIES = (0.03, 0.3, 1.0, 3.0, 10.0, 1000.0)
"""The same, on each asset's departure from the shared coefficients."""
BANDS = (4.0, 2.5, 1.75, 1.25, 1.0, 0.75, 0.5, 0.25, 0.0)
"""In units of the mean cost of a trade."""
MAX_FIT_VALUES = 30_000_000
"""Beyond so many inputs, only the latest bars are fitted."""


class Examples(NamedTuple):
    windows: np.ndarray
    """(bars, assets, inputs)"""
    outcomes: np.ndarray
    """(bars, assets), NaN where unknown."""


class Model(NamedTuple):
    coefficients: np.ndarray
    """(assets, inputs)"""
    intercept: float
    penalties: tuple[float, ...]

    def forecast(self, windows: np.ndarray) -> np.ndarray:
        # Unlike a matrix product, this rounds a row the same however many rows follow it.
        return np.einsum("tai,ai->ta", windows, self.coefficients) + self.intercept

    def error(self, examples: Examples) -> float:
        return np.nansum((self.forecast(examples.windows) - examples.outcomes) ** 2)


class Choice(NamedTuple):
    horizon: int
    penalties: tuple[float, ...]
    band: float


@baseline(single_asset=True, fitted=True)
def ridge(market: Market) -> np.ndarray:
    """Each fold chooses its settings, then refits on training and validation together."""

    def plan(fold: Fold, bars: range) -> np.ndarray:
        horizon, penalties, band = _choose(market, fold)
        past = _fitted_bars(market, fold, range(fold.train.start, fold.test_start))
        known = Examples(market.windows(fold.scaler, past), _returns_ahead(market, past, horizon))
        [model] = _add_own(known, _fit_shared(known, penalties[:1])[0], penalties[1:])
        scores = _scores(market, model, market.windows(fold.scaler, bars), bars)
        return hold_the_best(market, scores, band)

    return place_orders(market, market.test, walk_forward(market, plan))


def _choose(market: Market, fold: Fold) -> Choice:
    """Validation picks the penalties by error, and the horizon and band by wealth."""
    train, trial = _fitted_bars(market, fold, fold.train), trial_bars(market, fold.validation)
    train_windows = market.windows(fold.scaler, train)
    trial_windows = market.windows(fold.scaler, trial)
    cost = float(np.mean(market.tape.at(slice(trial.start, trial.stop - 1)).cost))
    wealth = {}
    for horizon in HORIZONS:
        model = _best_fit(
            Examples(train_windows, _returns_ahead(market, train, horizon)),
            Examples(trial_windows, _returns_ahead(market, trial, horizon)),
        )
        scores = _scores(market, model, trial_windows, trial)
        for band in dict.fromkeys(multiple * cost for multiple in BANDS):
            wanted = hold_the_best(market, scores, band)
            wealth[Choice(horizon, model.penalties, band)] = trial_wealth(market, trial, wanted)
    return max(wealth, key=wealth.__getitem__)


def _fitted_bars(market: Market, fold: Fold, bars: range) -> range:
    return bars[-max(1, MAX_FIT_VALUES // (len(fold.scaler.mean) * len(market.panel.symbols))) :]


def _scores(market: Market, model: Model, windows: np.ndarray, bars: range) -> np.ndarray:
    return np.where(market.panel.listed[bars.start : bars.stop], model.forecast(windows), np.nan)


def _best_fit(train: Examples, trial: Examples) -> Model:
    shared = min(_fit_shared(train, SHARED_PENALTIES), key=lambda model: model.error(trial))
    return min(_add_own(train, shared, OWN_PENALTIES), key=lambda model: model.error(trial))


def _fit_shared(examples: Examples, penalties: tuple[float, ...]) -> list[Model]:
    """For each penalty, one regression over all assets."""
    known = ~np.isnan(examples.outcomes)
    mean = examples.outcomes[known].mean() if known.any() else 0.0
    alphas = np.array(penalties) * known.sum()
    fits = _regress(examples.windows[known], examples.outcomes[known] - mean, alphas)
    return [
        Model(np.tile(fit, (known.shape[1], 1)), mean, (penalty,))
        for fit, penalty in zip(fits, penalties, strict=True)
    ]


def _add_own(examples: Examples, shared: Model, penalties: tuple[float, ...]) -> list[Model]:
    """For each penalty, the shared model plus a regression on what it misses of each asset."""
    missed = examples.outcomes - shared.forecast(examples.windows)
    if missed.shape[1] == 1:
        return [shared]
    alphas = np.array(penalties) * len(missed)
    fits = [
        _regress(examples.windows[known, asset], missed[known, asset], alphas)
        for asset, known in enumerate(~np.isnan(missed.T))
    ]
    return [
        Model(shared.coefficients + own, shared.intercept, (*shared.penalties, penalty))
        for own, penalty in zip(np.stack(fits, axis=1), penalties, strict=True)
    ]


def _regress(inputs: np.ndarray, outcomes: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """(alphas, inputs) coefficients. Outcomes are clipped, so one crash does not set them."""
    from sklearn.linear_model import ridge_regression

    if not len(outcomes):
        return np.zeros((len(alphas), inputs.shape[1]))
    limit = CLIP * outcomes.std()
    targets = np.tile(outcomes.clip(-limit, limit)[:, None], len(alphas))
    return ridge_regression(inputs.astype(float), targets, alphas).reshape(len(alphas), -1)


def _returns_ahead(market: Market, bars: range, horizon: int) -> np.ndarray:
    """Log return over cash from each bar's fill to a later fill. NaN if it ends after `bars`."""
    tape = market.tape.at(slice(bars.start, bars.stop - 1))
    first_leg, second_leg = np.log(tape.to_fill), np.log(tape.to_close)
    if tape.cash is not None:
        second_leg = second_leg - np.log(tape.cash)
    at_fill = np.cumsum(first_leg + second_leg, axis=0) - second_leg
    returns = np.full((len(bars), at_fill.shape[1]), np.nan)
    ahead = at_fill[horizon:] - at_fill[:-horizon]
    returns[: len(ahead)] = ahead
    return np.where(market.panel.quoted[bars.start : bars.stop], returns, np.nan)
