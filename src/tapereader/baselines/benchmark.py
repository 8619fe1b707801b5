"""What strategies are judged against: a baseline, a symbol or fixed weights. No limit binds it.

It may hold symbols that the market does not trade, so its account is in `market.with_benchmark`.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tapereader.baselines import registry
from tapereader.errors import TapereaderError, about, suggest
from tapereader.features.folds import backtest_folds
from tapereader.market.costs import refuse_unknown_costs
from tapereader.market.mandate import Mandate
from tapereader.market.mandates import Calendar
from tapereader.market.market import Market
from tapereader.params.base import NAME, StrategyParams
from tapereader.params.baselines import BASELINES
from tapereader.params.benchmark import baseline_named
from tapereader.prices.findings import moment

UNNAMED = "benchmark"
"""The name of fixed weights, and of a symbol that cannot name a file of its own."""


def name(market: Market) -> str:
    """Its key in results, and the name of its decisions file."""
    if isinstance(stated := _stated(market), str):
        return stated
    symbol = next(iter(stated))
    is_free = re.fullmatch(NAME, symbol) and symbol.lower() not in BASELINES
    return symbol if is_free and stated == {symbol: 1} else UNNAMED


def market_of(strategy: str, market: Market) -> Market:
    """The one whose symbols are the columns of this strategy's decisions."""
    return market.with_benchmark if strategy == name(market) else market


def decisions(market: Market) -> np.ndarray:
    """Its orders at each test bar's close. A row of NaN is no order.

    A baseline may need the market's `features`, as `carry` and `ridge` do.
    """
    if isinstance(stated := _stated(market), str):
        return baseline_decisions(stated, market)
    market, test = market.with_benchmark, slice(market.test.start, None)
    shares = np.array([stated.get(symbol, 0.0) for symbol in market.panel.symbols])
    days_only = Mandate(due=Calendar.of(market.panel, market.rules).due)
    orders = days_only.at(test).orders(shares * market.panel.listed[test]).decisions
    if list(stated.values()) == [1]:  # Once a symbol is bought, it is held.
        bought = orders > 0
        if market.tape.no_buy is not None:
            bought &= ~market.tape.no_buy[test]
        orders[1:][np.logical_or.accumulate(bought.any(axis=1))[:-1]] = np.nan
    return orders


def baseline_decisions(baseline: str, market: Market) -> np.ndarray:
    """A baseline's orders as a benchmark. It neither plans for the limits nor is held to them."""
    wanted = registry.decide(baseline, fitting(baseline, market.without_limits))
    return market.orders(wanted, limited=False).decisions


def weights(market: Market) -> dict[str, float]:
    """What it holds, under the prices' own symbols. A baseline has no fixed weights."""
    return {} if isinstance(stated := _stated(market), str) else stated


def fitting(baseline: str, market: Market) -> Market:
    """The market, with folds of its own if it has none and the baseline learns."""
    if market.folds or not registry.is_fitted(baseline):
        return market
    folds = backtest_folds(market.channels, market.features, market.test.start)
    return replace(market, folds=folds)


def refuse_unfit(market: Market, strategies: Mapping[str, StrategyParams] = {}) -> None:
    """Call it before any long work, with the strategies that are to be judged."""
    panel, first, own = market.with_benchmark.panel, market.test.start, name(market)
    if panel.untraded:
        refuse_unknown_costs(panel, market.rules, first)
    for symbol in weights(market):
        if not (listed := panel.listed[first:, panel.symbols.index(symbol)])[0]:
            listing = moment(panel.timestamps[first + listed.argmax()])
            later = f"Start it on {listing} or later, or choose" if listed.any() else "Choose"
            raise TapereaderError(
                f"benchmark: {symbol} is not listed on {moment(panel.timestamps[first])}, when the "
                f"test starts. {later} another benchmark."
            )
    for other, settings in strategies.items():
        if other.lower() == own.lower() and (
            other != own or settings.model_dump() != {"rule": own}
        ):
            raise TapereaderError(f"{other} is the name of the benchmark. Choose another.")


def _stated(market: Market) -> str | dict[str, float]:
    """A baseline's name, or weights by symbol. `EG` is a share, and `eg` a baseline."""
    given, symbols = market.rules.benchmark, market.with_benchmark.panel.symbols
    if given is None:
        return "buy_and_hold" if len(symbols) == 1 else "ucrp"
    with about("benchmark"):
        if not isinstance(given, str):
            return _by_symbol(given, symbols)
        if given not in symbols and (baseline := baseline_named(given)):
            if registry.has_hindsight(baseline):
                raise TapereaderError(
                    f"{baseline} is chosen with hindsight, so nobody could have held it. Give "
                    "another baseline, a symbol or fixed weights."
                )
            return baseline
        if (symbol := _symbol(given, symbols)) is None:
            raise TapereaderError(
                f"'{given}' is neither a baseline nor one of the market's symbols. "
                + suggest(given, [*symbols, *BASELINES])
            )
        return {symbol: 1.0}


def _by_symbol(given: dict[str, float], symbols: tuple[str, ...]) -> str | dict[str, float]:
    found: dict[str, float] = {}
    for typed, weight in given.items():
        if (symbol := _symbol(typed, symbols)) in found:
            raise TapereaderError(f"{symbol} is named twice.")
        if symbol is not None:
            found[symbol] = weight
        elif typed.lower() != "cash":
            raise TapereaderError(f"the market has no symbol '{typed}'. {suggest(typed, symbols)}")
        elif round(total := sum(given.values()), 2) != 1:
            raise TapereaderError(f"with cash, the weights sum to {total:g} and not 1.")
    return {symbol: weight for symbol, weight in found.items() if weight} or "cash"


def _symbol(typed: str, symbols: tuple[str, ...]) -> str | None:
    if typed in symbols:
        return typed
    return next((symbol for symbol in symbols if symbol.casefold() == typed.casefold()), None)
