"""Score a baseline or anyone's weights on any prices, with no study."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tapereader.baselines import registry
from tapereader.errors import TapereaderError
from tapereader.evaluation.metrics import STARTING_WEALTH, measure
from tapereader.features.folds import backtest_folds
from tapereader.market.market import Market
from tapereader.market.opening import Prices, open_market
from tapereader.params.idle import refuse_idle
from tapereader.params.markets import FeatureParams
from tapereader.params.sources import Spelling
from tapereader.prices.findings import Findings, moment
from tapereader.strategies.lining_up import line_up, on_clock_of
from tapereader.strategies.weights_file import Weights, read_weights


class Backtest(dict[str, float]):
    """The figures of `metrics.json` as a dict, with the series behind them as attributes."""

    def __init__(
        self, name: str, market: Market, decisions: np.ndarray, shown: list[str] | None = None
    ) -> None:
        self.benchmark_name = registry.passive(market)
        account = market.simulate(decisions)
        passive = market.simulate(registry.decide(self.benchmark_name, market))
        super().__init__(measure(account, market, passive))
        self.benchmark = measure(passive, market, passive)
        """The same figures for the passive baseline."""
        times, symbols = market.panel.dating[market.test.start :], list(market.panel.symbols)
        self.wealth = pd.Series(STARTING_WEALTH * account.wealth, times, name="wealth")
        self.decisions = pd.DataFrame(decisions, times, symbols)[shown or symbols]
        """Target weights chosen at each close. A row of NaN is no order."""
        self.holdings = pd.DataFrame(account.weights, times, symbols)[shown or symbols]
        """Weights held at each close, before that bar's decision."""
        self.summary = _summary(name, market)


def backtest(
    prices: Prices,
    strategy: str | None = None,
    weights: Weights | None = None,
    *,
    cash: bool = True,
    features: dict[str, Any] | None = None,
    on_findings: Callable[[Findings], None] = lambda findings: None,
    **settings: Any,
) -> Backtest:
    """Score the baseline `strategy` over `prices`, or `weights` from their first row.

    `settings` are a market's rules (`cost`, `fill`, `shorts`, ...) and source keys (`symbols`,
    `end`, `adjusted`, ...). Bars before `start` serve as history. With `cash=False`, baselines stay
    fully invested. `features` is what `ridge` sees. `on_findings` is given a file's warnings.
    """
    if (strategy is None) == (weights is None):
        raise TapereaderError("Give either a strategy or weights to score, and not both.")
    name = "weights" if strategy is None else registry.find(strategy)
    market = open_market(prices, settings, FeatureParams.parse(features or {}), on_findings)
    market = replace(market, holds_cash=cash)
    if weights is not None:
        spelling = _spelling(settings)
        dating = partial(on_clock_of, market.panel, spelling.timezone)
        orders = read_weights(weights, market.panel.symbols, spelling, on_findings, dating)
        refuse_idle(market.rules, orders.shape[1])
        market, decisions = line_up(orders, market, cut_short=settings.get("end") is not None)
        return Backtest(name, market, decisions, shown=list(orders.columns))
    refuse_idle(market.rules, len(market.panel.symbols))
    if registry.is_fitted(name):
        folds = backtest_folds(market.channels, market.features, market.test.start)
        market = replace(market, folds=folds)
    return Backtest(name, market, registry.decide(name, market))


def _spelling(settings: dict[str, Any]) -> Spelling:
    keys = ("encoding", "date_format", "decimal", "timezone")
    return Spelling.parse({key: settings.get(key) for key in keys})


def _summary(name: str, market: Market) -> str:
    times, rules = market.panel.timestamps, market.rules
    first, last = moment(times[market.test.start]), moment(times[-1])
    text = (
        f"{len(market.test):,} bars from {first} to {last}, starting with {STARTING_WEALTH:,}; "
        f"cost {100 * rules.cost:g}%, fill {rules.fill}."
    )
    if registry.has_hindsight(name):
        text += f"\n{name} was chosen with hindsight: nobody could have traded it."
    if market.folds and (ready := market.folds[0].test_start) > market.test.start:
        text += (
            f"\n{name} stays in cash until {moment(times[ready])}, and refits as history doubles."
        )
    return text
