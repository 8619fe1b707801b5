"""A model's decisions over the test period, in NumPy. Backtests and signals both come from here."""

from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from tapereader.agents.actor import Actor, average
from tapereader.agents.building import plugins_label, running_plugins
from tapereader.agents.decision_checks import refuse_look_ahead, refuse_unfit_targets
from tapereader.agents.model import Model
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError, about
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
    actor = Actor(model, market.rules, prices.symbols)
    scores = _scores(actor, prices)
    by_seed = _targets(actor, prices, scores)
    if _is_users(type(actor.algorithm.policy)) or _is_users(actor.algorithm.test_scores):
        with about(plugins_label(model.settings)):
            refuse_unfit_targets(by_seed, market)
            refuse_look_ahead(by_seed, market, partial(_targets_until, actor, prices, scores))
    if not np.isnan(by_seed).any():
        return Decisions(average(by_seed, by_seed), by_seed)
    tape = prices.tape.at(slice(market.test.start, None))
    held = np.array([simulate(orders, tape).weights for orders in by_seed])
    return Decisions(average(by_seed, held), by_seed)


def _scores(actor: Actor, prices: TrainingSet) -> list[np.ndarray]:
    """Of each fold's test bars."""
    folds = actor.model.folds
    with running_plugins(actor.model.settings):
        return [
            actor.algorithm.test_scores(actor.parameters(fold), prices, folds[fold], bars)
            for fold, bars in enumerate(_test_bars(actor, prices))
        ]


def _targets(actor: Actor, prices: TrainingSet, scores: list[np.ndarray]) -> np.ndarray:
    """Each seed trades an account of its own, which passes from one fold's model to the next."""
    model, policy = actor.model, actor.algorithm.policy
    held, by_fold = np.zeros((model.settings.seeds, len(prices.symbols))), []
    known = actor.known(prices.log_closes, prices.listed)
    with running_plugins(model.settings):
        for fold, bars in enumerate(_test_bars(actor, prices)):
            rows, own = slice(bars.start, bars.stop), scores[fold][..., : len(bars)]
            in_fold = known.at(rows)._replace(volatility=model.volatility[fold])
            tape = prices.tape.at(rows)
            targets, held = policy.rollout(actor.parameters(fold), own, held, in_fold, tape)
            by_fold.append(targets)
    return np.concatenate(by_fold, axis=1)


def _targets_until(
    actor: Actor, prices: TrainingSet, scores: list[np.ndarray], bar: int
) -> np.ndarray:
    """Decide again without the later bars."""
    actor, prices = actor.afresh(), prices.cut_after(bar)
    # Our own learning while trading is slow to repeat, and the tests show that it is causal.
    if _is_users(actor.algorithm.test_scores) or not actor.algorithm.learns_while_trading:
        scores = _scores(actor, prices)
    return _targets(actor, prices, scores)


def _test_bars(actor: Actor, prices: TrainingSet) -> list[range]:
    bars = len(prices.channels)
    return decision_bars(tuple(one for one in actor.model.folds if one.test_start < bars), bars)


def _is_users(code: object) -> bool:
    return not code.__module__.startswith("tapereader.")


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
