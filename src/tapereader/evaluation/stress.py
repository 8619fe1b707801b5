"""Whether a result survives higher costs and slower orders, and whether it is a disguise."""

import numpy as np

from tapereader.evaluation.results import Disguise
from tapereader.market.ledger import TINY
from tapereader.market.market import Market
from tapereader.market.simulate import Account, simulate

COSTS = (0.0, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01)
IDLE_EXPOSURE = 0.05
ALIKE = 0.1
"""Holdings are alike when, on average, less than this share of their value differs."""


def cost_grid(market: Market) -> np.ndarray:
    return np.unique([*COSTS, market.rules.cost, min(2 * market.rules.cost, 0.5)])


def growth_by_cost(decisions: np.ndarray, market: Market, costs: np.ndarray) -> np.ndarray:
    """Final wealth from the same decisions. Nothing is retrained for the other costs."""
    tape = market.tape.at(slice(market.test.start, None))
    return np.array([simulate(decisions, tape._replace(cost=cost)).wealth[-1] for cost in costs])


def break_even_cost(costs: np.ndarray, wealth: np.ndarray, rival: np.ndarray) -> float | None:
    """The lowest cost at which `wealth` is no longer above the rival's, if there is one."""
    lead = np.log(np.maximum(wealth, TINY)) - np.log(np.maximum(rival, TINY))
    behind = np.flatnonzero(lead <= 1e-9)
    if not len(behind):
        return None
    if behind[0] == 0:
        return 0.0
    # Log wealth is all but linear in the cost.
    pair = [behind[0], behind[0] - 1]
    return float(f"{np.interp(0, lead[pair], costs[pair]):.3g}")


def delayed(decisions: np.ndarray) -> np.ndarray:
    return np.vstack([np.full_like(decisions[:1], np.nan), decisions[:-1]])


def disguise(account: Account, simple: dict[Disguise, Account]) -> Disguise | None:
    """The simple strategy whose holdings this account's follow, at full size or scaled down."""
    held = account.weights[1:]
    exposure = np.abs(held).sum(axis=1).mean()
    if exposure < IDLE_EXPOSURE:
        return "cash"

    def distance(other: np.ndarray) -> float:
        scale = exposure / max(np.abs(other).sum(axis=-1).mean(), TINY)
        return np.abs(held - scale * other).sum(axis=1).mean() / exposure

    distances = {name: distance(other.weights[1:]) for name, other in simple.items()}
    nearest = min(distances, key=distances.__getitem__)
    if distances[nearest] < ALIKE:
        return nearest
    return "fixed_weights" if distance(held.mean(axis=0)) < ALIKE else None
