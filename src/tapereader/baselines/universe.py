"""What a baseline may hold at each bar, judged from that bar and earlier ones alone."""

from typing import NamedTuple

import numpy as np

from tapereader.market.market import Market
from tapereader.prices.panel import Panel


class Universe(NamedTuple):
    """The assets, then cash as one more, over the test bars."""

    relatives: np.ndarray
    """Each close over the one before; 1 where that is unknown."""
    investable: np.ndarray


def make_universe(market: Market) -> Universe:
    test = slice(market.test.start, None)
    rates = cash_to_beat(market)
    cash = 1.0 if rates is None else np.vstack([[1.0], rates[:-1]])[test]
    return Universe(
        with_cash(price_relatives(market.panel)[test], cash),
        with_cash(market.panel.listed[test], market.holds_cash),
    )


def cash_to_beat(market: Market) -> np.ndarray | None:
    """The growth of cash, as on the tape. The return of a future is already net of it."""
    return None if market.rules.futures else market.tape.cash


def with_cash(assets: np.ndarray, cash: np.ndarray | float) -> np.ndarray:
    return np.hstack([assets, np.broadcast_to(cash, (len(assets), 1))])


def price_relatives(panel: Panel) -> np.ndarray:
    return np.nan_to_num(panel.marks / lagged(panel.marks, 1), nan=1.0)


def lagged(values: np.ndarray, bars: int) -> np.ndarray:
    """Row t holds row t - `bars`, or NaN."""
    return np.pad(values, ((bars, 0), (0, 0)), constant_values=np.nan)[: len(values)]


def in_proportion(amounts: np.ndarray) -> np.ndarray:
    """Rows scaled to sum to one. An empty row stays empty."""
    total = amounts.sum(axis=-1, keepdims=True)
    return amounts / np.where(total > 0, total, 1)
