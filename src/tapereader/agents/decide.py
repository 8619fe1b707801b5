"""A model's decisions over the test period, in NumPy. Backtests and signals both come from here."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from tapereader.agents import positions
from tapereader.agents.allocation import Allocator, Bars
from tapereader.agents.backend import NUMPY, Weights
from tapereader.agents.model import Model
from tapereader.agents.networks import for_symbols
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError
from tapereader.features.folds import decision_bars
from tapereader.market import ledger
from tapereader.market.market import Market
from tapereader.market.ops import Array
from tapereader.market.simulate import simulate
from tapereader.params.agents import PortfolioParams, QParams


class Decisions(NamedTuple):
    """Target weights at each test bar's close. A row of NaN is no order."""

    averaged: np.ndarray
    """(bars, assets): what a user would trade."""
    by_seed: np.ndarray
    """(seeds, bars, assets)."""


def decide(model: Model, market: Market) -> Decisions:
    _refuse_mismatch(model, market)
    prices = TrainingSet.of(market, len(market.panel))
    if isinstance(model.settings, QParams):
        return _decide_positions(model, model.settings, market, prices)
    assert isinstance(model.settings, PortfolioParams)
    by_seed = _allocate(model, Allocator(model.settings), market, prices)
    return Decisions(by_seed.mean(axis=0), by_seed)


def _decide_positions(
    model: Model, settings: QParams, market: Market, prices: TrainingSet
) -> Decisions:
    trade = positions.try_every_trade(prices.tape)
    reached = positions.positions_reached(trade, len(market.panel))
    position, stretches = [positions.FLAT] * settings.seeds, []
    for fold, bars in enumerate(decision_bars(model.folds, len(market.panel))):
        weights, volatility = _fold_weights(model, fold)
        if settings.online_steps:
            from tapereader.agents.online import values_learning_online  # needs TensorFlow

            values = values_learning_online(settings, weights, prices, model.folds[fold], bars)
        else:
            windows = market.windows(model.folds[fold].scaler, bars)
            values = positions.position_values(settings, weights, windows)
        switching = positions.switching_values(settings, market.rules, volatility)
        orders = np.empty((settings.seeds, len(bars)))
        for seed, own_values in enumerate(values):
            own_bars = reached[bars.start : bars.stop]
            held, chosen = positions.walk(own_values, switching, own_bars, position[seed])
            position[seed] = int(own_bars[-1, held[-1], chosen[-1]])
            orders[seed] = np.where(chosen == held, np.nan, positions.POSITIONS[chosen])
        stretches.append(orders)
    by_seed = np.concatenate(stretches, axis=1)[..., None]

    # A seed that holds counts with its present weight, and no order is placed if all hold.
    tape = prices.tape.at(slice(market.test.start, None))
    wanted = [np.where(np.isnan(own), simulate(own, tape).weights, own) for own in by_seed]
    all_hold = np.isnan(by_seed).all(axis=0)
    averaged = np.maximum(np.mean(wanted, axis=0), -1)  # a short drifts past -1, an order may not
    return Decisions(np.where(all_hold, np.nan, averaged), by_seed)


def _allocate(
    model: Model, allocator: Allocator, market: Market, prices: TrainingSet
) -> np.ndarray:
    known, cost = Bars.of(allocator.settings, prices), market.rules.cost
    held = np.zeros((model.settings.seeds, len(prices.symbols)))
    targets = np.empty((len(held), len(market.test), len(prices.symbols)))
    for fold, bars in enumerate(decision_bars(model.folds, len(market.panel))):
        weights, volatility = _fold_weights(model, fold)
        weights = for_symbols(weights, model.symbols, prices.symbols)
        scores = allocator.scores(weights, market.windows(model.folds[fold].scaler, bars))
        for offset, t in enumerate(bars):
            bar = known.at(t)
            target = allocator.decision(weights, scores[..., offset], held, bar, cost / volatility)
            targets[:, t - market.test.start] = target
            held = ledger.step(NUMPY, held, target, None, bar.tape).weights
    return targets


def _fold_weights(model: Model, fold: int) -> tuple[Weights, float]:
    """In 64 bits, so that rounding does not depend on how many bars are decided at once."""
    weights = {name: values[fold].astype(float) for name, values in model.weights.items()}
    return weights, float(weights.pop("volatility")[0])


def _refuse_mismatch(model: Model, market: Market) -> None:
    seen: Array = market.panel.quoted[: market.folds[-1].test_start].any(axis=0)
    if model.symbols != tuple(compress(market.panel.symbols, seen)):
        raise TapereaderError(
            f"The model was trained on {', '.join(model.symbols) or 'CartPole'}, "
            f"not on {', '.join(market.panel.symbols)}."
        )
    starts = [[fold.test_start for fold in owner.folds] for owner in (model, market)]
    if model.features != market.features or starts[0] != starts[1]:
        raise TapereaderError("The model was trained with other features or another test period.")
