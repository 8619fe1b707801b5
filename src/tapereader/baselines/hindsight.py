"""Yardsticks that know the whole test period in advance. Nobody could have traded them."""

import numpy as np
from threadpoolctl import threadpool_limits

from tapereader.baselines.definition import baseline
from tapereader.baselines.orders import place_orders
from tapereader.baselines.sizing import cap_share
from tapereader.baselines.universe import in_proportion, make_universe
from tapereader.market.market import Market


@baseline(hindsight=True)
def best_asset(market: Market) -> np.ndarray:
    """Buy and hold the asset that grows most from its first fill. Under a cap, the best few."""
    listed = market.panel.listed[market.test.start :]
    tape = market.tape.at(slice(market.test.start, None))
    can_buy = listed if tape.no_buy is None else listed & ~tape.no_buy
    bought = np.logical_or.accumulate(can_buy)
    growth = (np.log(tape.to_close) * bought).sum(axis=0)
    growth += (np.log(tape.to_fill[1:]) * bought[:-1]).sum(axis=0)
    best_first = np.argsort(-np.where(bought[-1], growth, -np.inf), kind="stable")
    cap, shares = cap_share(market), np.zeros(len(growth))
    shares[best_first] = (1 - cap * np.arange(len(growth))).clip(0, cap)
    wanted = shares * bought
    return place_orders(market, market.test, wanted)


@baseline(hindsight=True)
def bcrp(market: Market) -> np.ndarray:
    """The constant weights that grow most from close to close, before costs (Cover, 1991)."""
    universe = make_universe(market)
    held = universe.investable.any(axis=0)
    relatives = np.where(universe.investable[:-1], universe.relatives[1:], 1.0)
    weights = np.zeros(relatives.shape[1])
    weights[held] = _growth_optimal(relatives[:, held])
    caps = np.append(np.full(len(weights) - 1, cap_share(market)), 1.0)
    if (weights > caps).any():
        weights[held] = _capped_growth_optimal(relatives[:, held], caps[held])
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


def _capped_growth_optimal(relatives: np.ndarray, caps: np.ndarray) -> np.ndarray:
    from scipy.optimize import Bounds, LinearConstraint, minimize

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        growth = np.maximum(1 + (relatives - 1) @ weights, 1e-12)
        return -np.log(growth).sum(), -(1 / growth) @ (relatives - 1)

    if caps.sum() <= 1:
        return caps
    with threadpool_limits(1):
        best = minimize(
            loss,
            in_proportion(caps),
            jac=True,
            method="SLSQP",
            bounds=Bounds(0, caps),
            constraints=LinearConstraint(np.ones(len(caps)), 1, 1),
            options={"ftol": 1e-10, "maxiter": 500},
        )
    return best.x.clip(0, caps)
