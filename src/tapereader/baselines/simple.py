"""Paper 1's baselines, which have nothing to fit."""

import numpy as np

from tapereader.baselines.definition import baseline
from tapereader.baselines.orders import place_orders, rebalancing_rows
from tapereader.baselines.universe import in_proportion, make_universe, with_cash
from tapereader.market.market import Market
from tapereader.market.simulate import simulate
from tapereader.prices.closures import STALE_BARS


@baseline(single_asset=True)
def cash(market: Market) -> np.ndarray:
    return np.zeros((len(market.test), len(market.panel.symbols)))


@baseline(single_asset=True)
def buy_and_hold(market: Market) -> np.ndarray:
    """Spend everything, in equal parts, on the assets listed at the start, and never trade again.

    A part that a holiday or a price limit holds up is ordered again a few times.
    """
    listed = market.panel.listed[market.test.start :]
    if listed.shape[1] == 1:
        return place_orders(market, market.test, listed.astype(float))
    decisions = np.full(listed.shape, np.nan)
    days = rebalancing_rows(market, market.test)[:STALE_BARS]
    tape = market.tape.as_known().at(slice(market.test.start, None))
    for row in days:
        held = simulate(decisions[: row + 1], tape).weights[row]
        waiting = listed[days[0]] & (held == 0)
        if row > days[0] and not waiting.any():
            break
        decisions[row] = held + (1 - held.sum()) * in_proportion(waiting)
    return decisions


@baseline()
def ucrp(market: Market) -> np.ndarray:
    """Rebalance at every bar to equal parts of each listed asset and cash."""
    return in_proportion(make_universe(market).investable)[:, :-1]


@baseline(single_asset=True)
def follow_winner(market: Market) -> np.ndarray:
    """Everything in the asset, cash included, with the best latest return."""
    return _follow(market, 1)


@baseline(single_asset=True)
def follow_loser(market: Market) -> np.ndarray:
    """Everything in the asset, cash included, with the worst latest return."""
    return _follow(market, -1)


def _follow(market: Market, direction: int) -> np.ndarray:
    """Ties share equally, so that the order of the symbols does not matter."""
    universe = make_universe(market)
    has_return = with_cash(market.panel.quoted[market.test.start :], market.holds_cash)
    scores = np.where(has_return, direction * universe.relatives, -np.inf)
    return in_proportion(has_return & (scores == scores.max(axis=1, keepdims=True)))[:, :-1]
