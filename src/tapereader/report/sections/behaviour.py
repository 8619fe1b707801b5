"""What each strategy bought, sold and held."""

from html import escape

import numpy as np

from tapereader.evaluation.results import Judged, Trading
from tapereader.report import charts
from tapereader.report.blocks import Figure, Section
from tapereader.report.palette import BLUE, COLOURS, GREY, PALE, VERMILION, Look
from tapereader.report.study import Scored

Layer = tuple[str, np.ndarray, str]
"""A name, its share of wealth over time, and its colour."""


def trades(market: Scored[Trading]) -> Section | None:
    scores = market.scores
    views = {name: _trades(scores, agent) for name, agent in scores.agents.items()}
    asset = "" if len(scores.symbols) == 1 else " of the asset that was traded most"
    lead = f"The close{asset}, and each trade at its fill. Larger marks are larger trades."
    return Section("Trades", lead, views=views, half=True) if views else None


def weights(market: Scored[Trading]) -> Section | None:
    scores = market.scores
    views = {name: _weights(market, name) for name in scores.agents}
    for name, agent in scores.agents.items():
        if agent.weights.groups:
            views[f"{name}, by group"] = _stacked(
                _coloured(agent.weights.groups), agent.weights.times
            )
    bounds = market.settings.bounds(len(scores.symbols))
    lead = "The share of wealth held."
    if bounds.lowest < 0 or len(scores.symbols) == 1:
        lead += " Below zero is short."
    elif bounds.gross <= 1:
        lead += " The rest is cash."
    return Section("Weights over time", lead, views=views, half=True) if views else None


def _trades(scores: Trading, agent: Judged) -> Figure:
    made, x = agent.trades, charts.time_axis(scores.times)
    closes = scores.closes[made.symbol]
    listed = closes > 0
    traces = [charts.line(made.symbol, np.array(scores.times)[listed], closes[listed], Look(GREY))]
    traces[0]["line"]["width"] = 1
    times = np.array(made.times, str)
    places = times if x["type"] == "date" else charts.snapped(made.times, scores.times)
    largest = np.abs(made.sizes).max(initial=0)
    for side, chosen, colour, symbol in (
        ("buy", made.sizes > 0, BLUE, "triangle-up"),
        ("sell", made.sizes < 0, VERMILION, "triangle-down"),
    ):
        sizes = np.abs(made.sizes[chosen])
        marker = {"color": colour, "symbol": symbol, "line": {"width": 0}, "opacity": 0.85}
        traces.append(
            charts.line(side, places[chosen], made.prices[chosen], Look(colour))
            | {
                "mode": "markers",
                "marker": marker | {"size": (4 + 8 * np.sqrt(sizes / largest)).round(1)},
                "text": times[chosen],
                "customdata": sizes,
                "hovertemplate": f"%{{text}}<br>{side} %{{customdata:.1%}} of wealth at %{{y}}"
                "<extra></extra>",
            }
        )
    if made.count > len(made.sizes):
        x["title"] = {"text": f"The largest buys and sells of {made.count:,}"}
    y = charts.axis(escape(made.symbol, quote=False), ",.6~r")
    return charts.figure(traces, x, y, hovermode="closest")


def _weights(market: Scored[Trading], name: str) -> Figure:
    scores, held = market.scores, market.scores.agents[name].weights
    times, x = np.array(held.times), charts.time_axis(held.times)
    if len(scores.symbols) == 1:
        ((symbol, position),) = held.assets.items()
        look = market.looks[name]
        trace = charts.line(
            symbol, times, position, look, fill="tozeroy", fillcolor=look.faded(0.3)
        )
        trace["line"] |= {"width": 1, "shape": "vh"}
        return charts.figure([trace], x, charts.share_axis("Position", rangemode="tozero"))
    layers = _coloured(held.assets)
    if held.others is not None:
        layers.append(("all others", held.others, PALE))
    if held.other_shorts is not None:
        layers.append(("all others", held.other_shorts, PALE))
    return _stacked(layers, held.times)


def _coloured(shares: dict[str, np.ndarray]) -> list[Layer]:
    return [(*pair, colour) for pair, colour in zip(shares.items(), COLOURS, strict=False)]


def _stacked(layers: list[Layer], times: list[str]) -> Figure:
    """Longs are stacked up from zero, and shorts down from it."""
    traces, at, named = [], np.array(times), set()
    for name, share, colour in layers:
        sides = {"long": share.clip(min=0), "short": share.clip(max=0)}
        for side in [side for side, part in sides.items() if part.any()] or ["long"]:
            look = Look(colour)
            trace = charts.line(
                name, at, sides[side], look, stackgroup=side, fillcolor=look.faded(0.8)
            )
            trace["line"]["width"] = 0
            traces.append(trace | ({"showlegend": False} if name in named else {}))
            named.add(name)
    shares = np.array([share for _, share, _ in layers])
    is_plain = shares.min() >= 0 and shares.sum(axis=0).max() <= 1.01
    y = charts.share_axis("Share of wealth", **({"range": [0, 1]} if is_plain else {}))
    return charts.figure(traces, charts.time_axis(times), y)
