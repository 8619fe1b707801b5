"""Weights that break a market's limits. A backtest refuses them, where a study would mend them."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.market.mandate import SLACK, Mandate
from tapereader.market.market import Market
from tapereader.params.limits import Bounds
from tapereader.prices.findings import moment
from tapereader.strategies.lining_up import on_all_assets
from tapereader.strategies.weights_file import ROUNDING


def mandate_for(orders: pd.DataFrame, market: Market) -> Mandate:
    """The assets that `orders` names are a market of their own, and no other is traded."""
    mandate = market.mandate
    # Cash stays cash, whatever `net` says.
    if mandate.bounds is None or not orders.any(axis=None):
        return mandate._replace(bounds=None)
    named = np.isin(market.panel.symbols, orders.columns)
    bounds = market.rules.bounds(orders.shape[1])
    return mandate._replace(bounds=bounds, investable=mandate.investable & named)


def refuse_breaches(orders: pd.DataFrame, market: Market, mandate: Mandate) -> None:
    """`orders` are dated by the market's bars. Each row is judged as it is written."""
    orders = orders.dropna(how="all")
    if mandate.bounds is None:
        return
    for breaks, describe in _breaches(orders, mandate.bounds):
        # With too few assets listed, or their risk unknown, no row can meet a floor or `net`.
        # A row that the mandate itself would have placed is the nearest there is.
        rows = orders[breaks]
        wanted = on_all_assets(rows, market)
        on_any_day = mandate._replace(due=None).at(market.panel.instants.get_indexer(rows.index))
        changed = np.abs(on_any_day.orders(wanted).decisions - wanted).sum(axis=1) > 10 * SLACK
        if changed.any():
            row = rows[changed].iloc[0]
            raise TapereaderError(
                f"At {moment(row.name)}, {describe(row)} ({changed.sum():,} such in all). "
                "Mend the weights or widen `limits`. `compare` and a study would bring them within."
            )


def _breaches(
    orders: pd.DataFrame, bounds: Bounds
) -> Iterator[tuple[pd.Series, Callable[[pd.Series], str]]]:
    """For each limit, the rows that pass it by more than rounding, and the words for one."""
    lowest, highest, gross, net = bounds
    if lowest > -gross:
        yield (
            orders.min(axis=1) < lowest - ROUNDING * abs(lowest),
            lambda row: f"{row.idxmin()} is at {row.min():g}, below `min_weight: {lowest:g}`",
        )
    if highest < gross:
        yield (
            orders.max(axis=1) > highest * (1 + ROUNDING),
            lambda row: f"{row.idxmax()} is at {row.max():g}, over `max_weight: {highest:g}`",
        )
    yield (
        orders.abs().sum(axis=1) > gross * (1 + ROUNDING),
        lambda row: (
            f"the positions come to {row.abs().sum():g} times wealth, over `gross: {gross:g}`; "
            f"the largest is {row.abs().idxmax()}"
        ),
    )
    if net is not None:
        yield (
            (orders.sum(axis=1) - net).abs() > ROUNDING * max(abs(net), 1),
            lambda row: f"longs less shorts come to {row.sum():g}, and not `net: {net:g}`",
        )
