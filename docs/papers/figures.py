"""The papers' figures, redrawn. Each line is the median seed."""

from collections.abc import Callable
from functools import partial
from io import BytesIO

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from docs.papers.claims import BASIS_POINTS
from docs.papers.runs import (
    ASSETS,
    BASKETS,
    COSTS,
    EXPLORATIONS,
    GOOGLES,
    Q_AGENTS,
    Runs,
)
from tapereader.evaluation.results import Trading, Training
from tapereader.report.figures import STYLE
from tapereader.report.palette import COLOURS, GREY, INK

BASELINES = {
    "buy_and_hold": ("Buy and hold", INK, "--"),
    "ucrp": ("UCRP", INK, "--"),
    "follow_winner": ("Follow the winner", GREY, "-"),
    "follow_loser": ("Follow the loser", GREY, ":"),
}
PAPER_1 = ("dqn", "double_dqn")


def draw(runs: Runs) -> dict[str, bytes]:
    """PNG files by name."""
    plans: dict[str, tuple[int, int, Callable[[Runs, np.ndarray], None]]] = {
        **{f"single_assets{cost}": (2, 2, partial(_single_assets, cost)) for cost in COSTS},
        **{f"portfolios{cost}": (3, 2, partial(_portfolios, cost)) for cost in COSTS},
        "overestimation": (1, 3, _overestimation),
        "cartpole": (1, 3, _cartpole),
        "google": (2, 3, _google),
    }
    files = {}
    with style.context(["default", STYLE]):
        for name, (rows, columns, fill) in plans.items():
            figure = Figure(figsize=(9, 2.4 * rows + 0.5), layout="constrained")
            fill(runs, figure.subplots(rows, columns))
            lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
            handles = sorted(lines.values(), key=lambda line: line.get_color() in (INK, GREY))
            across = len(handles) if len(handles) < 6 else 3
            figure.legend(handles=handles, loc="outside lower center", ncols=across)
            image = BytesIO()
            figure.savefig(image, format="png", dpi=110, metadata={"Software": None})
            files[f"{name}.png"] = image.getvalue()
    return files


def _single_assets(cost: str, runs: Runs, grid: np.ndarray) -> None:
    for (above, below), (asset, name) in zip(grid.T, ASSETS.items(), strict=True):
        scores = runs.market(asset + cost)
        for q, colour in zip(PAPER_1, COLOURS, strict=False):
            agent = runs.trader(asset + cost, f"paper1_{q}")
            gains = 100 * np.expm1(agent.history["validation"][0]).cumsum(axis=1)
            _band(above, np.arange(gains.shape[1]) + 1, _quartiles(gains), colour, Q_AGENTS[q])
            _band(below, np.arange(len(scores.times)), agent.band, colour, Q_AGENTS[q])
        above.set(title=f"{name}: validation", xlabel="Iteration", ylabel="Summed gain, %")
        above.xaxis.set_major_locator(MaxNLocator(integer=True))
        _test_period(below, scores, f"{name}: test")


def _portfolios(cost: str, runs: Runs, grid: np.ndarray) -> None:
    for row, (basket, name) in zip(grid, BASKETS.items(), strict=True):
        scores = runs.market(basket + cost)
        row[1].sharey(row[0])
        for axes, agent, colour in zip(row, ("pg", "ddpg"), COLOURS, strict=False):
            band = runs.trader(basket + cost, agent).band
            _band(axes, np.arange(len(scores.times)), band, colour, agent.upper())
            _test_period(axes, scores, f"{agent.upper()}, {name} basket")


def _overestimation(runs: Runs, grid: np.ndarray) -> None:
    for axes, (market, name) in zip(grid, (ASSETS | {"google": "Google"}).items(), strict=True):
        paper, agents = ("paper1", PAPER_1) if market in ASSETS else ("paper2", tuple(Q_AGENTS))
        for q, colour in zip(agents, COLOURS, strict=False):
            agent = runs.trader(market, f"{paper}_{q}")
            for kind, dash in (("predicted", "-"), ("realised", "--")):
                label = f"{Q_AGENTS[q]} {kind}"
                _history(axes, agent, f"q_{kind}", BASIS_POINTS, colour, label, dash)
        axes.set_title(name)
    grid[0].set_ylabel("Q on validation bars, basis points")


def _cartpole(runs: Runs, grid: np.ndarray) -> None:
    for axes, (q, name) in zip(grid, Q_AGENTS.items(), strict=True):
        looks = zip(EXPLORATIONS.items(), COLOURS[4:], (":", "-", "--"), strict=False)
        for (exploration, label), colour, dash in looks:
            _history(
                axes, runs.cartpole_agent(q, exploration), "train_reward", 1, colour, label, dash
            )
        axes.set(title=name, ylim=(0, 510))
    grid[0].set_ylabel("Return of training episodes")


def _google(runs: Runs, grid: np.ndarray) -> None:
    scores = runs.market("google")
    for (above, below), (q, name) in zip(grid.T, Q_AGENTS.items(), strict=True):
        above.sharey(grid[0, 0])
        below.sharey(grid[1, 0])
        for market, colour in zip(GOOGLES, COLOURS[4:], strict=False):
            agent, label = runs.trader(market, f"paper2_{q}"), f"Window of {runs.window(market)}"
            _history(above, agent, "train_reward", BASIS_POINTS, colour, label)
            _band(below, np.arange(agent.band.shape[1]), agent.band, colour, label)
        above.set_title(f"{name}: training")
        _test_period(below, scores, f"{name}: test")
    grid[0, 0].set_ylabel("Reward a day, basis points")


def _quartiles(by_seed: np.ndarray) -> np.ndarray:
    """Learning curves are so ragged that bands of all the seeds would hide each other."""
    return np.quantile(by_seed, [0.25, 0.5, 0.75], axis=0)


def _band(
    axes: Axes, x: np.ndarray, band: np.ndarray, colour: str, label: str, dash: str = "-"
) -> None:
    axes.fill_between(x, band[0], band[2], color=colour, alpha=0.15, linewidth=0)
    # The first line is wider, so that it shows when another lies exactly on it.
    axes.plot(x, band[1], dash, color=colour, linewidth=1.3 if axes.lines else 2.1, label=label)


def _history(
    axes: Axes, agent: Training, name: str, unit: float, colour: str, label: str, dash: str = "-"
) -> None:
    steps, values = agent.history["step"][0, 0], unit * agent.history[name][0]
    _band(axes, steps, _quartiles(values), colour, label, dash)
    axes.set_xlabel("Training step")
    _round_ticks(axes.xaxis)


def _test_period(axes: Axes, scores: Trading, title: str) -> None:
    for name, (label, colour, dash) in BASELINES.items():
        if name in scores.baselines:
            axes.plot(scores.baselines[name].wealth, dash, color=colour, linewidth=0.9, label=label)
    ticks = [round(share * (len(scores.times) - 1)) for share in (0.1, 0.5, 0.9)]
    axes.set_xticks(ticks, [scores.times[tick][:10] for tick in ticks])
    _round_ticks(axes.yaxis)
    axes.set(title=title, xlim=(0, len(scores.times) - 1))
    if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
        axes.set_ylabel("Wealth")


def _round_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
