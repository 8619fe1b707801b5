"""Plotly traces and figures as plain dictionaries: its Python classes take seconds to build."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np

from tapereader.evaluation.results import Interval
from tapereader.report.blocks import Figure
from tapereader.report.palette import GREY, Look

Trace = dict[str, Any]
Axis = dict[str, Any]
ROW_HEIGHT = 34


def figure(traces: Iterable[Trace], x: Axis, y: Axis, height: int = 300, **layout: Any) -> Figure:
    return {"data": list(traces), "layout": {"xaxis": x, "yaxis": y, "height": height, **layout}}


def axis(title: str, numbers: str, **more: Any) -> Axis:
    """`numbers` is the d3 format of values under the pointer."""
    return {"title": {"text": title}, "hoverformat": numbers, **more}


def share_axis(title: str, **more: Any) -> Axis:
    return axis(title, ".1%", tickformat="~%", **more)


def wealth_axis(title: str, curves: Iterable[np.ndarray]) -> Axis:
    values = np.concatenate(list(curves))
    if values.max() > 10 * values.min() > 0:
        return axis(f"{title}, log scale", ",.6~r", type="log", exponentformat="B")
    return axis(title, ",.0f", tickformat=",~r")


def time_axis(times: Sequence[str]) -> Axis:
    """Intraday bars are spaced evenly, or nights and weekends would fill the chart."""
    if len(times[0]) <= len("2000-01-01"):
        return {"type": "date", "hoverformat": "%Y-%m-%d"}
    return {"type": "category", "nticks": 4, "tickangle": 0}


def line(name: str, x: np.ndarray | list[str], y: np.ndarray, look: Look, **more: Any) -> Trace:
    """Plotly reads names as HTML, so they are escaped; `meta` is the text of the legend."""
    return {
        "x": x,
        "y": y,
        "name": escape(name, quote=False),
        "meta": name,
        "mode": "lines" if len(x) > 1 else "markers",
        "line": {"color": look.colour, "dash": look.dash, "width": 1.7},
        "marker": {"color": look.colour},
        **more,
    }


def band(
    name: str, x: np.ndarray, low: np.ndarray, high: np.ndarray, look: Look, among: int = 1
) -> list[Trace]:
    """Paler as it is drawn `among` more bands."""
    edge = {"x": x, "meta": name, "mode": "lines", "line": {"width": 0}, "hoverinfo": "skip"}
    colour = look.faded(0.2 / among**0.75)
    return [edge | {"y": low}, edge | {"y": high, "fill": "tonexty", "fillcolor": colour}]


def estimate(
    position: float, value: float, interval: Interval | None, look: Look, text: str
) -> Trace:
    """A point on a row of `rows_figure`, with its interval and the `text` under the pointer."""
    low, high = (interval.low, interval.high) if interval else (value, value)
    reach = {"array": [high - value], "arrayminus": [value - low], "symmetric": False}
    return {
        "x": [value],
        "y": [position],
        "mode": "markers",
        "marker": {"color": look.colour, "size": 10, "symbol": "diamond"},
        "error_x": {**reach, "color": look.colour, "thickness": 2, "width": 4},
        "hovertext": escape(text, quote=False),
        "hoverinfo": "text",
    }


def rows_figure(traces: Iterable[Trace], rows: Sequence[str], x: Axis, **layout: Any) -> Figure:
    """A chart with a named row at each of y = 0, 1, 2 and so on, from the top."""
    y = {
        "tickvals": list(range(len(rows))),
        "ticktext": [_wrapped(escape(row, quote=False)) for row in rows],
        "range": [len(rows) - 0.4, -0.9],
        "showgrid": False,
        "fixedrange": True,
    }
    height = 100 + ROW_HEIGHT * len(rows)
    return figure(traces, {"showgrid": True, **x}, y, height, hovermode="closest", **layout)


def _wrapped(label: str) -> str:
    """A long name on two lines, so that a phone has room for the chart beside it."""
    return re.sub(r"(?=.{18})(.{8,14}[_ ])(.+)", r"\1<br>\2", label, count=1)


def upright(x: float | str, label: str = "") -> dict[str, Any]:
    """A layout shape: a dotted line across the chart at `x`."""
    text = {"text": escape(label, quote=False), "textposition": "end", "textangle": 0}
    return {
        "type": "line",
        **{"x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"},
        "line": {"color": GREY, "width": 1, "dash": "dot"},
        "label": {**text, "yanchor": "bottom", "padding": 1, "font": {"size": 11}},
    }


def snapped(times: Sequence[str], kept: Sequence[str]) -> np.ndarray:
    """Each time moved up to one that the chart's axis has."""
    return np.array(kept)[np.searchsorted(kept, np.array(times, str))]
