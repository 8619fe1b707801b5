"""A table of weights set against a market's bars, by the instants that both are dated with."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.market.market import Market
from tapereader.params.markets import Rules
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
    """What `orders` want at each scored bar.

    With `alone`, the named assets are a market of their own, so that just one may be sold short.
    """
    if not market.rules.sizes_positions:
        _refuse_shorts(orders, market.rules, len(orders.columns if alone else market.panel.symbols))
    times = market.panel.instants[market.test.start :]
    wanted = on_all_assets(orders.reindex(times), market)
    # A late start opens with the latest order placed by then.
    if len(earlier := orders.loc[: times[0]].dropna(how="all")):
        wanted[0] = on_all_assets(earlier[-1:], market)
    return wanted


def on_all_assets(orders: pd.DataFrame, market: Market) -> np.ndarray:
    """Assets that `orders` does not name are not held."""
    symbols, named = pd.Index(market.panel.symbols), orders.to_numpy()
    weights = np.repeat(0 * np.abs(named[:, :1]), len(symbols), axis=1)
    weights[:, symbols.get_indexer(orders.columns)] = named
    return weights


def _refuse_shorts(orders: pd.DataFrame, rules: Rules, assets: int) -> None:
    if rules.bounds(assets).lowest < 0 or not (short := (orders < 0).any(axis=1)).any():
        return
    reason = "portfolios are long-only" if assets > 1 else "shorts are turned off"
    remedy = " To allow shorts, give `limits` a `min_weight` below 0." * (assets > 1)
    raise TapereaderError(
        f"The weight of {orders[short].iloc[0].idxmin()} at {moment(short.idxmax())} is negative, "
        f"but {reason}.{remedy}"
    )
