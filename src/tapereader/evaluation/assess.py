"""Every strategy's decisions on one market, turned into its results."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel

from tapereader.agents.model import Model
from tapereader.baselines import benchmark
from tapereader.evaluation import metrics, seeds, stress
from tapereader.evaluation.bootstrap import MIN_STEPS, resample_differences
from tapereader.evaluation.curves import Curves, significant, since_previous
from tapereader.evaluation.deflated import deflated_sharpe
from tapereader.evaluation.metrics import STARTING_WEALTH, rounded
from tapereader.evaluation.results import (
    Agent,
    CartPoleAgent,
    Disguise,
    Interval,
    Judged,
    Performance,
    Trading,
)
from tapereader.evaluation.verdict import LEVEL, compare, is_ruined
from tapereader.market.market import Market
from tapereader.market.simulate import Account, simulate
from tapereader.strategies.strategy import Entrant


class Search(BaseModel):
    """What tuning one agent tried."""

    validation_sharpes: list[float]
    overfitting_probability: float | None = None


def assess_trading(
    market: Market,
    baselines: dict[str, Entrant],
    entrants: dict[str, Entrant],
    searches: Mapping[str, Search],
    earlier_trials: int = 0,
) -> Trading:
    """`entrants` get verdicts. `baselines` must include the benchmark."""
    scores = _Scores(market, baselines | entrants)
    per_year, passive = scores.per_year, scores.passive
    best = max((name for name in baselines if not baselines[name].hindsight), key=scores.rank)
    excess = np.array([scores.excess[name] for name in entrants])
    verdicts = compare(excess, scores.excess[passive], per_year)
    against_classic = compare(excess, scores.excess[best], per_year)

    tried = [np.array(search.validation_sharpes) for search in searches.values()]
    tried.append(np.array([metrics.sharpe(returns, per_year) for returns in excess]))
    trials = earlier_trials + sum(map(len, tried))
    per_bar = [(ratios / np.sqrt(per_year)).tolist() for ratios in tried]

    strategies = {
        n: scores.strategy(n, n in entrants or n in (passive, best)) for n in scores.entrants
    }
    agents: dict[str, Agent | Judged] = {}
    for (name, entrant), verdict, classic in zip(
        entrants.items(), verdicts, against_classic, strict=True
    ):
        by_cost = (strategies[one].wealth_by_cost for one in (name, passive))
        agents[name] = Judged(
            **scores.behaviour(name),
            settings=dict(entrant.settings),
            traded=strategies[name],
            verdict=verdict,
            against_classic=classic,
            deflated_sharpe=rounded(deflated_sharpe(scores.excess[name], trials, per_bar)),
            break_even_cost=stress.break_even_cost(scores.costs, *by_cost),
            unchecked=entrant.unchecked,
        )
        if entrant.learning:
            search = searches.get(name)
            agents[name] = Agent(
                **dict(agents[name]),
                **scores.over_seeds(entrant.learning.seed_wealth),
                history=shortened(entrant.learning.history),
                overfitting_probability=search.overfitting_probability if search else None,
            )
    curves, (low, high) = scores.curves, metrics.cost_range(market)
    fold_starts = np.array([fold.test_start for fold in market.folds]) - market.test.start
    return Trading(
        symbols=list(market.panel.symbols),
        bars=len(market.test),
        bars_per_year=rounded(per_year),
        times=curves.times(curves.points),
        fold_starts=curves.times(fold_starts),
        closes={one.trades.symbol: curves.closes(one.trades.symbol) for one in agents.values()},
        costs=scores.costs,
        cost_range=Interval(low=low, high=high) if market.rules.instruments else None,
        holding_costs=market.with_benchmark.tape.holding is not None,
        passive=passive,
        passive_weights=benchmark.weights(market),
        untraded=list(market.with_benchmark.panel.untraded),
        best_classic=best,
        trials=trials,
        baselines={name: strategies[name] for name in baselines},
        agents=agents,
    )


def assess_cartpole(model: Model, episodes: np.ndarray) -> CartPoleAgent:
    """`episodes` holds CartPole returns, of shape (seeds, episodes)."""
    return CartPoleAgent(
        settings=model.settings.model_dump(mode="json"),
        history=shortened(model.history),
        mean_return=seeds.spread(significant(episodes.mean(axis=1))),
        best_of_5=seeds.spread(episodes[:, :5].max(axis=1).astype(float)),
    )


def shortened(history: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: own if name == "step" else significant(own, 5) for name, own in history.items()}


class _Scores:
    """Every strategy's account, and the figures that come from one account at a time."""

    def __init__(self, market: Market, entrants: dict[str, Entrant]) -> None:
        self.market, self.entrants = market, entrants
        self.decisions = decisions = {name: one.decisions for name, one in entrants.items()}
        self.per_year = market.panel.bars_per_year
        self.passive = benchmark.name(market)
        self.curves = Curves(market)
        self.costs = stress.cost_grid(market)
        self.cash = metrics.cash_growth(market)
        self.markets = {name: benchmark.market_of(name, market) for name in entrants}
        self.accounts = {name: own.simulate(decisions[name]) for name, own in self.markets.items()}
        self.excess = {
            name: metrics.excess_returns(account.wealth, self.cash)
            for name, account in self.accounts.items()
        }

    @cached_property
    def simple(self) -> dict[Disguise, Account]:
        """What a strategy may be in disguise, each traded as a benchmark would be."""
        market = self.market

        def account(name: str) -> Account:
            if name == self.passive:
                return self.accounts[name]
            return market.simulate(benchmark.baseline_decisions(name, market))

        found: dict[Disguise, Account] = {"buy_and_hold": account("buy_and_hold")}
        if len(market.panel.symbols) > 1:
            found["equal_weights"] = account("ucrp")
        if market.panel.benchmark is None:
            found["benchmark"] = self.accounts[self.passive]
        return found

    def rank(self, name: str) -> tuple[bool, float]:
        return not is_ruined(self.excess[name]), metrics.sharpe(self.excess[name], self.per_year)

    def measure(self, name: str, account: Account) -> dict[str, float]:
        return metrics.measure(account, self.markets[name], self.accounts[self.passive])

    def strategy(self, name: str, stressed: bool) -> Performance:
        account, decisions, points = self.accounts[name], self.decisions[name], self.curves.points
        entrant, costs = self.entrants[name], self.costs if stressed else np.empty(0)
        market = self.markets[name]
        by_cost = stress.growth_by_cost(decisions, market, costs)
        return Performance(
            metrics=self.measure(name, account) | metrics.share_limited(entrant.limited, market),
            sharpe_interval=self.sharpe_intervals.get(name),
            wealth=significant(STARTING_WEALTH * account.wealth[points]),
            drawdown=since_previous(np.maximum, metrics.drawdown(account.wealth), points).round(4),
            wealth_by_cost=np.array([metrics.money(growth) for growth in by_cost]),
            last_decision=None if np.isnan(decisions[-1]).all() else decisions[-1],
            holdings=significant(self.last_holdings(name), 9),
            hindsight=entrant.hindsight,
            largest_weight=rounded(np.abs(account.weights).max()),
            groups=(self.curves if market is self.market else Curves(market)).exposures(account),
        )

    def last_holdings(self, name: str) -> np.ndarray:
        """The account sells an asset whose prices end. One quoted lately may be on holiday."""
        market = self.markets[name]
        tape = market.tape.at(slice(market.test.start, None))
        if tape.ended is None:
            return self.accounts[name].weights[-1]
        tape = tape._replace(ended=tape.ended & ~market.panel.listed[-1])
        return simulate(self.decisions[name], tape).weights[-1]

    def over_seeds(self, wealth: np.ndarray) -> dict[str, Any]:
        excess = (metrics.excess_returns(seed, self.cash) for seed in wealth)
        sharpes = [rounded(metrics.sharpe(returns, self.per_year)) for returns in excess]
        band = np.quantile(
            np.minimum(wealth[:, self.curves.points], metrics.LARGEST_WEALTH), [0, 0.5, 1], axis=0
        )
        return {
            "seed_wealth": seeds.spread(np.array([metrics.money(end) for end in wealth[:, -1]])),
            "seed_sharpe": seeds.spread(np.array(sharpes)),
            "band": significant(STARTING_WEALTH * band, 5),
        }

    def behaviour(self, name: str) -> dict[str, Any]:
        account, decisions = self.accounts[name], self.decisions[name]
        return {
            "delayed": self.measure(name, self.market.simulate(stress.delayed(decisions))),
            "disguise": stress.disguise(account, self.simple, self.market),
            "trades": self.curves.trades(account),
            "weights": self.curves.weights(account),
        }

    @cached_property
    def sharpe_intervals(self) -> dict[str, Interval]:
        risky = {n: one for n, one in self.excess.items() if metrics.deviation(one) > metrics.NOISE}
        if not risky or len(self.cash) < MIN_STEPS:
            return {}
        excess, riskless = np.array(list(risky.values())), np.zeros_like(self.cash)
        bounds = resample_differences(excess, riskless, self.per_year).bounds(LEVEL)
        return {
            name: Interval(low=rounded(low), high=rounded(high))
            for name, low, high in zip(risky, *bounds, strict=True)
        }
