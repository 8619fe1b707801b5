"""`tapereader.backtest`: score one strategy over any prices, with no test period set aside."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from tapereader.baselines import benchmark
from tapereader.errors import TapereaderError
from tapereader.evaluation import metrics
from tapereader.evaluation.metrics import STARTING_WEALTH, measure, share_limited
from tapereader.market.mandates import refuse_unworkable
from tapereader.market.market import Market
from tapereader.market.opening import Prices, open_market
from tapereader.market.simulate import Account
from tapereader.params.idle import refuse_idle
from tapereader.params.markets import FeatureParams
from tapereader.params.sources import Spelling
from tapereader.params.strategies import RuleParams
from tapereader.plugins.references import label
from tapereader.prices.findings import Findings, moment
from tapereader.report import terms
from tapereader.strategies.breaches import mandate_for, refuse_breaches
from tapereader.strategies.kinds import Baseline, Rule, Weights
from tapereader.strategies.lining_up import from_first_order, in_force, line_up, refuse_strangers
from tapereader.strategies.strategy import Entrant
from tapereader.strategies.weights_file import WeightsSource


def _with_verdict(method: Any) -> Any:
    def call(self: Backtest, *arguments: Any) -> Any:
        dict.setdefault(self, "verdict", self.verdict)
        return method(self, *arguments)

    return call


class Backtest(dict[str, Any]):
    """The figures of `metrics.json` and `verdict` as a dict, with the series as attributes."""

    # The verdict takes longer than the backtest, so it is left until something could show it.
    keys, values, items, get, copy = map(
        _with_verdict, (dict.keys, dict.values, dict.items, dict.get, dict.copy)
    )
    __iter__, __len__, __contains__, __repr__ = map(
        _with_verdict, (dict.__iter__, dict.__len__, dict.__contains__, dict.__repr__)
    )

    def __missing__(self, key: str) -> str:
        if key != "verdict":
            raise KeyError(key)
        return self.verdict

    def __eq__(self, other: object) -> bool:
        return isinstance(other, dict) and dict(self) == dict(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __init__(
        self, name: str, market: Market, entrant: Entrant, shown: list[str] | None = None
    ) -> None:
        benchmark.refuse_unfit(market)
        self.name, self.benchmark_name = name, benchmark.name(market)
        account = market.simulate(entrant.decisions)
        passive = market.with_benchmark.simulate(benchmark.decisions(market))
        super().__init__(measure(account, market, passive) | share_limited(entrant.limited, market))
        self.benchmark: dict[str, Any] = {
            **measure(passive, market.with_benchmark, passive),
            **share_limited(0, market),
            "verdict": "no_evidence",
        }
        """The same keys for the benchmark, which cannot be told apart from itself."""
        self._has_hindsight = entrant.hindsight
        self._growths = account.wealth, passive.wealth
        self._cash, self._per_year = metrics.cash_growth(market), market.panel.bars_per_year
        times, symbols = market.panel.dating[market.test.start :], list(market.panel.symbols)
        self.wealth = pd.Series(STARTING_WEALTH * account.wealth, times, name="wealth")
        self.decisions = pd.DataFrame(entrant.decisions, times, symbols)[shown or symbols]
        """Target weights chosen at each close. A row of NaN is no order."""
        self.holdings = pd.DataFrame(account.weights, times, symbols)[shown or symbols]
        """Weights held at each close, before that bar's decision."""
        self.summary = _summary(name, market, account, len(shown or symbols), entrant.hindsight)

    @cached_property
    def verdict(self) -> str:
        """Against the benchmark, for this strategy alone. `compare` allows for other tries."""
        from tapereader.evaluation.verdict import compare  # Its statistics are slow to import.

        if self._has_hindsight:
            return "hindsight"
        own, passive = (metrics.excess_returns(wealth, self._cash) for wealth in self._growths)
        return compare(own[None], passive, self._per_year)[0].outcome


def backtest(
    prices: Prices,
    strategy: str | Callable[..., Any] | Mapping[str, Any] | None = None,
    weights: WeightsSource | None = None,
    *,
    cash: bool = True,
    features: dict[str, Any] | None = None,
    on_findings: Callable[[Findings], None] = lambda findings: None,
    **settings: Any,
) -> Backtest:
    """Score a baseline over all of `prices`, or a rule or `weights` from their first order.

    `strategy` is a baseline's name, a function from prices to weights, or `file.py:function`.

    `settings` are a market's rules (`cost`, `fill`, `limits`, ...) and source keys (`symbols`,
    `end`, `adjusted`, ...). Bars before `start` serve as history. With `cash=False`, baselines stay
    fully invested. `features` is what baselines see. `on_findings` is given a file's warnings.

    A baseline is brought within `limits`. A rule or `weights` that break them are refused.
    """
    if (strategy is None) == (weights is None):
        raise TapereaderError("Give either a strategy or weights to score, and not both.")
    if isinstance(strategy, pd.DataFrame | pd.Series):
        strategy, weights = None, strategy
    if not (strategy is None or isinstance(strategy, str | Mapping) or callable(strategy)):
        raise TapereaderError(
            "A strategy here is a baseline or a rule. For an agent, use `compare`, or give "
            "weights=agent.decide(prices)."
        )
    table = strategy if isinstance(strategy, Mapping) else {"rule": strategy}
    rule = None if strategy is None else RuleParams.parse(table)
    name = "weights" if rule is None else label(rule.rule)
    market = open_market(prices, settings, FeatureParams.parse(features or {}), on_findings)
    market = replace(market, holds_cash=cash)
    if rule is not None and not rule.plugins:
        return _baseline(name, market)
    if rule is not None:
        orders = Rule(rule).orders(market)
    else:
        orders = Weights(weights, _spelling(settings), on_findings).orders(market)
        if settings.get("end") is not None:
            orders = orders.loc[: market.panel.instants[-1]]
        refuse_strangers(orders, market.panel)
    refuse_idle(market.rules, orders.shape[1])
    market = from_first_order(orders, market)
    # Whether the limits can be met is judged row by row.
    refuse_unworkable(market.panel, market.rules.model_copy(update={"limits": None}), market.test)
    mandate = mandate_for(orders, market)
    refuse_breaches(in_force(orders, market), market, mandate)
    placed = mandate.at(slice(market.test.start, None)).orders(line_up(orders, market, alone=True))
    entrant = Entrant(placed.decisions, limited=placed.share_limited)
    return Backtest(name, market, entrant, list(orders.columns))


def _baseline(name: str, market: Market) -> Backtest:
    refuse_idle(market.rules, len(market.panel.symbols))
    refuse_unworkable(market.panel, market.rules, market.test)
    market = benchmark.fitting(name, market)
    return Backtest(name, market, Baseline(name).enter(market))


def _spelling(settings: dict[str, Any]) -> Spelling:
    keys = ("encoding", "date_format", "decimal", "timezone")
    return Spelling.parse({key: settings.get(key) for key in keys})


def _summary(name: str, market: Market, account: Account, assets: int, has_hindsight: bool) -> str:
    times, rules, start = market.panel.timestamps, market.rules, market.test.start
    cost = terms.cost_of_a_trade(*metrics.cost_range(market))
    lines = [
        f"{len(market.test):,} bars from {moment(times[start])} to {moment(times[-1])}, starting "
        f"with {STARTING_WEALTH:,}; cost {cost}, fill {rules.fill}.",
        *terms.other_costs(rules, market.with_benchmark.tape.holding is not None),
        *terms.mandate(rules, assets),
    ]
    if rules.benchmark is not None or rules.sizes_positions:
        weights = benchmark.weights(market)
        lines.append(f"The benchmark is {terms.benchmark(benchmark.name(market), weights)}.")
        lines[-1] += f" It is exempt from {terms.waived(rules, weights)}." * rules.sizes_positions
    if has_hindsight:
        lines.append(f"{name} was chosen with hindsight: nobody could have traded it.")
    if market.folds and (ready := market.folds[0].test_start) > start:
        until = moment(times[ready])
        lines.append(f"{name} stays in cash until {until}, and refits as history doubles.")
    if not account.wealth[-1]:
        ruin = moment(times[start + account.wealth.argmin()])
        lines.append(f"{name} had lost everything by {ruin}.")
    return "\n".join(lines)
