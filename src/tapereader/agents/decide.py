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
    limited: float
    """The share of the seeds' orders that the limits changed."""


def decide(model: Model, market: Market) -> Decisions:
    refuse_mismatch(model, market)
    prices = TrainingSet.of(market, len(market.panel))
    actor = Actor(model, prices.symbols)
    scores = _scores(actor, prices)
    wanted = _targets(actor, prices, scores)
    if _is_users(type(actor.algorithm.policy)) or _is_users(actor.algorithm.test_scores):
        with about(plugins_label(model.settings)):
            refuse_unfit_targets(wanted, market)
            refuse_look_ahead(wanted, market, partial(_targets_until, actor, prices, scores))
    orders = [market.orders(own) for own in wanted]
    held = by_seed = np.array([own.decisions for own in orders])
    if (np.isnan(by_seed).any(axis=0) != np.isnan(by_seed).all(axis=0)).any():
        tape = prices.tape.at(slice(market.test.start, None))
        held = np.array([simulate(own, tape).weights for own in by_seed])
    # Seeds that disagree have less risk together than each has alone.
    averaged = market.orders(average(by_seed, held, market.bounds.lowest)).decisions
    return Decisions(averaged, by_seed, float(np.mean([own.share_limited for own in orders])))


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
    held, known = np.zeros((model.settings.seeds, len(prices.symbols))), actor.known(prices)
    first, due = model.folds[0].test_start, np.arange(len(prices.listed))[prices.due]
    wanted = np.full((len(held), *prices.listed[first:].shape), np.nan)
    with running_plugins(model.settings):
        for fold, bars in enumerate(_test_bars(actor, prices)):
            steps = slice(prices.steps(bars).start, prices.steps(bars).stop)
            own = scores[fold][..., due[steps] - bars.start]
            in_fold = known.at(steps)._replace(volatility=model.volatility[fold])
            tape, rows = prices.step_tape.at(steps), due[steps] - first
            wanted[:, rows], held = policy.rollout(actor.parameters(fold), own, held, in_fold, tape)
    return wanted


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
