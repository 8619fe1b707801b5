"""How a baseline is declared: a function from a market to decisions, and its traits."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from tapereader.market.market import Market

Decide = Callable[[Market], np.ndarray]


class Definition(NamedTuple):
    decide: Decide
    single_asset: bool
    fitted: bool
    hindsight: bool
    suits: Callable[[Market], bool]


def baseline(
    *,
    single_asset: bool = False,
    fitted: bool = False,
    hindsight: bool = False,
    suits: Callable[[Market], bool] = lambda market: True,
) -> Callable[[Decide], Definition]:
    """Declare a function from a market to (test bars, assets) target weights.

    `single_asset`: it is scored by default on one asset, as well as on a portfolio.
    `fitted`: it learns from each fold's earlier bars, so it needs `market.folds`.
    `hindsight`: it sees the whole test period, so it is a yardstick and not a rival.
    `suits`: it is scored by default only in markets of which this is true.
    """
    return partial(
        Definition, single_asset=single_asset, fitted=fitted, hindsight=hindsight, suits=suits
    )
