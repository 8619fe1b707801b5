"""From target weights to orders in shares, priced at the latest closes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tapereader.errors import TapereaderError
from tapereader.market.ledger import remainder_factor
from tapereader.market.ops import NUMPY
from tapereader.signals.records import MarketSignals, Signal

SLACK = 1e-6
"""Of a lot: weights are stored rounded, and 99.9999999 shares are 100."""


class Orders(NamedTuple):
    shares: dict[str, float]
    """To buy (+) or sell (-), for every symbol."""
    wealth: float
    cash: float
    """What is left after the orders and their costs."""


def plan_orders(
    market: MarketSignals, signal: Signal, holdings: Mapping[str, float], cash: float, lot: float
) -> Orders:
    """Whole lots, rounded toward no trade, that never spend more cash than there is."""
    symbols, cost = list(market.closes), market.cost
    prices = np.array([market.closes[symbol] for symbol in symbols])
    held = np.array([holdings.get(symbol, 0.0) for symbol in symbols])
    weights = np.array([signal.weights[symbol] for symbol in symbols])
    wealth = float(cash + held @ prices)
    if not 0 < wealth < np.inf:
        raise TapereaderError(
            f"The holdings and cash are worth {wealth:,.2f}, which leaves nothing to invest. "
            "--cash is all the cash in the account, the proceeds of short sales included."
        )

    def cash_after(orders: np.ndarray) -> float:
        values = orders * prices
        return cash - np.where(values > 0, values / (1 - cost), values * (1 - cost)).sum()

    left = remainder_factor(NUMPY, held * prices, weights, wealth, cost)
    lots = (left * weights / prices - held) / lot
    orders = np.where(weights == 0, -held, np.trunc(lots + np.sign(lots) * SLACK) * lot)
    orders[np.isin(symbols, market.unquoted)] = 0
    # Sales that were rounded down raise less than the purchases counted on.
    for asset in np.argsort(-orders * prices, kind="stable"):
        short = -cash_after(orders) * (1 - cost) / (prices[asset] * lot) - SLACK
        if short <= 0 or orders[asset] <= 0:
            break
        orders[asset] = max(orders[asset] - np.ceil(short) * lot, 0)
    shares = dict(zip(symbols, (orders.round(9) + 0.0).tolist(), strict=True))
    return Orders(shares, wealth, round(cash_after(orders), 2) + 0.0)
