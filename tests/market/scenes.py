"""Random small markets with every rule in play, and an account that counts shares."""

import atexit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy.optimize import brentq

from tapereader.market.costs import impact_rates
from tapereader.market.simulate import Account
from tapereader.params.markets import Rules
from tapereader.prices.panel import Panel
from tests.markets import panel_of

FILLS = ("next_average", "next_open", "next_close", "close")
INSTRUMENT_COLUMNS = ["cost", "holding_cost"]
SIDE_FILES = TemporaryDirectory()
atexit.register(SIDE_FILES.cleanup)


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


@st.composite
def books(draw):
    """Levered long-short scenes, with side files, impact, futures and exchanges that close."""
    panel, rules, decisions = draw(scenes(levered=True))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    folder, keys = Path(mkdtemp(dir=SIDE_FILES.name)), {}
    if rng.random() < 0.5:
        panel = with_holidays(panel, rng)
    if rng.random() < 0.7:
        shape = len(panel.symbols), 2
        stated = rng.uniform(0, [0.03, 0.15], shape) * (rng.random(shape) < 0.8)
        stated[1:][rng.random(shape)[1:] < 0.2] = np.nan
        table = pd.DataFrame(stated, pd.Index(panel.symbols, name="symbol"), INSTRUMENT_COLUMNS)
        keys["instruments"] = str(folder / "instruments.csv")
        table[::-1].to_csv(keys["instruments"], float_format="%.6f")
    if rng.random() < 0.5:
        dates = panel.timestamps[::3].rename("date")
        keys["cash_rate"] = str(folder / "rates.csv")
        rates = pd.Series(rng.uniform(-0.02, 0.2, len(dates)), dates, name="rate")
        rates.to_csv(keys["cash_rate"], float_format="%.6f")
    if rng.random() < 0.5 and panel.quoted.any(axis=0).all():
        keys |= {"capital": rng.choice([100.0, 10_000.0]), "impact": rng.choice([1.0, 0.3])}
    if rng.random() < 0.5:
        keys |= {"futures": True, "borrow_rate": 0}
    return Scene(panel, Rules(**rules.model_dump() | keys), decisions)


def with_holidays(panel, rng):
    """The first asset's exchange is shut on some days, which soon tells them from halts."""
    shut = np.zeros(panel.marks.shape, bool)
    shut[1:-1, 0] = (rng.random(len(panel) - 2) < 0.35) & (len(panel.symbols) > 1)
    columns = {name: np.where(shut, np.nan, values) for name, values in panel.columns.items()}
    return Panel(panel.timestamps, panel.symbols, columns)


def varied_costs(panel):
    """A cost for each bar and asset."""
    return np.random.default_rng(0).uniform(0, 0.03, panel.marks.shape)


class Broker:
    """Cash, and a count of shares or of contracts. It knows nothing of weights."""

    def __init__(self, assets, futures):
        self.futures, self.cash = futures, 1.0
        self.units, self.prices = np.zeros(assets), np.ones(assets)

    @property
    def values(self):
        return self.units * self.prices

    @property
    def equity(self):
        """A contract is worth nothing once its margin is settled."""
        return self.cash if self.futures else self.cash + self.values.sum()

    def mark(self, prices):
        if self.futures:
            self.cash += self.units @ (prices - self.prices)
        self.prices = prices

    def fill(self, units, fees):
        self.cash -= fees if self.futures else fees + units @ self.prices
        self.units = self.units + units

    def charge_in_kind(self, units):
        """Take these from a long, or add them to a short. On futures that is a debit."""
        self.units = self.units - units
        if self.futures:
            self.cash -= units @ self.prices


class Tariff:
    """What the broker charges and pays, read from the user's files and not from the tape."""

    def __init__(self, panel, rules, costs):
        self.panel, self.rules = panel, rules
        stated = pd.DataFrame(np.nan, panel.symbols, INSTRUMENT_COLUMNS)
        if rules.instruments:
            stated = pd.read_csv(rules.instruments, index_col="symbol").loc[list(panel.symbols)]
        self.holding = stated["holding_cost"].fillna(0).to_numpy()
        by_asset = stated["cost"].fillna(rules.cost).to_numpy()
        self.costs = np.tile(by_asset, (len(panel), 1)) if costs is None else costs
        self.rates = pd.Series(rules.cash_rate, panel.timestamps[:1])
        if isinstance(rules.cash_rate, str):
            self.rates = pd.read_csv(rules.cash_rate, index_col=0, parse_dates=True)["rate"]
        # Volatility and usual volume are estimates, which have tests of their own.
        self.impact = impact_rates(panel, rules) if rules.capital else 0 * self.costs

    def commission(self, bar, order):
        """As a share of each trade. `order` is what is asked for, as a share of the account."""
        return np.minimum(self.costs[bar] + self.impact[bar] * np.sqrt(abs(order)), 0.5)

    def overnight(self, bar, broker, closes):
        """From the fill to the next close: interest on the balance, then the fees on positions."""
        today, tomorrow = self.panel.timestamps[bar : bar + 2]
        years = (tomorrow - today).days / 365.25
        broker.cash *= (1 + self.rates.asof(today)) ** years
        broker.mark(closes)
        on_longs = 1 - (1 - self.holding) ** years
        on_shorts = (1 + self.holding + self.rules.borrow_rate) ** years - 1
        broker.charge_in_kind(abs(broker.units) * np.where(broker.units < 0, on_shorts, on_longs))


def count_shares(panel, rules, decisions, costs=None):
    """The market's rules as a broker would keep them: shares, cash, and no weights that drift."""
    close = panel.columns["close"]
    prices = panel.price(rules.fill.removeprefix("next_"))
    last = np.nan_to_num(panel.marks, nan=1.0)
    broker, tariff = Broker(close.shape[1], rules.futures), Tariff(panel, rules, costs)
    rows, grid = np.zeros((4, len(panel))), np.zeros((2, *close.shape))
    account = Account(rows[0], grid[0], rows[1], rows[2], grid[1], rows[3])
    order, waiting = np.zeros(close.shape[1]), np.zeros(close.shape[1], bool)
    for bar, target in enumerate(decisions):
        if (wealth := broker.equity) <= 0:
            break
        account.wealth[bar], account.weights[bar] = wealth, broker.values / wealth
        if bar == len(panel) - 1:
            break
        at = bar + (rules.fill != "close")
        quoted = ~np.isnan(close[at])
        price = np.where(quoted, prices[at], last[bar])
        broker.mark(price)
        values = broker.values
        if (wealth := broker.equity) <= 0:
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
        sold, covered = (values > 0) & (short_of < -1e-9), (values < 0) & (short_of > 1e-9)
        unfilled = np.where(order > 0, short_of > 0, (order < 0) & (short_of < 0))
        tried |= (tried & (sold | covered)).any() & unfilled
        target, commission = order * ~gone, partial(tariff.commission, bar)
        buying = target >= values / wealth
        locked = (~tried | (no_buy & buying) | (no_sell & (target <= values / wealth))) & ~gone
        after, fees = _rebalance(values, wealth, target, locked, commission)
        if (((no_sell & (after < values)) | (no_buy & (after > values))) & ~gone).any():
            at_risk = np.where(target < 0, no_buy, no_sell) & ~gone
            after, fees = _rebalance(values, wealth, target, locked | at_risk, commission)
        account.turnover[bar], account.costs[bar] = abs(after - values).sum() / wealth, fees
        account.changes[bar] = (after - values) / wealth
        barred = (
            np.where(short_of > 0, no_buy, no_sell) & ~panel.closed[at] & (abs(short_of) > 1e-9)
        )
        account.lapsed[bar] = (tried & barred & (abs(account.changes[bar]) < 1e-9)).sum()
        if fees >= wealth:
            break
        broker.fill((after - values) / price, fees)
        tariff.overnight(bar, broker, last[bar + 1])
    return account


def _rebalance(values, wealth, target, locked, commission):
    """The values after trading, and the fees, by a root search on the broker's bill."""
    leverage = max(abs(target).sum(), 1)
    free = wealth - abs(values[locked]).sum() / leverage
    wanted = target * wealth / max(abs(target[~locked]).sum() * wealth / leverage, free, 1e-300)

    def holdings(left):
        return np.where(locked, values, left * wanted)

    cost = commission((holdings(max(free, 0)) - values) / wealth)

    def bill(left):
        traded = holdings(left) - values
        return (traded.clip(0) * cost / (1 - cost) - traded.clip(None, 0) * cost).sum()

    def overdraft(left):
        return left + bill(left) - free

    # A dear, levered book may be able to pay for a small trade, though not to close.
    untraded = np.divide(values, wanted, out=np.zeros_like(values), where=wanted != 0)
    cheapest = min([0, *untraded.clip(0, max(free, 0))], key=overdraft)
    if overdraft(cheapest) > 0:
        return holdings(0), min(bill(0), wealth)
    left = brentq(overdraft, cheapest, free, xtol=1e-300)
    return holdings(left), free - left
