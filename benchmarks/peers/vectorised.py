"""vectorbt, on the levered book."""

import numpy as np
import vectorbt

from benchmarks import inputs

START = 10_000.0


def timed():
    book = inputs.levered_book()

    def run_round():
        account = _by_weights(*book, inputs.COST)
        risk = {"sharpe": account.sharpe_ratio(), "max_drawdown": -account.max_drawdown()}
        return {"work": len(book[1]), "growth": account.final_value() / START} | risk

    return run_round


def wealth(cost):
    account = _by_weights(*inputs.levered_book(), cost)
    return lambda: {"wealth": (_before_fees(account) / START).tolist()}


def replayed(cost, shares):
    """`shares` is a file of what Tapereader held after each trade."""
    closes, weights = inputs.levered_book()
    held, credit = np.load(shares), 100 * START
    orders = np.diff(held, axis=0, prepend=0, append=held[-1:])
    # Our cost is a share of the cash spent, and vectorbt's of the value bought.
    fees = np.where(orders > 0, cost / (1 - cost), cost)
    account = _account(closes.loc[weights.index], orders, "amount", fees, START + credit)
    return lambda: {"wealth": ((_before_fees(account) - credit) / START).tolist()}


def _by_weights(closes, weights, cost):
    """vectorbt lends no cash, so the book borrows by shorting an asset whose price is constant."""
    closes = closes.loc[weights.index].assign(loan=1.0)
    weights = weights.assign(loan=1 - weights.sum(axis=1))
    return _account(closes, weights, "targetpercent", [cost * (weights.columns != "loan")], START)


def _account(closes, size, kind, fees, cash):
    together = {"cash_sharing": True, "call_seq": "auto", "freq": "D"}
    return vectorbt.Portfolio.from_orders(
        closes, size, size_type=kind, fees=np.array(fees), init_cash=cash, **together
    )


def _before_fees(account):
    """We mark wealth at a close before that close's trade, and vectorbt after it."""
    orders, value = account.orders.values, account.value()
    return value + np.bincount(orders["idx"], orders["fees"], len(value))
