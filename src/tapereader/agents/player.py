"""A trained agent in a Gymnasium environment, one observation at a time.

An agent trades the average of its seeds, and each seed decides from an account of its own. An
observation shows only the whole account, so the seeds' holdings are kept here.
"""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from tapereader.agents.actor import Actor, average
from tapereader.agents.backend import Array
from tapereader.agents.building import running_plugins
from tapereader.agents.model import Model
from tapereader.agents.policies.base import Known, place_orders
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError
from tapereader.market.market import Market
from tapereader.params.markets import Rules

NEGLIGIBLE = 1e-9
PROBE_BARS = 300
DATED_RULES = ("limits", "target_volatility", "rebalance", "instruments", "capital")


class Situation(NamedTuple):
    held: Array
    """(seeds, assets)."""
    known: Known
    fold: int


class Player:
    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.held = np.zeros((actor.model.settings.seeds, len(actor.symbols)))
        """By each seed, at the last close."""
        self.targets = np.full_like(self.held, np.nan)

    def order(self, windows: Array, situation: Situation) -> Array:
        """Target weights, or NaN for no order."""
        self.held = situation.held
        self.targets = self.actor.act(windows, *situation)
        bounds = situation.known.mandate.bounds
        return average(self.targets, self.held, bounds.lowest if bounds else -1.0)


class ObservingPlayer(Player):
    """Sees only observations. It takes every asset to be listed, and every order to be filled."""

    def __init__(self, model: Model, rules: Rules) -> None:
        super().__init__(Actor(model))
        for key in DATED_RULES:
            if getattr(rules, key) != Rules.model_fields[key].default:
                raise _needs_environment(f"`{key}` depends on the date and on the market's past")
        if len(model.folds) > 1:
            raise _needs_environment("it is retrained during its test, so it needs the date")
        if model.settings.single_asset and rules.shorts and model.settings.seeds > 1:
            raise _needs_environment("an observation does not show how its seeds' shorts drift")
        self.account = self.held[0]
        """What the whole account held once the last order was filled."""
        closes = np.random.default_rng(0).normal(0, 0.01, (PROBE_BARS, len(self.account)))
        with running_plugins(model.settings):
            anchor = self.actor.algorithm.policy.anchor(closes, np.ones_like(closes, bool))
        if anchor is not None and np.ptp(anchor, axis=0).any():
            raise _needs_environment("its anchor needs more bars than an observation has")
        self.known = Known(rules.cost, model.volatility[0], rules.shorts, None, anchor).at(0)

    def play(self, observation: Array) -> Array:
        """Each row of `observation` is an asset's window, then the weight held in it."""
        shown = observation[:, -1].astype(float)
        order = self.order(observation[:, :-1], Situation(self._shares_of(shown), self.known, 0))
        self.account = np.where(np.isnan(order), shown, order)
        return order

    def _shares_of(self, shown: Array) -> Array:
        """Each seed's holdings have grown by the same factors as the whole account's."""
        if len(self.held) == 1:
            return shown[None]
        seeds = _with_cash(np.where(np.isnan(self.targets), self.held, self.targets))
        before, after = _with_cash(self.account), _with_cash(shown)
        is_held = np.abs(before) > NEGLIGIBLE
        grown = seeds * after / np.where(is_held, before, 1)
        values = np.where(is_held, grown, seeds + after - before)
        wealth = values.sum(axis=1, keepdims=True)
        return values[:, :-1] / np.where(wealth > 0, wealth, np.inf)


class InformedPlayer(Player):
    """Also knows the market's past: which assets are listed, and which orders were turned away."""

    def __init__(self, model: Model, market: Market) -> None:
        super().__init__(Actor(model, market.panel.symbols))
        prices = TrainingSet.of(market, len(market.panel))
        self.market, self.prices, self.known = market, prices, self.actor.known(prices)
        self.fold_starts = [fold.test_start for fold in model.folds]
        self.bar = -1

    def play(self, observation: Array, bar: int) -> Array:
        if bar == self.market.test.start:
            held = np.zeros_like(self.held)
        elif bar == self.bar:
            held = self.held
        elif bar == self.bar + 1:
            held = place_orders(self.held, self.targets, self.prices.tape.at(self.bar)).weights
        else:
            raise TapereaderError("The agent must see every step of an episode, from reset() on.")
        self.bar, fold = bar, bisect_right(self.fold_starts, bar) - 1
        if not (step := self.prices.steps(range(bar, bar + 1))):
            self.held, self.targets = held, np.full_like(held, np.nan)
            return self.targets[0]
        known = self.known.at(step[0])._replace(volatility=self.actor.model.volatility[fold])
        return self.order(observation[:, :-1], Situation(held, known, fold))


def _with_cash(weights: Array) -> Array:
    return np.concatenate([weights, 1 - weights.sum(axis=-1, keepdims=True)], axis=-1)


def _needs_environment(reason: str) -> TapereaderError:
    return TapereaderError(f"Call predict(observation, env) for this agent: {reason}.")
