"""What `ridge` and `boosted` share: forecasts from the agents' features, walked forward."""

from collections.abc import Callable, Hashable
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple, Protocol

import numpy as np

from tapereader.baselines.fitting import trial_bars, trial_wealth, walk_forward
from tapereader.baselines.orders import hold_the_best, place_orders, rebalancing_period
from tapereader.baselines.sizing import sizes_by_risk
from tapereader.baselines.trader import Forecast, Trader, with_lead
from tapereader.baselines.universe import cash_to_beat
from tapereader.features.folds import Fold
from tapereader.features.windows import CLIP
from tapereader.market.ledger import trade_cost
from tapereader.market.market import Market
from tapereader.market.ops import NUMPY

HORIZONS = (1, 3, 10)
"""Bars ahead to forecast. Costs make positions last, and then later returns matter too."""
BANDS = (4.0, 2.5, 1.75, 1.25, 1.0, 0.75, 0.5, 0.25, 0.0)
"""In units of the cost of a trade."""
SLOW_HORIZONS = (21, 5, 1)
"""For books that are sized by risk. None is shorter than the rebalancing period."""
BLOCKS = 3
MAX_FIT_VALUES = 30_000_000
"""Beyond so many inputs, only the latest bars are fitted."""


class Model(Protocol):
    def forecast(self, windows: np.ndarray) -> np.ndarray:
        """(bars, assets), from (bars, assets, inputs)."""


class Examples(NamedTuple):
    windows: np.ndarray
    """(bars, assets, inputs)"""
    outcomes: np.ndarray
    """(bars, assets), NaN where unknown."""


class Split(NamedTuple):
    train: Examples
    trial: Examples


class Learner[S: Hashable](NamedTuple):
    tune: Callable[[list[Split]], tuple[S, list[Model]]]
    """The settings that forecast the trials best, and each split's model with them."""
    fit: Callable[[Examples, S], Model]


def trade_forecasts[S: Hashable](market: Market, learner: Learner[S]) -> np.ndarray:
    """Each fold chooses its settings, then refits on training and validation together."""
    if not sizes_by_risk(market):
        wanted = walk_forward(market, lambda fold, bars: _all_in(market, learner, fold, bars))
        return place_orders(market, market.test, wanted)
    trader = Trader(market)
    wanted = walk_forward(market, lambda fold, bars: _by_risk(trader, learner, fold, bars))
    return trader.orders(market.test, wanted)


def clipped(outcomes: np.ndarray) -> np.ndarray:
    """So that one crash does not set a model."""
    limit = CLIP * outcomes.std()
    return outcomes.clip(-limit, limit)


def _all_in[S: Hashable](
    market: Market, learner: Learner[S], fold: Fold, bars: range
) -> np.ndarray:
    """Validation picks the model by error, and the horizon and band by wealth."""

    def examples(windows: np.ndarray, bars: range, horizon: int) -> Examples:
        return Examples(windows, _returns_ahead(market, bars, horizon))

    def scores(model: Model, windows: np.ndarray, bars: range) -> np.ndarray:
        return np.where(
            market.panel.listed[bars.start : bars.stop], model.forecast(windows), np.nan
        )

    train, trial = _fitted_bars(market, fold, fold.train), trial_bars(market, fold.validation)
    train_windows, trial_windows = (market.windows(fold.scaler, own) for own in (train, trial))
    wealth = {}
    period = rebalancing_period(market, train)
    paid = trade_cost(NUMPY, 0.0, 1.0, market.tape.at(slice(trial.start, trial.stop)))
    cost = np.median(paid, axis=0) if np.ndim(paid) else paid
    for horizon in dict.fromkeys(max(own, period) for own in HORIZONS):
        split = Split(
            examples(train_windows, train, horizon), examples(trial_windows, trial, horizon)
        )
        settings, [model] = learner.tune([split])
        forecast = scores(model, trial_windows, trial)
        for band in BANDS if np.any(cost) else BANDS[:1]:
            wanted = hold_the_best(market, forecast, band * cost)
            wealth[horizon, settings, band] = trial_wealth(market, trial, wanted)
    horizon, settings, band = max(wealth, key=wealth.__getitem__)
    del train_windows, split
    past = _fitted_bars(market, fold, range(fold.train.start, fold.test_start))
    model = learner.fit(examples(market.windows(fold.scaler, past), past, horizon), settings)
    return hold_the_best(
        market, scores(model, market.windows(fold.scaler, bars), bars), band * cost
    )


def _by_risk[S: Hashable](
    trader: Trader, learner: Learner[S], fold: Fold, bars: range
) -> np.ndarray:
    """Forecast returns in units of risk, and choose on forecasts for all of the earlier bars.

    A slow signal cannot be told from luck in one validation period. So each block of the past is
    forecast by a model that was fitted on the others.
    """
    market = trader.market
    past = _fitted_bars(market, fold, range(fold.train.start, fold.test_start))
    windows, trial = _by_own_risk(trader, fold, past, past), trial_bars(market, past)
    period, longest = rebalancing_period(market, past), max(len(past) // (4 * BLOCKS), 1)

    def forecast(ratios: list[np.ndarray], horizons: tuple[int, ...], bars: range) -> Forecast:
        returns = np.mean(ratios, axis=0) * trader.risk[bars.start : bars.stop]
        return Forecast(returns, median_low(horizons))

    horizons = tuple(dict.fromkeys(min(max(own, period), longest) for own in SLOW_HORIZONS))
    fits, held_out = {}, {}
    for horizon in horizons:
        returns = np.expm1(_returns_ahead(market, past, horizon)) / horizon
        known = Examples(windows, returns / trader.risk[past.start : past.stop])
        splits = _purged_splits(known, horizon)
        settings, models = learner.tune(splits)
        blocks = [
            model.forecast(own.trial.windows) for model, own in zip(models, splits, strict=True)
        ]
        fits[horizon], held_out[horizon] = (known, settings), np.vstack(blocks)[-len(trial) :]
    choices = [horizons, *((own,) for own in horizons)]
    chosen, style = trader.choose(
        {own: forecast([held_out[horizon] for horizon in own], own, trial) for own in choices},
        trial,
    )
    longer = with_lead(bars)
    windows = _by_own_risk(trader, fold, past, longer)
    ratios = [learner.fit(*fits[horizon]).forecast(windows) for horizon in chosen]
    return trader.wanted(forecast(ratios, chosen, longer), longer, style)[-len(bars) :]


def _by_own_risk(trader: Trader, fold: Fold, past: range, bars: range) -> np.ndarray:
    """The windows, with prices rescaled so that a bond's moves count for as much as oil's."""
    windows, features = trader.market.windows(fold.scaler, bars), trader.market.features
    prices = slice(features.window * len(features.prices))
    risks = trader.risk[past.start : past.stop]
    usual = np.sqrt(np.nansum(np.square(risks)) / max(np.isfinite(risks).sum(), 1))
    windows[:, :, prices] += fold.scaler.mean[prices] / fold.scaler.scale[prices]
    windows[:, :, prices] *= np.nan_to_num(usual / trader.risk[bars.start : bars.stop, :, None])
    return windows.clip(-CLIP, CLIP, out=windows)


def _purged_splits(known: Examples, horizon: int) -> list[Split]:
    """No outcome that a model learns from shares a bar with one of its trial's."""
    windows, outcomes = known
    splits = []
    for start, stop in pairwise(len(outcomes) * block // BLOCKS for block in range(BLOCKS + 1)):
        others = outcomes.copy()
        others[max(start - horizon, 0) : stop + horizon] = np.nan
        trial = Examples(windows[start:stop], outcomes[start:stop])
        splits.append(Split(Examples(windows, others), trial))
    return splits


def _fitted_bars(market: Market, fold: Fold, bars: range) -> range:
    return bars[-max(1, MAX_FIT_VALUES // (len(fold.scaler.mean) * len(market.panel.symbols))) :]


def _returns_ahead(market: Market, bars: range, horizon: int) -> np.ndarray:
    """Log return over cash from each bar's fill to a later fill. NaN if it ends after `bars`."""
    rows = slice(bars.start, bars.stop - 1)
    first_leg, second_leg = np.log(market.tape.to_fill[rows]), np.log(market.tape.to_close[rows])
    if (cash := cash_to_beat(market)) is not None:
        second_leg = second_leg - np.log(cash[rows])
    at_fill = np.cumsum(first_leg + second_leg, axis=0) - second_leg
    returns = np.full((len(bars), at_fill.shape[1]), np.nan)
    ahead = at_fill[horizon:] - at_fill[:-horizon]
    returns[: len(ahead)] = ahead
    return np.where(market.panel.quoted[bars.start : bars.stop], returns, np.nan)
