"""Every baseline by name. Each is a function from a market to its test period's decisions."""

from collections.abc import Callable

import numpy as np

from tapereader.baselines import hindsight, online, simple
from tapereader.baselines.min_variance import min_variance
from tapereader.baselines.momentum import momentum
from tapereader.baselines.ridge import ridge
from tapereader.errors import TapereaderError, suggest
from tapereader.market.market import Market

BASELINES: dict[str, Callable[[Market], np.ndarray]] = {
    "cash": simple.cash,
    "buy_and_hold": simple.buy_and_hold,
    "ucrp": simple.ucrp,
    "follow_winner": simple.follow_winner,
    "follow_loser": simple.follow_loser,
    "momentum": momentum,
    "ridge": ridge,
    "eg": online.eg,
    "pamr": online.pamr,
    "olmar": online.olmar,
    "min_variance": min_variance,
    "best_asset": hindsight.best_asset,
    "bcrp": hindsight.bcrp,
}
HINDSIGHT = ("best_asset", "bcrp")
"""These see the whole test period, so they are yardsticks and not rivals."""
FITTED = ("momentum", "ridge", "min_variance")
"""These learn from each fold's earlier bars."""
_FOR_ONE_ASSET = ("cash", "buy_and_hold", "follow_winner", "follow_loser", "momentum", "ridge")


def decide(name: str, market: Market) -> np.ndarray:
    """(test bars, assets) target weights chosen at each close. A row of NaN is no order."""
    return BASELINES[find(name)](market)


def find(typed: str) -> str:
    """The baseline's name, from any letter case and with hyphens for underscores."""
    if (name := str(typed).lower().replace("-", "_")) not in BASELINES:
        raise TapereaderError(f"There is no baseline '{typed}'. {suggest(typed, BASELINES)}")
    return name


def suited_to(market: Market) -> tuple[str, ...]:
    """The baselines that are scored unless the user names others."""
    return _FOR_ONE_ASSET if len(market.panel.symbols) == 1 else tuple(BASELINES)


def passive(market: Market) -> str:
    """The baseline that stands for having no view."""
    return "buy_and_hold" if len(market.panel.symbols) == 1 else "ucrp"
