"""The four kinds of strategy, and which of them an entry of `agents` describes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tapereader.agents.decide import decide
from tapereader.agents.model import Model
from tapereader.baselines import registry
from tapereader.market.market import Market
from tapereader.params.base import StrategyParams
from tapereader.strategies.strategy import Entrant, Learning, Strategy


@dataclass(frozen=True)
class Baseline:
    name: str

    def enter(self, market: Market) -> Entrant:
        decisions = registry.decide(self.name, market)
        return Entrant(decisions, {"rule": self.name}, hindsight=registry.has_hindsight(self.name))


@dataclass(frozen=True)
class Trained:
    model: Model

    def enter(self, market: Market) -> Entrant:
        decisions = decide(self.model, market)
        wealth = np.array([market.simulate(seed).wealth for seed in decisions.by_seed])
        settings = self.model.settings.model_dump(mode="json")
        return Entrant(decisions.averaged, settings, Learning(self.model.history, wealth))


def strategy_of(settings: StrategyParams, model: Callable[[], Model]) -> Strategy:
    """`model` is called only for an algorithm."""
    return Trained(model())
