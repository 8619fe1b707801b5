"""What each strategy earned, and what it lost on the way."""

from collections.abc import Callable

import numpy as np

from tapereader.evaluation.results import Trading
from tapereader.report import charts, wording
from tapereader.report.blocks import Cell, Figure, Section, Table
from tapereader.report.study import Scored
from tapereader.report.wording import money, number, percent

COLUMNS: dict[str, tuple[str, Callable[[float], str]]] = {
    "final_wealth": ("Final wealth", money),
    "sharpe": ("Sharpe", number),
    "annual_return": ("Annual return", percent),
    "volatility": ("Volatility", percent),
    "sortino": ("Sortino", number),
    "calmar": ("Calmar", number),
    "max_drawdown": ("Worst drawdown", percent),
    "turnover": ("Turnover a year", lambda times: f"{times:,.1f}"),
    "exposure": ("Exposure", percent),
    "costs_paid": ("Costs paid", money),
    "holding_costs_paid": ("Holding costs", money),
    "alpha": ("Alpha", percent),
    "beta": ("Beta", number),
    "lapsed_orders": ("Lapsed orders", lambda count: f"{count:,.0f}"),
}


def wealth(market: Scored[Trading]) -> Section:
    scores = market.scores
    featured = wording.featured(scores)
    views = {"All with a verdict": _wealth(market, featured)} if scores.agents else {}
    if len(scores.agents) > 1:
        rivals = featured[len(scores.agents) :]
        views |= {name: _wealth(market, [name, *rivals]) for name in scores.agents}
    views["All baselines"] = _wealth(market, list(scores.baselines))
    lead = "From 10,000, after costs."
    if scores.learners:
        lead += (
            " An agent's line trades the average of its seeds' weights, and its band runs from "
            "its worst seed to its best."
        )
    if scores.learners and len(scores.fold_starts) > 1:
        lead += " Agents were retrained at each dotted line."
    if len(scores.times) < scores.bars:
        lead += f" Charts show {len(scores.times)} of the bars; every figure uses them all."
    return Section("Wealth", lead, views=views)


def drawdowns(market: Scored[Trading]) -> Section:
    scores, times = market.scores, np.array(market.scores.times)
    traces = [
        charts.line(name, times, 0.0 - scores.strategies[name].drawdown, market.looks[name])
        for name in wording.featured(scores)
    ]
    chart = charts.figure(traces, charts.time_axis(scores.times), charts.share_axis("Below peak"))
    lead = "How far wealth stood below its highest point so far."
    return Section("Drawdowns", lead, views={"": chart}, half=True)


def metrics(market: Scored[Trading]) -> Section:
    scores = market.scores
    ranked = sorted(scores.strategies.items(), key=lambda pair: -pair[1].metrics["sharpe"])
    columns = {key: own for key, own in COLUMNS.items() if key in ranked[0][1].metrics}
    rows = []
    for name, strategy in ranked:
        cells = {key: Cell(style(strategy.metrics[key])) for key, (_, style) in columns.items()}
        cells["sharpe"] = cells["sharpe"]._replace(aside=wording.span(strategy.sharpe_interval))
        rows.append((wording.named(market, name, wording.role(scores, name)), *cells.values()))
    return Section(
        "Every strategy",
        f"In order of Sharpe ratio, shown with its 95% interval. Annual figures use "
        f"{scores.bars_per_year:,.0f} bars a year; alpha and beta are against "
        f"{wording.rival(scores)}.",
        table=Table(["Strategy", *(title for title, _ in columns.values())], rows),
    )


def _wealth(market: Scored[Trading], names: list[str]) -> Figure:
    scores, times = market.scores, np.array(market.scores.times)
    agents = [name for name in names if name in scores.learners]
    traces = []
    for name in agents:
        low, _, high = scores.learners[name].band
        traces += charts.band(name, times, low, high, market.looks[name], len(agents))
    for name in names:
        strategy, look = scores.strategies[name], market.looks[name]
        label = f"{name} (hindsight)" if strategy.hindsight else wording.label(scores, name)
        traces.append(charts.line(label, times, strategy.wealth, look))
    y = charts.wealth_axis("Wealth", (trace["y"] for trace in traces))
    refits = charts.snapped(scores.fold_starts[1:], scores.times).tolist()
    shapes = [charts.upright(time) for time in refits]
    return charts.figure(traces, charts.time_axis(scores.times), y, 380, shapes=shapes)
