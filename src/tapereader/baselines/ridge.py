"""A linear forecast from the agents' own features, traded when it outweighs the cost."""

from typing import NamedTuple

import numpy as np

from tapereader.baselines.fitting import trial_bars, trial_wealth, walk_forward
from tapereader.baselines.menu import is_listed
from tapereader.baselines.orders import hold_the_best, place_orders
from tapereader.features.folds import Fold
from tapereader.features.windows import CLIP
from tapereader.market.market import Market

HORIZONS = (1, 3, 10)
"""Bars ahead to forecast. Costs make positions last, and then later returns matter too."""
PENALTIES = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0)
"""Ridge's alpha for each example. On uncorrelated inputs, 1 halves the coefficients."""
BANDS = (4.0, 2.5, 1.75, 1.25, 1.0, 0.75, 0.5, 0.25, 0.0)
"""In units of the cost of a trade."""
MAX_FIT_VALUES = 30_000_000
"""Beyond so many inputs, only the latest bars are fitted."""


class Model(NamedTuple):
    coefficients: np.ndarray
    intercept: float

    def forecast(self, windows: np.ndarray) -> np.ndarray:
        # Unlike a matrix product, this rounds a row the same however many rows follow it.
        return np.einsum("...i,i", windows, self.coefficients) + self.intercept


def ridge(market: Market) -> np.ndarray:
    """One model serves all assets. Validation picks its settings, and it is then refitted."""
    listed = is_listed(market.panel)

    def scores(model: Model, windows: np.ndarray, bars: range) -> np.ndarray:
        return np.where(listed[bars.start : bars.stop], model.forecast(windows), np.nan)

    def plan(fold: Fold, bars: range) -> np.ndarray:
        trial = trial_bars(market, fold.validation)
        windows = market.windows(fold.scaler, trial)
        wealth = {}
        for horizon in HORIZONS:
            models = _fit(market, fold, fold.train, horizon, PENALTIES)
            outcomes = _returns_ahead(market, trial, horizon)
            errors = [np.nansum((model.forecast(windows) - outcomes) ** 2) for model in models]
            best = int(np.argmin(errors))
            forecast = scores(models[best], windows, trial)
            for band in dict.fromkeys(multiple * market.rules.cost for multiple in BANDS):
                wanted = hold_the_best(market, forecast, band)
                wealth[horizon, PENALTIES[best], band] = trial_wealth(market, trial, wanted)
        horizon, penalty, band = max(wealth, key=wealth.__getitem__)
        [model] = _fit(market, fold, range(fold.train.start, fold.test_start), horizon, (penalty,))
        return hold_the_best(market, scores(model, market.windows(fold.scaler, bars), bars), band)

    return place_orders(market, market.test, walk_forward(market, plan))


def _fit(
    market: Market, fold: Fold, bars: range, horizon: int, penalties: tuple[float, ...]
) -> list[Model]:
    from sklearn.linear_model import Ridge

    inputs = len(fold.scaler.mean)
    bars = bars[-max(1, MAX_FIT_VALUES // (inputs * len(market.panel.symbols))) :]
    outcomes = _returns_ahead(market, bars, horizon)
    known = ~np.isnan(outcomes)
    if not known.any():
        return [Model(np.zeros(inputs), 0.0)] * len(penalties)
    limit = CLIP * outcomes[known].std()
    targets = np.tile(outcomes[known].clip(-limit, limit)[:, None], len(penalties))
    fitted = Ridge(alpha=np.array(penalties) * len(targets), copy_X=False).fit(
        market.windows(fold.scaler, bars)[known].astype(float), targets
    )
    return list(map(Model, fitted.coef_.reshape(-1, inputs), np.ravel(fitted.intercept_)))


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
