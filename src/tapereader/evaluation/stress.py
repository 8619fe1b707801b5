"""Whether a result survives higher costs and slower orders, and whether it is a disguise."""

import numpy as np

from tapereader.evaluation.metrics import cost_range
from tapereader.evaluation.results import Disguise
from tapereader.market.ledger import MAX_COST, TINY
from tapereader.market.market import Market
from tapereader.market.simulate import Account, simulate

COSTS = (0.0, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01)
MULTIPLES = (0.0, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0, 20.0)
IDLE_EXPOSURE = 0.05
"""Of wealth, or of what the mandate lets a simple strategy hold if that is less."""
ALIKE = 0.1
"""Holdings are alike when, on average, less than this share of their value differs."""


def cost_grid(market: Market) -> np.ndarray:
    """Costs of a trade or, where they differ by asset, multiples of each one's own."""
    low, high = cost_range(market)
    return np.array(MULTIPLES) if low < high else np.unique([*COSTS, low, min(2 * low, MAX_COST)])


def growth_by_cost(decisions: np.ndarray, market: Market, costs: np.ndarray) -> np.ndarray:
    """Final wealth from the same decisions, at `cost_grid`'s costs. Nothing is retrained.

    Impact and the fees for holding and borrowing stay as they are.
    """
    tape = market.tape.at(slice(market.test.start, None))
    low, high = cost_range(market)
    unit = tape.cost if low < high else 1.0
    tapes = (tape._replace(cost=np.minimum(cost * unit, MAX_COST)) for cost in costs)
    return np.array([simulate(decisions, own).wealth[-1] for own in tapes])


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


def disguise(account: Account, simple: dict[Disguise, Account], market: Market) -> Disguise | None:
    """The simple strategy whose holdings this account's follow, at any one size."""
    assets, (lowest, highest, gross, _) = len(market.panel.symbols), market.bounds
    full = min(1.0, gross, assets * max(highest, -lowest))
    if market.rules.target_volatility:
        full = min(full, _exposure(simple["buy_and_hold"].weights[1:]) or 1.0)
    # A ruined account holds nothing, which says nothing of its strategy.
    alive = slice(1, max(np.count_nonzero(account.wealth), 2))
    if _exposure(account.weights[alive]) < IDLE_EXPOSURE * full:
        return "cash"

    def shape(own: Account) -> np.ndarray:
        """Under a risk target, the size on each bar is not the strategy's choice."""
        weights = own.weights[alive]
        if market.rules.target_volatility is None:
            return weights
        return weights / np.maximum(np.abs(weights).sum(axis=1, keepdims=True), TINY)

    held = shape(account)
    exposure = _exposure(held)

    def distance(other: np.ndarray) -> float:
        return _exposure(held - exposure / max(_exposure(other), TINY) * other) / exposure

    distances = {name: distance(shape(other)) for name, other in simple.items()}
    nearest = min(distances, key=distances.__getitem__)
    if distances[nearest] < ALIKE:
        return nearest
    return "fixed_weights" if distance(held.mean(axis=0)) < ALIKE else None


def _exposure(weights: np.ndarray) -> float:
    return float(np.abs(weights).sum(axis=-1).mean())
