"""Yardsticks that know the whole test period in advance. Nobody could have traded them."""

import numpy as np
from threadpoolctl import threadpool_limits

from tapereader.baselines.definition import baseline
from tapereader.baselines.orders import place_orders
from tapereader.baselines.universe import in_proportion, make_universe
from tapereader.market.market import Market


@baseline(hindsight=True)
def best_asset(market: Market) -> np.ndarray:
    """Buy and hold the asset that grows most from its first fill."""
    listed = market.panel.listed[market.test.start :]
    tape = market.tape.at(slice(market.test.start, None))
    can_buy = listed if tape.no_buy is None else listed & ~tape.no_buy
    bought = np.logical_or.accumulate(can_buy)
    growth = (np.log(tape.to_close) * bought).sum(axis=0)
    growth += (np.log(tape.to_fill[1:]) * bought[:-1]).sum(axis=0)
    best = np.where(bought[-1], growth, -np.inf).argmax()
    wanted = np.zeros(listed.shape)
    wanted[:, best] = bought[:, best]
    return place_orders(market, market.test, wanted)


@baseline(hindsight=True)
def bcrp(market: Market) -> np.ndarray:
    """The constant weights that grow most from close to close, before costs (Cover, 1991)."""
    universe = make_universe(market)
    held = universe.investable.any(axis=0)
    relatives = np.where(universe.investable[:-1], universe.relatives[1:], 1.0)
    weights = np.zeros(relatives.shape[1])
    weights[held] = _growth_optimal(relatives[:, held])
    return (weights * universe.investable)[:, :-1]


def _growth_optimal(relatives: np.ndarray) -> np.ndarray:
    """The peak of `log(relatives @ w) - sum(w)` has sum one, so `w >= 0` is the only constraint."""
    from scipy.optimize import minimize

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        growth = np.maximum(relatives @ weights, 1e-12)
        value = len(growth) * (weights.sum() - 1) - np.log(growth).sum()
        return value, len(growth) - (1 / growth) @ relatives

    assets = relatives.shape[1]
    with threadpool_limits(1):
        best = minimize(
            loss,
            np.full(assets, 1 / assets),
            jac=True,
            method="L-BFGS-B",
            bounds=[(0, None)] * assets,
            options={"ftol": 0, "gtol": 1e-9, "maxiter": 2000},
        )
    return in_proportion(best.x)
