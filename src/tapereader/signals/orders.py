"""From target weights to orders, priced at the latest closes and traded as the ledger would."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tapereader.errors import TapereaderError
from tapereader.market import ledger
from tapereader.market.mandate import Mandate
from tapereader.market.ops import BATCH, NUMPY
from tapereader.params.limits import Bounds
from tapereader.signals.lots import Lots
from tapereader.signals.records import MarketSignals, Signal

FEW_CONTRACTS = 0.001
"""Notional values that are all below this share of an account are counts of contracts."""


class Orders(NamedTuple):
    shares: dict[str, float]
    """To buy (+) or sell (-), for every symbol: shares, contracts or notional value."""
    held: dict[str, float]
    prices: dict[str, float] | None
    """Of a share or a contract. None where orders are in notional value."""
    wealth: float
    costs: float
    cash: float
    """What is left after the orders and their costs. Below zero, it is borrowed."""

    def value(self, symbol: str, units: float) -> float:
        return units if self.prices is None else units * self.prices[symbol]

    @property
    def weights(self) -> dict[str, float]:
        """After the orders and their costs."""
        left = self.wealth - self.costs
        return {s: self.value(s, self.held[s] + order) / left for s, order in self.shares.items()}


def plan_orders(
    market: MarketSignals,
    signal: Signal,
    holdings: Mapping[str, float],
    cash: float,
    lot: float,
    limits: Bounds | None = None,
    contract_values: Mapping[str, float] | None = None,
    trades: bool = True,
) -> Orders:
    """Whole lots that keep within `limits`, or else borrow no more than the signal does."""
    from tapereader.market.tape import Tape  # It imports pandas.

    def row(values: Mapping[str, float], default: float = 0.0) -> np.ndarray:
        return np.array([values.get(symbol, default) for symbol in market.closes], float)

    def named(values: np.ndarray) -> dict[str, float]:
        return dict(zip(market.closes, (values + 0.0).tolist(), strict=True))

    held, weights = row(holdings), row(signal.weights)
    if market.futures:
        _check_futures(signal, holdings, cash, contract_values)
    prices = row(contract_values or {}, 1.0) if market.futures else row(market.closes)
    wealth = cash if market.futures else float(cash + held @ prices)
    if not 0 < wealth < np.inf:
        raise TapereaderError(
            f"The holdings and cash are worth {wealth:,.2f}, which leaves nothing to invest. "
            "--cash is all the cash in the account, the proceeds of short sales included."
        )
    bar = Tape(1.0, 1.0, row(market.costs, market.cost), impact=row(market.impact) * wealth**0.5)
    before, locked = held * prices / wealth, np.isin(list(market.closes), market.untradable)

    def costs(after: np.ndarray) -> float:
        bought = after * prices / wealth - before
        cost = ledger.trade_cost(NUMPY, before, before + bought, bar)
        return float(wealth * ledger.fee_rate(NUMPY, bought > 0, cost) @ bought)

    if limits is None:
        gross = float(np.abs(weights).sum())
        most = gross if gross > 1 + ledger.ROUNDING else 1.0
        limits = Bounds(-most, most, most)
    elif signal.holds:  # Holdings may drift past a limit, but no order may.
        weights = Mandate(limits, investable=weights[None] != 0).allow(BATCH, weights[None])[0]
    after = held
    if trades:
        done = ledger.trade(
            NUMPY, before, weights, None, bar._replace(no_buy=locked, no_sell=locked)
        )
        ideal = done.weights * done.remainder * wealth / prices
        lots = Lots(held, ideal, prices, locked, lot, limits, lambda after: wealth - costs(after))
        after = lots.rounded()
    if (paid := costs(after)) >= wealth:
        raise TapereaderError(f"These orders would cost more than the account's {wealth:,.2f}.")
    left = cash - paid - (0 if market.futures else (after - held) @ prices)
    return Orders(
        shares=named((after - held).round(9)),
        held=named(held),
        prices=None if market.futures and not contract_values else named(prices),
        wealth=wealth,
        costs=paid,
        cash=round(float(left), 2) + 0.0,
    )


def _check_futures(
    signal: Signal,
    holdings: Mapping[str, float],
    equity: float,
    contract_values: Mapping[str, float] | None,
) -> None:
    if not 0 < equity < np.inf:
        raise TapereaderError("Futures use no cash, so give the account's whole value as --cash.")
    if contract_values is None:
        if 0 < max(map(abs, holdings.values()), default=0) < FEW_CONTRACTS * equity:
            raise TapereaderError(
                "These holdings look like numbers of contracts. Give each one's notional value, "
                "contracts times price times multiplier, or add --contract-values."
            )
        return
    needed = [s for s, weight in signal.weights.items() if weight or holdings.get(s)]
    lacking = [s for s in needed if s not in contract_values]
    if lacking := lacking + [s for s, value in contract_values.items() if value <= 0]:
        raise TapereaderError(f"--contract-values needs a value above 0 for {', '.join(lacking)}.")
