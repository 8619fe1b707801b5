"""What an account earned and risked over the test period. Time is the first axis throughout."""

import math

import numpy as np

from tapereader.market.market import Market
from tapereader.market.simulate import Account

STARTING_WEALTH = 10_000
LARGEST_WEALTH = 1e200
"""A long simulation can compound past what a float holds. Wealth stops counting here."""
NOISE = 1e-12
"""A return smaller than this is rounding error."""
LARGEST_RATIO = 1e6
"""Stands for a ratio with no risk to divide by, or a few good minutes compounded for a year."""


def measure(account: Account, market: Market, benchmark: Account) -> dict[str, float]:
    """The figures of `metrics.json`: rounded, and never NaN or infinite."""
    per_year = market.panel.bars_per_year
    cash = cash_growth(market)
    excess = excess_returns(account.wealth, cash)
    passive = excess_returns(benchmark.wealth, cash)
    years = max(len(excess), 1) / per_year
    growth = account.wealth[-1]
    worst_fall = drawdown(account.wealth).max()
    downside = math.sqrt(_mean(np.minimum(excess, 0) ** 2))
    centred = passive - _mean(passive)
    beta = _mean(excess * centred) / _mean(centred**2) if deviation(passive) > NOISE else 0.0
    figures = {
        "annual_return": annual_return(growth, years),
        "volatility": deviation(returns(account.wealth)) * math.sqrt(per_year),
        "sharpe": sharpe(excess, per_year),
        "sortino": ratio(_mean(excess) * math.sqrt(per_year), downside),
        "calmar": ratio(annual_return(growth / cash.prod(), years), worst_fall),
        "max_drawdown": worst_fall,
        "turnover": account.turnover.sum() / years,
        "exposure": _mean(np.abs(account.weights[1:]).sum(axis=1)),
        "alpha": (_mean(excess) - beta * _mean(passive)) * per_year,
        "beta": beta,
    }
    if market.rules.sizes_positions:
        figures["net_exposure"] = _mean(account.weights[1:].sum(axis=1))
    paid = {"costs_paid": account.costs.sum()}
    if market.with_benchmark.tape.borrow is not None:
        paid["holding_costs_paid"] = holding_costs(account, market)
    return {
        "final_wealth": money(growth),
        **{name: rounded(value) for name, value in figures.items()},
        **{name: money(amount) for name, amount in paid.items()},
        "lapsed_orders": int(account.lapsed.sum()),
    }


def share_limited(share: float, market: Market) -> dict[str, float]:
    """The figure for how often the limits changed an order, in a market that has any."""
    return {"limited": rounded(share)} if market.rules.sizes_positions else {}


def holding_costs(account: Account, market: Market) -> float:
    """Fees for holding and borrowing, in units of the starting wealth.

    The ledger took them out of the positions that each close shows.
    """
    tape = market.tape.at(slice(market.test.start, -1))
    if tape.borrow is None:
        return 0.0
    values = np.minimum(account.wealth[1:, None], LARGEST_WEALTH) * account.weights[1:]
    factors = np.where(values < 0, tape.borrow, 1.0 if tape.holding is None else tape.holding)
    return float((values / factors - values).sum())


def cost_range(market: Market) -> tuple[float, float]:
    """The lowest and the highest of the assets' costs of a trade, the benchmark's included."""
    cost = market.with_benchmark.tape.cost
    return float(np.min(cost)), float(np.max(cost))


def cash_growth(market: Market) -> np.ndarray:
    """What cash grows by in each step of the test period."""
    if market.tape.cash is None:
        return np.ones(len(market.test) - 1)
    return market.tape.cash[market.test.start : -1, 0]


def returns(wealth: np.ndarray) -> np.ndarray:
    """Simple returns from close to close. A ruined account has none."""
    wealth = np.minimum(wealth, LARGEST_WEALTH)
    before, after = wealth[:-1], wealth[1:]
    return np.divide(after, before, out=np.ones_like(after), where=before > 0) - 1


def excess_returns(wealth: np.ndarray, cash: np.ndarray) -> np.ndarray:
    excess = returns(wealth) - (cash - 1)
    return np.where((np.abs(excess) > NOISE) & (wealth[:-1] > 0), excess, 0.0)


def sharpe(excess: np.ndarray, per_year: float) -> float:
    if len(excess) < 2:  # One return has no deviation to divide by.
        return 0.0
    return ratio(_mean(excess) * math.sqrt(per_year), deviation(excess))


def deviation(values: np.ndarray) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else 0.0


def drawdown(wealth: np.ndarray) -> np.ndarray:
    """The share of the highest wealth so far that has been lost."""
    wealth = np.minimum(wealth, LARGEST_WEALTH)
    return 1 - wealth / np.maximum.accumulate(wealth)


def annual_return(growth: float, years: float) -> float:
    if growth <= 0:
        return -1.0
    return math.expm1(min(math.log(growth) / years, math.log1p(LARGEST_RATIO)))


def ratio(reward: float, risk: float) -> float:
    if risk > NOISE:
        return float(np.clip(reward / risk, -LARGEST_RATIO, LARGEST_RATIO))
    return math.copysign(LARGEST_RATIO, reward) if abs(reward) > NOISE else 0.0


def money(growth: float) -> float:
    """To the cent, or to six figures where that is finer."""
    amount = min(STARTING_WEALTH * float(np.nan_to_num(growth)), LARGEST_WEALTH)
    return round(amount, 2) if amount >= 1000 else float(f"{amount:.6g}")


def rounded(value: float, digits: int = 4) -> float:
    # Adding zero turns -0.0, which would show as a change in a diff, into 0.0.
    return round(float(np.nan_to_num(value)), digits) + 0.0


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0
