"""Agents against baselines on the two real markets on which the defaults were chosen.

SHANGHAI_PRICES and NYSE_PRICES name the files, as docs/learning.md describes.
"""

import os

import numpy as np

from tapereader import read_prices
from tapereader.agents.decide import decide
from tapereader.agents.training import train
from tapereader.agents.training_set import TrainingSet
from tapereader.baselines import benchmark, registry
from tapereader.params.agents import ALGORITHMS, choose_settings, load_algorithm
from tapereader.prices.panel import Panel
from tests.markets import market_of

COSTS = (0.00025, 0.0025)


def measure():
    whole = nyse()
    return compare(
        {
            "Shanghai 2015": (shanghai(2015), "next_average"),
            "NYSE(O), first 90%": (whole[: int(0.9 * len(whole))], "close"),
        }
    )


def shanghai(year):
    bars = read_prices(os.environ["SHANGHAI_PRICES"], start=f"{year}-01-01", end=f"{year}-12-31")
    return Panel.from_bars(bars)


def nyse():
    return Panel.from_bars(read_prices(os.environ["NYSE_PRICES"], adjusted=True))


def compare(panels):
    """Growth of wealth over each market's last 10%."""
    markets = {
        f"{name}, {100 * cost:g}%": market_of(panel, test="10%", cost=cost, fill=fill)
        for name, (panel, fill) in panels.items()
        for cost in COSTS
    }
    scores = {
        name: {"passive": benchmark.name(market), "baselines": _baselines(market), "agents": {}}
        for name, market in markets.items()
    }
    for algorithm in ALGORITHMS:
        for name, market in markets.items():
            if load_algorithm(algorithm).Settings.single_asset == (len(market.panel.symbols) == 1):
                scores[name]["agents"][algorithm] = _agent(algorithm, market)
    return {"markets": scores}


def _baselines(market):
    names = [name for name in registry.suited_to(market) if not registry.has_hindsight(name)]
    return {name: _growth(market, registry.decide(name, market)) for name in names}


def _agent(algorithm, market):
    model = train(choose_settings({"algorithm": algorithm}), TrainingSet.of(market))
    decisions = decide(model, market)
    seeds = [_growth(market, weights) for weights in decisions.by_seed]
    spread = {"min": min(seeds), "median": float(np.median(seeds)), "max": max(seeds)}
    return spread | {"averaged": _growth(market, decisions.averaged)}


def _growth(market, decisions):
    return float(market.simulate(decisions).wealth[-1])
