"""How often the verdict finds an edge that is not there, and one that is. All prices are simulated.

The agents are really trained, but briefly and with few seeds, so that hundreds of markets take
minutes. That changes how good they are, and not what the verdict must do with their returns.
"""

import json
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import binomtest

from tapereader.agents.decide import decide
from tapereader.agents.training import train
from tapereader.agents.training_set import TrainingSet
from tapereader.baselines import benchmark
from tapereader.evaluation.metrics import cash_growth, excess_returns, sharpe
from tapereader.evaluation.verdict import compare
from tapereader.market.market import Market
from tapereader.params.agents import choose_settings
from tapereader.params.markets import FeatureParams, Rules, SplitParams
from tapereader.prices.panel import PRICES, Panel

YEAR = 261
"""Weekdays."""
VOLATILITY = 0.01
SEEDS = 2
BRIEFLY = {"seeds": SEEDS, "steps": 60, "iterations": 2}
ON_THE_SIGNAL = {"seeds": SEEDS, "steps": 600, "iterations": 3}
FOR_ONE_ASSET = ("dqn", "double_dqn", "dueling_dqn")
FOR_PORTFOLIOS = ("pg", "eiie", "tilt")
PHI = 0.32
EDGE = 4
"""The planted signal gives a little more than this. A flat fee takes the rest away."""


class NoEdge(NamedTuple):
    markets: int
    assets: int
    risk_premium: float
    cost: float


NO_EDGE = {
    # With no drift and no cost every strategy's true Sharpe ratio is zero: the hardest case.
    "one_asset": NoEdge(120, 1, 0.0, 0.0),
    "portfolio": NoEdge(60, 3, 0.0, 0.0),
    "one_asset_with_drift_and_costs": NoEdge(60, 1, 3.0, Rules().cost),
}


def measure() -> dict[str, Any]:
    cases = {name: _verdicts(case, seed) for seed, (name, case) in enumerate(NO_EDGE.items())}
    markets = sum(case["markets"] for case in cases.values())
    false_edges = sum(case["some_agent_beats"] for case in cases.values())
    interval = binomtest(false_edges, markets).proportion_ci()
    return {
        "note": (
            f"Simulated prices. Three agents a market, each with {SEEDS} seeds, trained for only "
            f"{BRIEFLY['steps']} steps where there is no edge and {ON_THE_SIGNAL['steps']} on the "
            "planted signal."
        ),
        "no_edge": {
            "markets": markets,
            "false_edge_rate": round(false_edges / markets, 4),
            "interval_95": [round(interval.low, 4), round(interval.high, 4)],
            "cases": cases,
        },
        "planted_edge": _power(),
    }


def _verdicts(case: NoEdge, seed: int) -> dict[str, int]:
    rng, tally = np.random.default_rng(seed), Counter[str]()
    for _ in range(case.markets):
        returns = _clustered_returns(rng, (4 * YEAR, case.assets), case.risk_premium)
        agents, passive = _train_and_trade(_market(returns, YEAR, case.cost), BRIEFLY)
        tally.update({found.outcome for found in compare(agents, passive, YEAR)})
    return {
        "markets": case.markets,
        "some_agent_beats": tally["beats"],
        "some_agent_loses": tally["loses"],
    }


def _power(trainings: int = 5, periods: int = 40) -> dict[str, Any]:
    """Each trained agent meets many two-year tests, which together show its true edge."""
    edges, found = [], []
    for seed in range(trainings):
        test = periods * 2 * YEAR + 1
        noise = np.random.default_rng(seed).standard_normal((7000 + test, 1))
        returns = lfilter([VOLATILITY], [1, -PHI], noise, axis=0)
        agents, passive = _train_and_trade(_market(returns, test, 0.0), ON_THE_SIGNAL)
        for agent in agents:
            surplus = sharpe(agent, YEAR) - sharpe(passive, YEAR) - EDGE
            agent -= max(surplus, 0) * agent.std() / np.sqrt(YEAR)
            edges.append(sharpe(agent, YEAR) - sharpe(passive, YEAR))
        for period in np.split(np.arange(len(passive)), periods):
            verdicts = compare(agents[:, period], passive[period], YEAR)
            found += [verdict.outcome == "beats" for verdict in verdicts]
    return {
        "two_year_tests": trainings * periods,
        "true_sharpe_edge": round(float(np.mean(edges)), 2),
        "found_rate": round(float(np.mean(found)), 4),
    }


def _clustered_returns(
    rng: np.random.Generator, shape: tuple[int, int], risk_premium: float
) -> np.ndarray:
    """GARCH(1, 1) with Student's t shocks of four degrees of freedom.

    The drift follows the variance. Were it constant, holding more in calm times would be an edge.
    """
    shocks = rng.standard_t(4, shape) / np.sqrt(2)
    returns, variance = np.empty(shape), np.full(shape[1], VOLATILITY**2)
    for bar, shock in enumerate(shocks):
        surprise = np.clip(np.sqrt(variance) * shock, -0.4, 0.4)
        returns[bar] = risk_premium * variance + surprise
        variance = 0.03 * VOLATILITY**2 + 0.12 * surprise**2 + 0.85 * variance
    return returns


def _market(returns: np.ndarray, test_bars: int, cost: float) -> Market:
    close = 100 * np.cumprod(1 + returns, axis=0)
    panel = Panel(
        pd.bdate_range("2000-01-03", periods=len(close), unit="us"),
        tuple(f"S{asset}" for asset in range(close.shape[1])),
        dict.fromkeys(PRICES, close),
    )
    rules, split = Rules(cost=cost, fill="close"), SplitParams(test=str(test_bars))
    return Market.prepare(panel, rules, FeatureParams(), split)


def _train_and_trade(market: Market, budget: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The excess returns of each agent, and of the passive benchmark."""
    algorithms = FOR_ONE_ASSET if len(market.panel.symbols) == 1 else FOR_PORTFOLIOS
    prices = TrainingSet.of(market)
    models = [train(choose_settings({"algorithm": name, **budget}), prices) for name in algorithms]
    decisions = [decide(model, market).averaged for model in models]
    decisions.append(benchmark.decisions(market))
    *agents, passive = (
        excess_returns(market.simulate(weights).wealth, cash_growth(market))
        for weights in decisions
    )
    return np.array(agents), passive


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
