"""One look for each strategy, the same in every chart: agents in colour, baselines in grey."""

from collections import Counter
from collections.abc import Container
from itertools import cycle, product
from typing import NamedTuple

from tapereader.params.baselines import BASELINES
from tapereader.params.study import Params

COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"),
    *("#332288", "#999933", "#882255"),
)
"""Okabe and Ito's set, then three of Paul Tol's. Both are safe for colour-blind readers."""
BLUE, VERMILION = COLOURS[0], COLOURS[4]
INK, GREY, PALE = "#1c2430", "#7b8491", "#c9ced6"
DASHES = ("solid", "dash", "dot", "dashdot")


class Look(NamedTuple):
    colour: str
    dash: str = "solid"

    def faded(self, opacity: float) -> str:
        return f"rgba({','.join(map(str, bytes.fromhex(self.colour[1:])))},{opacity:.2f})"


def with_benchmark(
    looks: dict[str, Look], benchmark: str, agents: Container[str]
) -> dict[str, Look]:
    """On its own market, a benchmark that the user chose is the one line in ink."""
    if benchmark in ("buy_and_hold", "ucrp"):
        return looks
    own = {"buy_and_hold": Look(GREY), "ucrp": Look(GREY, "dash"), benchmark: Look(INK)}
    return looks | {name: look for name, look in own.items() if name not in agents}


def choose_looks(params: Params) -> dict[str, Look]:
    """An agent takes the least used look that no agent on any of its markets has."""
    broken = ("dot", "dashdot", "longdash", "longdashdot")
    greys = [Look(*pair) for pair in product((GREY, "#59626f", "#a3aab4"), broken)]
    others = [name for name in BASELINES if name not in ("cash", "ucrp")]
    looks = dict(zip(others, cycle(greys), strict=False))
    looks |= {"cash": Look(PALE), "buy_and_hold": Look(INK), "ucrp": Look(INK, "dash")}

    choices = [Look(colour, dash) for dash in DASHES for colour in COLOURS]
    runs = params.runs.values()
    for agent in params.agents:
        markets = {run.market for run in runs if run.agent == agent}
        taken = {looks.get(run.agent) for run in runs if run.market in markets}
        uses = Counter(looks.values())
        if markets:
            looks[agent] = min(
                choices, key=lambda look: (look in taken, look.dash != "solid", uses[look])
            )
    return looks
