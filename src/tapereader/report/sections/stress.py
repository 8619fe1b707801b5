"""What is left at higher costs and with slower orders."""

import numpy as np

from tapereader.evaluation.results import Trading
from tapereader.report import charts, terms, wording
from tapereader.report.blocks import Cell, Row, Section, Table
from tapereader.report.study import Scored
from tapereader.report.wording import money, named, number, stressed_cost


def cost_curve(market: Scored[Trading]) -> Section | None:
    scores = market.scores
    if not scores.agents:
        return None
    curves = {name: scores.strategies[name].wealth_by_cost for name in wording.featured(scores)}
    labels = [stressed_cost(scores, cost) for cost in scores.costs]
    traces = [
        charts.line(name, labels, wealth, market.looks[name], mode="lines+markers")
        for name, wealth in curves.items()
    ]
    title = "Multiple of each asset's own cost" if scores.costs_differ else "Cost of a trade"
    x = {"title": {"text": title}, "type": "category", "tickangle": -45}
    y = charts.wealth_axis("Final wealth", (wealth[:1] for wealth in curves.values()))
    if y.get("type") == "log":
        # An agent that costs have ruined would flatten every other line.
        highest = max(wealth.max() for wealth in curves.values())
        y["range"] = np.log10([curves[scores.passive][0] / 5, highest * 1.5])
    own = 1 if scores.costs_differ else wording.cost_range(market)[0]
    paid = charts.upright(stressed_cost(scores, own), "paid")
    lead = "The same decisions, charged at other rates. The scale of costs is not even."
    if terms.has_impact(market.settings):
        lead += " Market impact is paid on top, at every point."
    if scores.holding_costs or market.settings.borrow_rate:
        lead += " The fees for holding positions stay as they are."
    return Section(
        "Wealth against cost",
        lead,
        views={"": charts.figure(traces, x, y, shapes=[paid])},
        half=True,
    )


def stress_tests(market: Scored[Trading]) -> Section | None:
    scores = market.scores

    def break_even(cost: float | None) -> Cell:
        if cost is None:
            return Cell(f"over {stressed_cost(scores, scores.costs[-1])}")
        return Cell(stressed_cost(scores, cost)) if cost else Cell("never ahead")

    rows: list[Row] = [
        (
            named(market, name, wording.really(agent)),
            break_even(agent.break_even_cost),
            *(
                Cell(style(agent.delayed[key]), f"from {style(agent.traded.metrics[key])}")
                for key, style in (("final_wealth", money), ("sharpe", number))
            ),
        )
        for name, agent in scores.agents.items()
    ]
    header = ["Strategy", "Break-even cost", "Wealth, a bar late", "Sharpe, a bar late"]
    unit = ", a multiple of each asset's own," * scores.costs_differ
    lead = (
        f"At the break-even cost{unit} a strategy ends level with {wording.rival(scores)}. An edge "
        "that is gone when orders are placed one bar late depends on fast execution."
    )
    return Section("Stress tests", lead, table=Table(header, rows), half=True) if rows else None
