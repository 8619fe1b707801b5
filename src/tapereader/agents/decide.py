"""A model's decisions over the test period, in NumPy. Backtests and signals both come from here."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from tapereader.agents.actor import Actor, average
from tapereader.agents.building import running_plugins
from tapereader.agents.model import Model
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError
from tapereader.features.folds import decision_bars
from tapereader.market.market import Market
from tapereader.market.simulate import simulate


class Decisions(NamedTuple):
    """Target weights at each test bar's close. A row of NaN is no order."""

    averaged: np.ndarray
    """(bars, assets): what a user would trade."""
    by_seed: np.ndarray
    """(seeds, bars, assets)."""


def decide(model: Model, market: Market) -> Decisions:
    refuse_mismatch(model, market)
    prices = TrainingSet.of(market, len(market.panel))
    by_seed = _targets(Actor(model, market.rules, prices.symbols), prices)
    if not np.isnan(by_seed).any():
        return Decisions(average(by_seed, by_seed), by_seed)
    tape = prices.tape.at(slice(market.test.start, None))
    held = np.array([simulate(orders, tape).weights for orders in by_seed])
    return Decisions(average(by_seed, held), by_seed)


def _targets(actor: Actor, prices: TrainingSet) -> np.ndarray:
    """Each seed trades an account of its own, which passes from one fold's model to the next."""
    model, algorithm = actor.model, actor.algorithm
    held, by_fold = np.zeros((model.settings.seeds, len(prices.symbols))), []
    known = actor.known(prices.log_closes, prices.listed)
    with running_plugins(model.settings):
        for fold, bars in enumerate(decision_bars(model.folds, len(prices.channels))):
            parameters, rows = actor.parameters(fold), slice(bars.start, bars.stop)
            scores = algorithm.test_scores(parameters, prices, model.folds[fold], bars)
            in_fold = known.at(rows)._replace(volatility=model.volatility[fold])
            tape = prices.tape.at(rows)
            targets, held = algorithm.policy.rollout(parameters, scores, held, in_fold, tape)
            by_fold.append(targets)
    return np.concatenate(by_fold, axis=1)


def refuse_mismatch(model: Model, market: Market) -> None:
    seen = np.asarray(market.panel.quoted[: market.folds[-1].test_start].any(axis=0))
    if model.symbols != tuple(compress(market.panel.symbols, seen)):
        raise TapereaderError(
            f"The model was trained on {', '.join(model.symbols) or 'no prices'}, "
            f"not on {', '.join(market.panel.symbols)}."
        )
    starts = [[fold.test_start for fold in owner.folds] for owner in (model, market)]
    if model.features != market.features or starts[0] != starts[1]:
        raise TapereaderError("The model was trained with other features or another test period.")
