"""Score a baseline or anyone's weights on any prices, with no study."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tapereader.baselines import registry
from tapereader.errors import TapereaderError
from tapereader.evaluation.decisions import Weights, read_weights
from tapereader.evaluation.metrics import STARTING_WEALTH, measure
from tapereader.features.folds import backtest_folds
from tapereader.market.market import Market
from tapereader.market.opening import Prices, open_market
from tapereader.params.markets import FeatureParams
from tapereader.params.sources import Spelling
from tapereader.prices.findings import Findings, moment
from tapereader.prices.panel import Panel


class Backtest(dict[str, float]):
    """The figures of `metrics.json` as a dict, with the series behind them as attributes."""

    def __init__(self, name: str, market: Market, decisions: np.ndarray) -> None:
        self.benchmark_name = registry.passive(market)
        account = market.simulate(decisions)
        passive = market.simulate(registry.decide(self.benchmark_name, market))
        super().__init__(measure(account, market, passive))
        self.benchmark = measure(passive, market, passive)
        """The same figures for the passive baseline."""
        times, symbols = market.panel.timestamps[market.test.start :], list(market.panel.symbols)
        self.wealth = pd.Series(STARTING_WEALTH * account.wealth, times, name="wealth")
        self.decisions = pd.DataFrame(decisions, times, symbols)
        """Target weights chosen at each close. A row of NaN is no order."""
        self.holdings = pd.DataFrame(account.weights, times, symbols)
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
        orders = read_weights(weights, market.panel.symbols, _spelling(settings), on_findings)
        market, decisions = _line_up(orders, market, cut_short=settings.get("end") is not None)
        return Backtest(name, market, decisions)
    if name in registry.FITTED:
        folds = backtest_folds(market.channels, market.features, market.test.start)
        market = replace(market, folds=folds)
    return Backtest(name, market, registry.decide(name, market))


def _spelling(settings: dict[str, Any]) -> Spelling:
    return Spelling.parse(
        {key: settings.get(key) for key in ("encoding", "date_format", "decimal")}
    )


def _line_up(orders: pd.DataFrame, market: Market, cut_short: bool) -> tuple[Market, np.ndarray]:
    """The market of the assets that `orders` names, and a decision for each of its bars."""
    panel = _only(market.panel, list(orders.columns))
    times = panel.timestamps
    days = times.normalize()
    if days.is_unique and (dates := orders.index.normalize()).is_unique:
        # Daily bars are stamped at midnight, the open or the close. The date says which is meant.
        stamped = pd.Series(times, days).reindex(dates)
        orders = orders.set_axis(stamped.where(stamped.notna(), dates))
    if cut_short:
        orders = orders.loc[: times[-1]]
    if len(strangers := orders.index.difference(times)):
        raise TapereaderError(
            f"The prices have no bar at {moment(strangers[0])}, where the weights have a row "
            f"({len(strangers):,} such in all). The bars run from {moment(times[0])} to "
            f"{moment(times[-1])}. Date each row by the bar at whose close it was decided."
        )
    begin = market.panel.timestamps[market.test.start]
    first = int(times.searchsorted(max([begin, *orders.index[:1]])))
    if orders.empty or first + 1 >= len(times):
        raise TapereaderError(f"Nothing to score: no weights precede {moment(times[-1])}, the end.")
    market = Market.untrained(panel, market.rules, start=first, holds_cash=market.holds_cash)
    if not market.allows_shorts and (short := (orders < 0).any(axis=1)).any():
        reason = "portfolios are long-only" if len(panel.symbols) > 1 else "shorts are turned off"
        raise TapereaderError(f"A weight at {moment(short.idxmax())} is negative, but {reason}.")
    decisions = orders.reindex(times[first:]).to_numpy(copy=True)
    # A late start opens with the latest order placed by then.
    decisions[0] = orders.ffill().loc[: times[first]].iloc[-1]
    return market, decisions


def _only(panel: Panel, symbols: list[str]) -> Panel:
    """Those assets on their own calendar, as a study of them would have it."""
    assets = pd.Index(panel.symbols).get_indexer(symbols)
    bars = panel.quoted[:, assets].any(axis=1)
    columns = {name: values[np.ix_(bars, assets)] for name, values in panel.columns.items()}
    return Panel(panel.timestamps[bars], tuple(symbols), columns)


def _summary(name: str, market: Market) -> str:
    times, rules = market.panel.timestamps, market.rules
    first, last = moment(times[market.test.start]), moment(times[-1])
    text = (
        f"{len(market.test):,} bars from {first} to {last}, starting with {STARTING_WEALTH:,}; "
        f"cost {100 * rules.cost:g}%, fill {rules.fill}."
    )
    if name in registry.HINDSIGHT:
        text += f"\n{name} was chosen with hindsight: nobody could have traded it."
    if market.folds and (ready := market.folds[0].test_start) > market.test.start:
        text += (
            f"\n{name} stays in cash until {moment(times[ready])}, and refits as history doubles."
        )
    return text
