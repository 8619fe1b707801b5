"""Every strategy on one market, from its decisions to its verdict."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tapereader.baselines import benchmark, registry
from tapereader.errors import about
from tapereader.evaluation.assess import Search, assess_trading
from tapereader.evaluation.results import Trading
from tapereader.market.market import Market
from tapereader.params.markets import MarketParams
from tapereader.strategies.kinds import Baseline
from tapereader.strategies.strategy import Entrant, Strategy


class Judgement(NamedTuple):
    scores: Trading
    decisions: dict[str, np.ndarray]
    """Of the strategies and the baselines, by name."""


def judge(
    market: Market,
    settings: MarketParams,
    strategies: Mapping[str, Strategy],
    searches: Mapping[str, Search] = {},
) -> Judgement:
    """Each of `strategies` gets a verdict. The market's own baselines are scored beside them.

    One that has hindsight joins the baselines. One that has a baseline's name takes its place,
    but the benchmark stays exempt from the limits.
    """
    entrants = {}
    for name, strategy in strategies.items():
        with about(name):
            entrants[name] = strategy.enter(market)
    passive = benchmark.name(market)
    exempt = {passive: Entrant(benchmark.decisions(market), {"rule": passive})}
    entrants |= exempt if passive in entrants else {}
    chosen = registry.suited_to(market) if settings.baselines is None else settings.baselines
    names = dict.fromkeys(name for name in chosen if name != passive and name not in entrants)
    baselines = exempt | {name: Baseline(name).enter(market) for name in names}
    baselines |= {name: one for name, one in entrants.items() if one.hindsight}
    entrants = {name: one for name, one in entrants.items() if not one.hindsight}
    scores = assess_trading(market, baselines, entrants, searches, settings.earlier_trials)
    return Judgement(scores, {name: one.decisions for name, one in (entrants | baselines).items()})
