"""What strategies were allowed to hold, and how much of that they used."""

import numpy as np

from tapereader.evaluation.results import Exposure, Trading
from tapereader.report import charts, terms, wording
from tapereader.report.blocks import Cell, Figure, Row, Section, Table
from tapereader.report.palette import BLUE, VERMILION, Look
from tapereader.report.study import Scored
from tapereader.report.wording import named, percent


def mandate(market: Scored[Trading]) -> Section | None:
    scores, rules = market.scores, market.settings
    sentences = terms.mandate(rules, len(scores.symbols))
    if rules.sizes_positions:
        exempt = terms.waived(rules, scores.passive_weights)
        sentences.append(f"The benchmark is exempt from {exempt}.")
        sentences.append("Limits bind orders, so a holding can drift past them until the next.")
    sentences += terms.other_costs(rules, scores.holding_costs)
    if not sentences:
        return None
    # Results that were stored before the market had limits lack these figures.
    table = _use(market) if "limited" in scores.baselines[scores.passive].metrics else None
    return Section("Mandate and costs", " ".join(sentences), table=table)


def exposure(market: Scored[Trading]) -> Section | None:
    scores = market.scores
    bounds = market.settings.bounds(len(scores.symbols))
    if not scores.agents or len(scores.symbols) == 1 or bounds.lowest >= 0:
        return None
    lead = "Gross is longs plus shorts, and net is longs less shorts."
    views = {name: _exposure(scores, name) for name in scores.agents}
    return Section("Exposure over time", lead, views=views)


def groups(market: Scored[Trading]) -> Section | None:
    scores, names = market.scores, wording.featured(market.scores)

    def cell(name: str, group: str) -> Cell:
        own = scores.strategies[name].groups.get(group, Exposure(gross=0, net=0))
        return Cell(percent(own.gross), f"net {percent(own.net)}" * (own.net != own.gross))

    rows: list[Row] = [
        (group, *(cell(name, group) for name in names))
        for group in scores.baselines[scores.passive].groups
    ]
    lead = "The mean share of wealth held in each group, long or short."
    return (
        Section("Exposure by group", lead, table=Table(["Group", *names], rows)) if rows else None
    )


def _use(market: Scored[Trading]) -> Table:
    scores, target = market.scores, market.settings.target_volatility
    rows: list[Row] = []
    for name, strategy in scores.strategies.items():
        figures, is_exempt = strategy.metrics, name == scores.passive
        aside = ""
        if target and figures["exposure"] and not (is_exempt and scores.passive_weights):
            aside = f"{figures['volatility'] / target:.2f} of the target"
        rows.append(
            (
                named(market, name, wording.role(scores, name)),
                Cell(percent(figures["volatility"]), aside),
                percent(figures["exposure"]),
                percent(figures["net_exposure"]),
                percent(strategy.largest_weight or 0),
                "exempt" if is_exempt else wording.share(figures["limited"]),
            )
        )
    header = [
        "Strategy",
        "Realised volatility",
        "Mean gross",
        "Mean net",
        "Largest weight",
        "Orders that limits changed",
    ]
    return Table(header, rows)


def _exposure(scores: Trading, name: str) -> Figure:
    held = scores.agents[name].weights
    lines = (("gross", held.gross, BLUE), ("net", held.net, VERMILION))
    times = np.array(held.times)
    traces = [
        charts.line(kind, times, y, Look(colour)) for kind, y, colour in lines if y is not None
    ]
    y = charts.share_axis("Share of wealth", rangemode="tozero")
    return charts.figure(traces, charts.time_axis(held.times), y)
