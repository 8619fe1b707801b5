"""How training went, and what the way of exploring did to it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tapereader.evaluation import seeds
from tapereader.evaluation.results import Spread, Trading, Training
from tapereader.report import charts
from tapereader.report.blocks import Figure, Section
from tapereader.report.palette import Look
from tapereader.report.sections.verdict import describe
from tapereader.report.study import Scored

ON_PRICES = {
    "On validation data": ("validation", "Log growth"),
    "While training": ("train_reward", "Reward a step"),
}
STEPS = charts.axis("Training steps", ",")


def learning_curves(
    market: Scored[Any], measures: dict[str, tuple[str, str]] = ON_PRICES
) -> Section | None:
    agents: Mapping[str, Training] = market.scores.learners
    if not agents:
        return None
    views = {label: _curves(market, *measure) for label, measure in measures.items()}
    if valuers := {name: one for name, one in agents.items() if "q_predicted" in one.history}:
        views["Q values, predicted and realised"] = _q_values(market, valuers)
    lead = "The median seed, in a band that holds the middle half of the seeds."
    if any(len(agent.history["step"]) > 1 for agent in agents.values()):
        lead += " This is the last fold."
    return Section("Learning curves", lead, views=views, half=True)


def exploration(market: Scored[Trading]) -> Section | None:
    ends = {name: agent.seed_wealth for name, agent in market.scores.learners.items()}
    return exploration_by(market, ends, "Final wealth")


def exploration_by(market: Scored[Any], ends: dict[str, Spread], measure: str) -> Section | None:
    groups: dict[str, dict[str, list[str]]] = {}
    for name, agent in market.scores.learners.items():
        if policy := agent.settings.get("exploration"):
            groups.setdefault(agent.settings["algorithm"], {}).setdefault(policy, []).append(name)
    policies = {policy for tried in groups.values() for policy in tried}
    if len(policies) < 2:
        lead = (
            f"Every Q agent here explores by {''.join(policies)}. To compare, add a run whose "
            "agent sets exploration to greedy, epsilon_greedy or boltzmann."
        )
        return Section("Exploration compared", lead) if policies else None
    traces, rows = [], list[str]()
    for policy in sorted(policies):
        for algorithm, tried in groups.items():
            if names := tried.get(policy):
                pooled = seeds.spread(np.concatenate([ends[name].values for name in names]))
                look, text = market.looks[names[0]], describe(pooled)
                traces.append(charts.estimate(len(rows), pooled.mean, pooled.interval, look, text))
                rows.append(f"{policy}: {algorithm}")
    x = charts.axis(measure, ",.0f")
    return Section(
        "Exploration compared",
        "The interquartile mean over seeds, with its 95% interval, for each way of exploring.",
        views={"": charts.rows_figure(traces, rows, x)},
        half=True,
    )


def _quartiles(agent: Training, measure: str) -> np.ndarray:
    return np.quantile(agent.history[measure][-1], [0.25, 0.5, 0.75], axis=0).round(8)


def _curves(market: Scored[Any], measure: str, title: str) -> Figure:
    agents, traces = market.scores.learners, []
    for name, agent in agents.items():
        steps, look = agent.history["step"][-1, 0], market.looks[name]
        low, median, high = _quartiles(agent, measure)
        traces += charts.band(name, steps, low, high, look, len(agents))
        traces.append(charts.line(name, steps, median, look))
    return charts.figure(traces, STEPS, charts.axis(title, ".4~r", exponentformat="none"))


def _q_values(market: Scored[Any], agents: dict[str, Training]) -> Figure:
    traces = [
        charts.line(
            f"{name} {kind}",
            agent.history["step"][-1, 0],
            _quartiles(agent, f"q_{kind}")[1],
            Look(market.looks[name].colour, dash),
        )
        for name, agent in agents.items()
        for kind, dash in (("predicted", "solid"), ("realised", "dot"))
    ]
    y = charts.axis("Discounted log growth", ".3~r", exponentformat="none")
    return charts.figure(traces, STEPS, y)
