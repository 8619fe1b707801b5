"""The four kinds of strategy, and which of them an entry of `agents` describes."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd

from tapereader.agents.decide import decide
from tapereader.agents.model import Model
from tapereader.baselines import registry
from tapereader.errors import TapereaderError, about
from tapereader.features.look_ahead import call_honestly
from tapereader.market.mandate import Orders
from tapereader.market.market import Market
from tapereader.market.tripwire import refuse_outside_knowledge
from tapereader.params.base import StrategyParams
from tapereader.params.sources import Spelling
from tapereader.params.strategies import RuleParams, WeightsParams
from tapereader.plugins.references import is_reference, label
from tapereader.prices.findings import Findings, moment
from tapereader.prices.joining import on_clock_of
from tapereader.strategies.lining_up import in_force, line_up, refuse_strangers
from tapereader.strategies.strategy import Entrant, Learning, Strategy
from tapereader.strategies.weights_file import WeightsSource, checked_weights, read_weights


def warn(findings: Findings) -> None:
    """Print the first finding of each kind. The report lists more."""
    sys.stderr.writelines(f"{finding}\n" for finding in findings.first_of_each_kind)


def _placing(orders: Orders, settings: dict[str, Any], **traits: Any) -> Entrant:
    return Entrant(orders.decisions, settings, limited=orders.share_limited, **traits)


@dataclass(frozen=True)
class Baseline:
    name: str

    def enter(self, market: Market) -> Entrant:
        # Cash stays cash, whatever `net` says.
        orders = market.orders(registry.decide(self.name, market), limited=self.name != "cash")
        return _placing(orders, {"rule": self.name}, hindsight=registry.has_hindsight(self.name))


@dataclass(frozen=True)
class Trained:
    model: Model

    def enter(self, market: Market) -> Entrant:
        decisions = decide(self.model, market)
        wealth = np.array([market.simulate(seed).wealth for seed in decisions.by_seed])
        settings = self.model.settings.model_dump(mode="json")
        learning = Learning(self.model.history, wealth)
        return Entrant(decisions.averaged, settings, learning, limited=decisions.limited)


@dataclass(frozen=True)
class Rule:
    """A user's function from prices to weights."""

    settings: RuleParams

    def enter(self, market: Market) -> Entrant:
        orders = market.orders(line_up(self.orders(market), market))
        return _placing(orders, self.settings.model_dump(mode="json"))

    def orders(self, market: Market) -> pd.DataFrame:
        panel, rule = market.panel, self.settings.rule
        answer = call_honestly(rule, panel, self.settings.arguments, market.test.start)
        refuse_outside_knowledge(
            rule, self.settings.arguments, panel, market.rules, market.test.start
        )
        if answer.shape[1] == len(panel.symbols) == 1:
            answer = answer.set_axis(panel.symbols, axis=1)
        orders = in_force(answer.set_axis(panel.instants), market).dropna(how="all")
        with about(label(rule)):
            if orders.empty:
                raise TapereaderError("it gives no weights: every row is NaN.")
            return checked_weights(orders, panel.symbols, market.rules)


@dataclass(frozen=True)
class Weights:
    """Decisions that were made elsewhere, in a file or a data frame."""

    source: WeightsSource
    spelling: Spelling = field(default_factory=Spelling)
    on_findings: Callable[[Findings], None] = warn

    def enter(self, market: Market) -> Entrant:
        orders, times = in_force(self.orders(market), market), market.panel.instants
        refuse_strangers(orders.loc[times[0] :], market.panel)
        if orders.empty:
            raise TapereaderError(f"no weights precede {moment(times[-1])}, the last bar.")
        name = fspath(self.source) if isinstance(self.source, str | PathLike) else "a data frame"
        return _placing(market.orders(line_up(orders, market)), {"weights": name}, unchecked=True)

    def orders(self, market: Market) -> pd.DataFrame:
        panel = market.panel
        dating = partial(on_clock_of, panel, self.spelling.timezone)
        return read_weights(
            self.source, panel.symbols, self.spelling, self.on_findings, dating, market.rules
        )


def strategy_of(
    settings: StrategyParams, model: Callable[[], Model], timezone: str | None
) -> Strategy:
    """`model` is called only for an algorithm. `timezone` is the market's."""
    match settings:
        case RuleParams(rule=rule):
            return Rule(settings) if is_reference(rule) else Baseline(rule)
        case WeightsParams():
            spelling = settings.model_dump(exclude={"weights"}, exclude_none=True)
            return Weights(settings.files[0], Spelling.parse({"timezone": timezone} | spelling))
    return Trained(model())
