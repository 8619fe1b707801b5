"""Random small markets with every rule in play, and an account that counts shares."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy.optimize import brentq

from tapereader.market.simulate import Account
from tapereader.params.markets import Rules
from tapereader.prices.panel import Panel
from tests.markets import panel_of

FILLS = ("next_average", "next_open", "next_close", "close")


class Scene(NamedTuple):
    panel: Panel
    rules: Rules
    decisions: np.ndarray


def rough_panel(rng, bars, assets, volatility=0.02, gaps=0.0, freq="B"):
    """OHLCV prices. With `gaps`, assets also list late, halt and delist."""
    close = 50 * np.exp(volatility * rng.standard_normal((bars, assets)).cumsum(axis=0))
    if gaps:
        row = np.arange(bars)[:, None]
        first, last = (
            rng.integers(-bars, bars // 2, assets),
            rng.integers(bars // 2, 2 * bars, assets),
        )
        close[(rng.random(close.shape) < gaps) | (row < first) | (row > last)] = np.nan
    open_ = close * np.exp(volatility * rng.standard_normal(close.shape))
    high, low = np.maximum(open_, close) * 1.01, np.minimum(open_, close) * 0.98
    volume = close * rng.integers(1, 100, close.shape)
    return panel_of(close, freq, open=open_, high=high, low=low, volume=volume)


def frame_of(panel):
    """The panel as a user would hold it: one row for each bar of each symbol."""
    rows = pd.MultiIndex.from_product([panel.timestamps, panel.symbols], names=["date", "symbol"])
    columns = {name: values.ravel() for name, values in panel.columns.items()}
    return pd.DataFrame(columns, rows).dropna(subset="close").reset_index()


def with_other_future(panel, bar, future):
    """The same up to and including `bar`, and `future`'s bars afterwards."""
    columns = {
        name: np.vstack([values[: bar + 1], future.columns[name][bar + 1 :]])
        for name, values in panel.columns.items()
    }
    return Panel(future.timestamps, panel.symbols, columns)


rules = st.builds(
    Rules,
    cost=st.sampled_from([0.0025, 0.05, 0]),
    fill=st.sampled_from(FILLS),
    borrow_rate=st.sampled_from([2.0, 0]),
    cash_rate=st.sampled_from([0.5, 0]),
    price_limit=st.sampled_from([0.05, None]),
)


@st.composite
def scenes(draw, assets=(1, 2, 5), levered=False):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    bars, count = draw(st.sampled_from([30, 2, 3])), draw(st.sampled_from(assets))
    gaps = draw(st.sampled_from([0.2, 0])) if count > 1 else 0
    panel = rough_panel(rng, bars, count, draw(st.sampled_from([0.05, 0.6])), gaps)
    if count == 1:
        decisions = rng.choice([-1, -1, -0.4, 0, 0.5, 1], (bars, 1))
    else:
        decisions = rng.dirichlet(np.ones(count + 1), bars) * (rng.random((bars, count + 1)) < 0.7)
        decisions = (decisions / decisions.sum(axis=1, keepdims=True).clip(1e-9))[:, 1:]
    if levered:
        decisions = decisions * rng.choice([-2, -1, 1, 2.5], decisions.shape)
    decisions[rng.random(bars) < draw(st.sampled_from([0.3, 0, 0.8]))] = np.nan
    return Scene(panel, draw(rules), decisions)


def varied_costs(panel):
    """A cost for each bar and asset."""
    return np.random.default_rng(0).uniform(0, 0.03, panel.marks.shape)


def count_shares(panel, rules, decisions, costs=None):
    """The market's rules as a broker would keep them: shares, cash, and no weights that drift."""
    close = panel.columns["close"]
    prices = panel.price(rules.fill.removeprefix("next_"))
    last = np.nan_to_num(panel.marks, nan=1.0)
    shares, cash = np.zeros(close.shape[1]), 1.0
    rows, grid = np.zeros((4, len(panel))), np.zeros((2, *close.shape))
    account = Account(rows[0], grid[0], rows[1], rows[2], grid[1], rows[3])
    order, waiting = np.zeros(close.shape[1]), np.zeros(close.shape[1], bool)
    for bar, target in enumerate(decisions):
        if (wealth := cash + shares @ last[bar]) <= 0:
            break
        account.wealth[bar], account.weights[bar] = wealth, shares * last[bar] / wealth
        if bar == len(panel) - 1:
            break
        at = bar + (rules.fill != "close")
        quoted = ~np.isnan(close[at])
        price = np.where(quoted, prices[at], last[bar])
        values = shares * price
        if (wealth := cash + values.sum()) <= 0:
            break
        move = price / panel.marks[at - 1] - 1 if at else np.zeros_like(price)
        limit = rules.price_limit - 0.002 if rules.price_limit else np.inf
        no_buy, no_sell = ~quoted | (move >= limit), ~quoted | (move <= -limit)
        gone = np.isnan(close[bar + 1 :]).all(axis=0) & ~np.isnan(panel.marks[bar]) & panel.delisted
        if is_new := not np.isnan(target).all():
            order, waiting = target, np.ones_like(waiting)
        tried = waiting & (is_new | ~panel.closed[at])
        waiting = waiting & panel.closed[at]
        short_of = order - values / wealth
        tried |= (tried & (short_of < -1e-9)).any() & (short_of > 0)
        target, cost = order * ~gone, rules.cost if costs is None else costs[bar]
        buying = target >= values / wealth
        locked = (~tried | (no_buy & buying) | (no_sell & (target <= values / wealth))) & ~gone
        after, fees = _rebalance(values, wealth, target, locked, cost)
        if (((no_sell & (after < values)) | (no_buy & (after > values))) & ~gone).any():
            at_risk = np.where(target < 0, no_buy, no_sell) & ~gone
            after, fees = _rebalance(values, wealth, target, locked | at_risk, cost)
        account.turnover[bar], account.costs[bar] = abs(after - values).sum() / wealth, fees
        account.changes[bar] = (after - values) / wealth
        barred = (
            np.where(short_of > 0, no_buy, no_sell) & ~panel.closed[at] & (abs(short_of) > 1e-9)
        )
        account.lapsed[bar] = (tried & barred & (abs(account.changes[bar]) < 1e-9)).sum()
        years = (panel.timestamps[bar + 1] - panel.timestamps[bar]).days / 365.25
        cash = (wealth - fees - after.sum()) * (1 + rules.cash_rate) ** years
        shares = after / price * np.where(after < 0, (1 + rules.borrow_rate) ** years, 1)
    return account


def _rebalance(values, wealth, target, locked, cost):
    """The values after trading, and the fees, by a root search on the broker's bill."""
    leverage = max(abs(target).sum(), 1)
    free = wealth - abs(values[locked]).sum() / leverage
    wanted = target * wealth / max(abs(target[~locked]).sum() * wealth / leverage, free, 1e-300)

    def holdings(left):
        return np.where(locked, values, left * wanted)

    def bill(left):
        traded = holdings(left) - values
        return (traded.clip(0) * cost / (1 - cost) - traded.clip(None, 0) * cost).sum()

    if free <= bill(0):
        return holdings(0), min(bill(0), wealth)
    left = brentq(lambda left: left + bill(left) - free, 0, free, xtol=1e-300)
    return holdings(left), free - left
