"""What the market does between one close and the next, under its rules."""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tapereader.market.costs import cash_rates, impact_rates
from tapereader.market.ops import Array
from tapereader.params.markets import Rules
from tapereader.prices.instruments import read_instruments
from tapereader.prices.intervals import YEAR, trading_days
from tapereader.prices.panel import Panel

LIMIT_TOLERANCE = 0.002
"""Exchanges round limit prices to a tick, so a move this near the limit is at it."""


class Tape(NamedTuple):
    """Row t leads from close t to close t+1. The last row stands still: its future is unknown.

    Shapes are (bars, assets), or (bars, 1) for a rate that all share. A field that would change
    nothing is None, which spares the ledger its arithmetic.
    """

    to_fill: Array
    """The fill price over close t."""
    to_close: Array
    """Close t+1 over the fill price."""
    cost: Array = 0.0
    """The share of each purchase and sale that is paid away: one number, or (bars, assets)."""
    cash: Array = None
    """Growth of cash."""
    borrow: Array = None
    """Growth of a short's debt, from fees alone."""
    no_buy: Array = None
    no_sell: Array = None
    ended: Array = None
    """The asset has no later bar, so it is sold at its last price."""
    closed: Array = None
    """Its exchange is shut, so an order waits. Under any other ban the order lapses."""
    holding: Array = None
    """What is left of a long position after the cost of holding it."""
    interest: Array = None
    """A future uses no cash, so this much more interest is earned for each unit held long."""
    short_interest: Array = None
    """The same for a short, which raises none. It differs only over several bars."""
    impact: Array = None
    """Added to `cost`, times the root of the trade's share of wealth."""

    def map(self, function: Callable[[Array], Array]) -> Self:
        """Apply `function` to each field that has a row for each bar."""
        return type(self)._make([function(own) if getattr(own, "ndim", 0) else own for own in self])

    def at(self, bars: Array) -> Self:
        return self.map(itemgetter(bars))

    def as_known(self) -> Self:
        """The tape that decisions follow: only later bars tell a delisting from a halt."""
        return self._replace(ended=None)


def make_tape(panel: Panel, rules: Rules) -> Tape:
    lag = 0 if rules.fill == "close" else 1
    price = panel.price(rules.fill.removeprefix("next_"))
    no_buy = no_sell = ~panel.traded
    if rules.price_limit:
        move = price / _previous_day_close(panel) - 1
        no_buy = no_buy | (move >= rules.price_limit - LIMIT_TOLERANCE)
        no_sell = no_sell | (move <= LIMIT_TOLERANCE - rules.price_limit)
    at_fill = slice(lag, len(panel) - 1 + lag)
    fill = np.where(panel.quoted[at_fill], price[at_fill], panel.marks[:-1])
    years = (np.diff(panel.instants) / YEAR.to_timedelta64())[:, None]
    quoted_later = np.logical_or.accumulate(panel.quoted[:0:-1], axis=0)[::-1]
    ended = ~quoted_later & ~np.isnan(panel.marks[:-1]) & panel.delisted
    restricted = (no_buy | no_sell).any()
    return Tape(
        **_costs_and_rates(panel, rules, years),
        to_fill=_standing_still(np.nan_to_num(fill / panel.marks[:-1], nan=1.0), 1),
        to_close=_standing_still(np.nan_to_num(panel.marks[1:] / fill, nan=1.0), 1),
        no_buy=_standing_still(no_buy[at_fill], True) if restricted else None,
        no_sell=_standing_still(no_sell[at_fill], True) if restricted else None,
        ended=_standing_still(ended, False) if ended.any() else None,
        closed=_standing_still(panel.closed[at_fill], False) if panel.closed.any() else None,
    )


def _costs_and_rates(panel: Panel, rules: Rules, years: np.ndarray) -> dict[str, Array]:
    def compounded(rate: Array) -> np.ndarray | None:
        return _standing_still((1 + rate) ** years, 1) if np.any(rate) else None

    cost: Array = rules.cost
    holding: Array = 0.0
    if rules.instruments is not None:
        stated = read_instruments(rules, panel.symbols)
        cost = np.broadcast_to(stated["cost"].to_numpy(float), panel.marks.shape)
        holding = stated["holding_cost"].to_numpy(float)
    rates = cash_rates(panel, rules)
    cash = compounded(rates[:-1] if isinstance(rates, np.ndarray) else rates)
    interest = cash - 1 if rules.futures and cash is not None else None
    return {
        "cost": cost,
        "cash": cash,
        "borrow": compounded(rules.borrow_rate + holding),
        "holding": compounded(-holding),
        "interest": interest,
        "short_interest": interest,
        "impact": impact_rates(panel, rules) if rules.capital and rules.impact else None,
    }


def _standing_still(rows: np.ndarray, last: float) -> np.ndarray:
    return np.pad(rows, ((0, 1), (0, 0)), constant_values=last)


def _previous_day_close(panel: Panel) -> np.ndarray:
    days = trading_days(panel.instants)
    return pd.DataFrame(panel.marks).groupby(days).last().shift().loc[days].to_numpy()
