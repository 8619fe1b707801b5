"""The files that DVC compares between commits: `metrics.json` and the data of `dvc plots`."""

import csv
from io import StringIO
from typing import Any

from tapereader.evaluation.results import Agent, Judged, Trading
from tapereader.report import cartpole, wording
from tapereader.report.study import Scored, Study

MAX_PLOT_POINTS = 260


def metrics(study: Study) -> dict[str, dict[str, dict[str, Any]]]:
    found: dict[str, dict[str, dict[str, Any]]] = {}
    for market in study.markets:
        agents = market.scores.agents
        label = {"simulated": True} if market.simulated else {}
        found[market.name] = {
            name: strategy.metrics
            | (_evidence(agents[name]) if name in agents else {})
            | ({"hindsight": True} if strategy.hindsight else {})
            | ({"benchmark": True} if name == market.scores.passive else {})
            | label
            for name, strategy in market.scores.strategies.items()
        }
    return found | {one.name: cartpole.metrics(one.scores) for one in study.cartpoles}


def wealth_csv(market: Scored[Trading]) -> str:
    """Holds no symbol, and names cannot start a formula, so no cell needs escaping."""
    scores, text = market.scores, StringIO()
    last = len(scores.times) - 1
    points = [*range(0, last, last // MAX_PLOT_POINTS + 1), last]
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["timestamp", "strategy", "wealth"])
    for name in wording.featured(scores):
        label = f"{name} (simulated)" if market.simulated else name
        wealth = scores.strategies[name].wealth
        writer.writerows([scores.times[at], label, f"{wealth[at]:.6g}"] for at in points)
    return text.getvalue()


def _seeds(agent: Agent) -> dict[str, float]:
    seeds = agent.seed_wealth
    return {
        "min": float(seeds.values.min()),
        "median": float(f"{seeds.median:.15g}"),
        "max": float(seeds.values.max()),
    }


def _evidence(agent: Judged) -> dict[str, Any]:
    return {
        **({"seeds": _seeds(agent)} if isinstance(agent, Agent) else {}),
        "verdict": agent.verdict.outcome,
        "deflated_sharpe": agent.deflated_sharpe,
        **({"unchecked": True} if agent.unchecked else {}),
        **({"disguise": agent.disguise} if agent.disguise else {}),
    }
