"""Static figures for a README."""

from io import BytesIO

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from matplotlib.transforms import blended_transform_factory

from tapereader.evaluation.results import Trading
from tapereader.report import wording
from tapereader.report.palette import GREY, INK, PALE
from tapereader.report.study import Scored, Study

MAX_PANELS = 12
LINE_STYLES = {"solid": "-", "dash": "--", "dot": ":", "dashdot": "-."}
STYLE = {
    "font.size": 8.5,
    "text.parse_math": False,
    "text.color": INK,
    "axes.edgecolor": PALE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "xtick.color": PALE,
    "ytick.color": PALE,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
}


def draw(study: Study) -> dict[str, bytes]:
    """PNG files by name, for the study's first markets."""
    markets = study.markets[:MAX_PANELS]
    with mpl.rc_context():
        # A matplotlibrc of the user's own would change the bytes.
        mpl.rcdefaults()
        mpl.rcParams.update(STYLE)  # type: ignore[arg-type]
        figures = {"wealth.png": _wealth(markets), "verdicts.png": _verdicts(markets)}
        return {name: _png(figure) for name, figure in figures.items() if figure}


def _png(figure: Figure) -> bytes:
    image = BytesIO()
    figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
    return image.getvalue()


def _wealth(markets: list[Scored[Trading]]) -> Figure | None:
    if not markets:
        return None
    columns = 2 if len(markets) == 4 else min(len(markets), 3)
    rows = -(-len(markets) // columns)
    names = dict.fromkeys(name for market in markets for name in market.scores.agents)
    names |= dict.fromkeys(_label(market.scores, market.scores.passive) for market in markets)
    legend_columns = max(1, min(6, 135 // (max(map(len, names)) + 8)))
    legend_height = 0.2 * -(-len(names) // legend_columns)
    height = (2.3 if columns == 3 else 3.2) * rows + 0.7 + legend_height
    figure = Figure(figsize=(10, height))
    # Margins are set by hand because Matplotlib's layout engines draw everything twice.
    margins = {"top": 1 - 0.7 / height, "bottom": (0.45 + legend_height) / height}
    grid = figure.add_gridspec(rows, columns, left=0.065, right=0.985, hspace=0.4, **margins)
    grid.update(wspace=0.26)
    lines: dict[object, Line2D] = {}
    for place, market in enumerate(markets):
        axes = figure.add_subplot(grid[place])
        _wealth_panel(axes, market)
        lines |= {line.get_label(): line for line in axes.lines}
    figure.legend(
        [lines[name] for name in names], list(names), loc="lower center", ncols=legend_columns
    )
    title = "Wealth in the test period, from 10,000 and after costs."
    title += " Bands span the seeds." * any(market.scores.learners for market in markets)
    figure.text(0.065, 1 - 0.28 / height, title, size=10)
    return figure


def _wealth_panel(axes: Axes, market: Scored[Trading]) -> None:
    scores = market.scores
    bars = np.arange(len(scores.times))
    for name in [*scores.agents, scores.passive]:
        colour, dash = market.looks[name]
        wealth = scores.strategies[name].wealth
        label = _label(scores, name)
        axes.plot(bars, wealth, LINE_STYLES[dash], color=colour, linewidth=1.1, label=label)
    for name, agent in scores.learners.items():
        shade = 0.2 / len(scores.agents) ** 0.6
        axes.fill_between(
            bars, *agent.band[::2], color=market.looks[name].colour, alpha=shade, lw=0
        )
    if axes.dataLim.y1 > 10 * axes.dataLim.y0 > 0:
        axes.set_yscale("log")
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: _short_money(value)))
    ends = axes.set_xticks([0, len(bars) - 1], [scores.times[0][:10], scores.times[-1][:10]])
    for tick, side in zip(ends, ("left", "right"), strict=True):
        tick.label1.set(horizontalalignment=side)
    axes.set(title=market.title, xlim=(0, bars[-1]))


def _label(scores: Trading, name: str) -> str:
    """The font lacks most other scripts."""
    return label if (label := wording.label(scores, name)).isascii() else name


def _short_money(amount: float) -> str:
    return wording.money(amount) if 1 <= amount < 1e6 else f"{amount:.3g}"


def _verdicts(markets: list[Scored[Trading]]) -> Figure | None:
    rows = [
        (market, name, agent.verdict, agent.verdict.evidence.interval)
        for market in markets
        for name, agent in market.scores.agents.items()
        if agent.verdict.evidence
    ]
    if not rows:
        return None
    titles = list(dict.fromkeys(market.title for market, *_ in rows))
    height = 0.19 * (len(rows) + len(titles)) + 1.1
    figure = Figure(figsize=(10, height))
    figure.subplots_adjust(0.24, 0.55 / height, 0.89, 1 - 0.4 / height)
    axes = figure.add_subplot(ylim=(len(rows) + len(titles) - 0.4, -0.6), yticks=[])
    across = blended_transform_factory(figure.transFigure, axes.transData)
    for place, (market, name, verdict, interval) in enumerate(rows):
        row = place + titles.index(market.title) + 1
        colour, text = market.looks[name].colour, {"transform": across, "va": "center"}
        axes.plot([interval.low, interval.high], [row, row], color=colour, linewidth=2)
        axes.plot(verdict.difference, row, "D", color=colour, markersize=4.5)
        axes.text(0.025, row, name, text)
        weight = "bold" if verdict.outcome == "beats" else "normal"
        axes.text(0.905, row, wording.verdict(verdict.outcome).text, text, weight=weight)
        if place == 0 or market is not rows[place - 1][0]:
            axes.text(0.01, row - 1, market.title, text, weight="bold")
            axes.axhline(row - 1.5, color=PALE, linewidth=0.5)
    axes.axvline(0, color=GREY, linewidth=1)
    axes.spines["left"].set_visible(False)
    axes.set_xlabel("Annual Sharpe ratio above the benchmark's, after costs")
    if np.abs(axes.get_xlim()).max() > 20:
        axes.set_xscale("symlog", linthresh=5, linscale=2)
        axes.set_xticks([-100, -20, -5, -2, -1, 0, 1, 2, 5, 20, 100])
        axes.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
        axes.autoscale(axis="x")
        axes.set_xlabel(f"{axes.get_xlabel()} (log scale beyond 5)")
    title = "A strategy beats its benchmark when its whole interval is above zero."
    figure.text(0.01, 1 - 0.25 / height, title, size=10)
    return figure
