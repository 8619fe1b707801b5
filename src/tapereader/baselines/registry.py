"""The baselines by name. `params/baselines.py` lists them, and each states its own traits."""

import numpy as np

from tapereader.baselines.definition import Definition
from tapereader.errors import TapereaderError, suggest
from tapereader.market.market import Market
from tapereader.params.baselines import BASELINES
from tapereader.plugins.loading import load


def decide(name: str, market: Market) -> np.ndarray:
    """(test bars, assets) target weights chosen at each close. A row of NaN is no order."""
    return _definition(find(name)).decide(market)


def find(typed: str) -> str:
    """The baseline's name, from any letter case and with hyphens for underscores."""
    if (name := str(typed).lower().replace("-", "_")) not in BASELINES:
        raise TapereaderError(f"There is no baseline '{typed}'. {suggest(typed, BASELINES)}")
    return name


def has_hindsight(name: str) -> bool:
    """Whether `name` is a baseline that sees the whole test period."""
    return name in BASELINES and _definition(name).hindsight


def is_fitted(name: str) -> bool:
    """Whether `name` is a baseline that learns from each fold's earlier bars."""
    return name in BASELINES and _definition(name).fitted


def suited_to(market: Market) -> tuple[str, ...]:
    """The baselines that are scored unless the user names others."""
    is_portfolio = len(market.panel.symbols) > 1
    definitions = {name: _definition(name) for name in BASELINES}
    return tuple(
        name
        for name, own in definitions.items()
        if (is_portfolio or own.single_asset) and own.suits(market)
    )


def _definition(name: str) -> Definition:
    return load(BASELINES[name])
