"""Skill or luck: the evidence over time, and over seeds."""

from typing import Any

import numpy as np

from tapereader.evaluation import seeds
from tapereader.evaluation.results import Spread, Trading
from tapereader.report import charts, wording
from tapereader.report.blocks import Cell, Figure, Row, Section, Statement, Table
from tapereader.report.study import Scored
from tapereader.report.wording import money, named, number, span


def verdicts(market: Scored[Trading]) -> Section | None:
    scores = market.scores
    statements = [
        Statement(
            wording.verdict(agent.verdict.outcome),
            wording.agent_answer(scores, name),
            wording.agent_caveats(scores, agent),
        )
        for name, agent in scores.agents.items()
    ]
    best = scores.baselines[scores.best_classic].metrics["sharpe"]
    lead = f"The benchmark is {wording.benchmark(scores)}."
    if len(scores.baselines) > 1 and scores.best_classic == scores.passive:
        lead += f" No classic baseline had a higher Sharpe ratio than its {number(best)}."
    elif len(scores.baselines) > 1:
        lead += (
            f" The best classic baseline turned out to be {scores.best_classic}, with a Sharpe "
            f"ratio of {number(best)}."
        )
    return Section("Verdicts", lead, statements) if statements else None


def edge(market: Scored[Trading]) -> Section | None:
    scores = market.scores
    traces, rows = [], []
    for row, (name, agent) in enumerate(scores.agents.items()):
        gap, found = agent.verdict.difference, agent.verdict.evidence
        if found is None:
            return None
        text = f"{name}: {number(gap, '+')} ({span(found.interval)})"
        traces.append(charts.estimate(row, gap, found.interval, market.looks[name], text))
        p_value = "< 0.001" if found.p_value < 0.001 else f"{found.p_value:.3f}"
        overfit = scores.learners[name].overfitting_probability if name in scores.learners else None
        aside = "" if overfit is None else f"tuning overfit: {overfit:.0%}"
        deflated = Cell(f"{agent.deflated_sharpe:.0%}", aside)
        rows.append((named(market, name), p_value, number(found.detectable), deflated))
    if not rows:
        return None
    x = charts.axis("Edge in Sharpe ratio", ".2f", rangemode="tozero")
    family = f" Intervals and p-values allow for all {len(rows)} together." * (len(rows) > 1)
    bar = f"the luckiest of {scores.trials:,} trials with no skill" if scores.trials > 1 else "zero"
    return Section(
        "Skill or luck",
        f"A strategy beats the benchmark when its whole 95% interval is above zero.{family} The "
        f"deflated Sharpe ratio is the confidence that its true ratio is above {bar}.",
        views={"": charts.rows_figure(traces, list(scores.agents), x, shapes=[charts.upright(0)])},
        table=Table(["Strategy", "p-value", "Detectable edge", "Deflated Sharpe"], rows),
        half=True,
    )


def trading_seeds(market: Scored[Trading]) -> Section | None:
    scores = market.scores
    if not scores.learners:
        return None
    wealth = {name: agent.seed_wealth for name, agent in scores.learners.items()}
    sharpe = {name: agent.seed_sharpe for name, agent in scores.learners.items()}
    passive = scores.baselines[scores.passive].metrics
    ends = [*(one.values for one in wealth.values()), np.array([passive["final_wealth"]])]
    wealth_axis = charts.wealth_axis("Final wealth", ends)
    sharpe_axis = charts.axis("Sharpe ratio", ".2f")
    rivals = {name: one.values for name, one in wealth.items()} | {scores.passive: ends[-1]}
    return seeds_section(
        market,
        {
            "Final wealth": dots(
                market, wealth, wealth_axis, passive["final_wealth"], scores.passive
            ),
            "Sharpe ratio": dots(market, sharpe, sharpe_axis, passive["sharpe"], scores.passive),
        },
        rivals,
    )


def describe(spread: Spread) -> str:
    low, high = spread.interval.low, spread.interval.high
    style = money if high >= 100 else number
    return f"{style(spread.mean)} ({style(low)} to {style(high)})"


def seeds_section(
    market: Scored[Any], views: dict[str, Figure], ends: dict[str, np.ndarray]
) -> Section:
    def chance(name: str, rival: str) -> str:
        return "" if name == rival else f"{seeds.chance_of_beating(ends[name], ends[rival]):.0%}"

    rows: list[Row] = [
        (named(market, name), *(chance(name, rival) for rival in ends))
        for name in market.scores.learners
    ]
    lead = "Each dot is one seed; the diamond is their interquartile mean, with its 95% interval."
    table = None
    if len(ends) > 1:
        lead += " The table gives the chance that a seed of one agent ends above a rival's."
        table = Table(["Ends above", *(name.replace("_", " ") for name in ends)], rows)
    return Section("Seed by seed", lead, views=views, table=table, half=len(ends) <= 5)


def dots(
    market: Scored[Any],
    spreads: dict[str, Spread],
    x: charts.Axis,
    mark: float,
    label: str,
) -> Figure:
    traces = []
    for row, (name, spread) in enumerate(spreads.items()):
        look = market.looks[name]
        traces += [
            {
                "x": spread.values,
                "y": (row + np.linspace(0.18, 0.38, len(spread.values))).round(3),
                "mode": "markers",
                "marker": {"color": look.faded(0.55), "size": 6},
                "hovertemplate": "seed %{pointNumber}: %{x}<extra></extra>",
            },
            charts.estimate(row - 0.08, spread.mean, spread.interval, look, describe(spread)),
        ]
    x = x | {"title": {"text": f"{x['title']['text']}<br>Dotted: {label}"}}
    return charts.rows_figure(traces, list(spreads), x, shapes=[charts.upright(mark)])
