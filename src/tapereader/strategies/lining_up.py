"""A table of weights set against a market's bars, by the instants that both are dated with."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.market.market import Market
from tapereader.prices.findings import moment
from tapereader.prices.panel import Panel


def from_first_order(orders: pd.DataFrame, market: Market) -> Market:
    """The market, scored from its start or from the first of `orders` if that is later."""
    times = market.panel.instants
    first = int(times.searchsorted(max([times[market.test.start], *orders.index[:1]])))
    if orders.empty or first + 1 >= len(times):
        raise TapereaderError(f"Nothing to score: no weights precede {moment(times[-1])}, the end.")
    return replace(market, start=first)


def in_force(orders: pd.DataFrame, market: Market) -> pd.DataFrame:
    """The rows that bear on the scored bars: theirs, and the last order placed before them."""
    times = market.panel.instants
    earlier = orders.loc[: times[market.test.start]].dropna(how="all").index
    return orders.loc[max(earlier[-1:], default=times[market.test.start]) : times[-1]]


def refuse_strangers(orders: pd.DataFrame, panel: Panel) -> None:
    times = panel.instants
    if len(strangers := orders.index.difference(times)):
        zone = "" if panel.utc is None else " UTC"
        raise TapereaderError(
            f"The prices have no bar at {moment(strangers[0])}{zone}, where the weights have a row "
            f"({len(strangers):,} such in all). The bars run from {moment(times[0])} to "
            f"{moment(times[-1])}. Date each row by the bar at whose close it was decided."
        )


def line_up(orders: pd.DataFrame, market: Market, alone: bool = False) -> np.ndarray:
    """A decision for each scored bar. Assets that `orders` does not name are not held.

    With `alone`, the named assets are a market of their own, so that just one may be sold short.
    """
    panel, times = market.panel, market.panel.instants[market.test.start :]
    several = len(orders.columns if alone else panel.symbols) > 1
    if (several or not market.rules.shorts) and (short := (orders < 0).any(axis=1)).any():
        reason = "portfolios are long-only" if several else "shorts are turned off"
        raise TapereaderError(f"A weight at {moment(short.idxmax())} is negative, but {reason}.")
    named = orders.reindex(times).to_numpy(copy=True)
    # A late start opens with the latest order placed by then.
    if len(earlier := orders.loc[: times[0]].dropna(how="all")):
        named[0] = earlier.iloc[-1]
    decisions = np.repeat(0 * named[:, :1], len(panel.symbols), axis=1)
    decisions[:, pd.Index(panel.symbols).get_indexer(orders.columns)] = named
    return decisions
