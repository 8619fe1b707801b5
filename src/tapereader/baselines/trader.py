"""From expected returns to orders, under a market's limits, costs and rebalancing days."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from tapereader.baselines.fitting import trial_sharpe
from tapereader.baselines.orders import place_orders, rebalancing_rows
from tapereader.baselines.sizing import USUAL_VOLATILITY, may_borrow, volatility_of
from tapereader.baselines.weighting import hedged, hold_the_top, in_bands, up_to_cap
from tapereader.features.volatility import bars_per_year_so_far
from tapereader.market.market import Market
from tapereader.market.risk import correlation_factors
from tapereader.prices.instruments import read_instruments

REBALANCE_BARS = 21
LEAD_BARS = 250
LUCK = 0.5
"""To replace a default, a setting must gain so many standard errors of a Sharpe ratio."""


class Forecast(NamedTuple):
    returns: np.ndarray
    """(bars, assets) expected over cash, for each bar of the horizon."""
    horizon: int


class Style(NamedTuple):
    form: str = "hedged"
    """`spread` over all assets by forecast and risk, also `hedged` by correlation, or the `top`."""
    smoothing: float = 0.25
    """The forecast's half-life, in horizons."""
    band: float = 0.5
    """A forecast is followed once it has moved by this many times the cost of trading."""


SMOOTHINGS = (0.0, 0.25, 1.0, 4.0)
BANDS = (0.5, 1.0, 2.0, 4.0)


def with_lead(bars: range) -> range:
    """A fold's forecasts begin early, so that it does not start its smoothing and bands afresh."""
    return range(max(bars.start - LEAD_BARS, 0), bars.stop)


class Trader:
    def __init__(self, market: Market) -> None:
        self.market = market
        self.per_year = bars_per_year_so_far(market.panel.instants)
        self.risk = volatility_of(market) / np.sqrt(self.per_year)
        """(bars, assets): the volatility of one bar, or NaN."""
        is_free = not market.bounds.net and market.bounds.lowest <= 0
        self.is_scaled = is_free and (bool(market.rules.target_volatility) or may_borrow(market))
        """Whether the book is scaled to a volatility. Otherwise it is as large as it may be."""

    def period(self, bars: range) -> int:
        """The usual number of bars from one order to the next."""
        gaps = np.diff(rebalancing_rows(self.market, bars))
        return round(gaps.mean()) if len(gaps) else len(bars)

    def choose[K](self, forecasts: Mapping[K, Forecast], bars: range) -> tuple[K, Style]:
        """The forecast and style with the best Sharpe ratio over `bars`, one setting at a time."""

        @cache
        def sharpe(key: K, style: Style) -> float:
            wanted = self.wanted(forecasts[key], bars, style)
            return trial_sharpe(self.market, bars, self.orders(bars, wanted))

        forms = ["spread"]
        if len(self.market.panel.symbols) > 1:
            forms = ["hedged", "spread", *([] if self.is_scaled else ["top"])]
        margin = LUCK / np.sqrt(len(bars))

        def best(choices: list[tuple[K, Style]]) -> tuple[K, Style]:
            rival = max(choices, key=lambda choice: sharpe(*choice))
            return rival if sharpe(*rival) > sharpe(*choices[0]) + margin else choices[0]

        key, style = best([(key, Style(forms[0])) for key in forecasts])
        for name, values in ("form", forms), ("smoothing", SMOOTHINGS), ("band", BANDS):
            others = [(key, style._replace(**{name: value})) for value in values]
            key, style = best([(key, style), *others])
        return key, style

    def orders(self, bars: range, wanted: np.ndarray) -> np.ndarray:
        return place_orders(self.market, bars, wanted, every=REBALANCE_BARS)

    def wanted(self, forecast: Forecast, bars: range, style: Style) -> np.ndarray:
        """Weights on the rebalancing days among `bars`, and cash on the others."""
        days = rebalancing_rows(self.market, bars)
        at, wanted = bars.start + days, np.zeros(forecast.returns.shape)
        if not len(days):
            return wanted
        returns = forecast.returns
        if style.smoothing:
            returns = (
                pd.DataFrame(returns)
                .ewm(halflife=style.smoothing * forecast.horizon)
                .mean()
                .to_numpy()
            )
        known = ~np.isnan(self.risk[at] + returns[days])
        returns = np.where(known, self._after_holding(returns[days], at), np.nan)
        bands = style.band * self._costs(at) / forecast.horizon
        if style.form == "top":
            weights = self._top(returns, bands)
        else:
            ratios = np.nan_to_num(in_bands(np.nan_to_num(returns), bands) / self.risk[at]) * known
            if style.form == "hedged":
                ratios = hedged(ratios, known, at, self._correlations)
            weights = self._spread(ratios, np.where(known, 1 / self.risk[at], 0.0))
        if self.is_scaled and not self.market.rules.target_volatility:
            weights = self._at_usual_risk.mandate.at(at).orders(weights).decisions
        wanted[days] = weights
        return wanted

    def _after_holding(self, returns: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Nearer to zero by what it costs to hold a position for a bar."""
        long = self._holding_costs / self.per_year[at]
        short = long + self.market.rules.borrow_rate / self.per_year[at]
        if not self.market.allows_shorts:
            return returns - long
        return np.maximum(returns - long, 0) + np.minimum(returns + short, 0)

    def _costs(self, at: np.ndarray) -> np.ndarray:
        """(bars, assets): of a trade of an equal part of wealth."""
        tape, listed = self.market.tape, self.market.panel.listed[at]
        costs = np.broadcast_to(tape.cost, self.risk.shape)[at]
        if tape.impact is None:
            return costs
        return costs + tape.impact[at] / np.sqrt(np.maximum(listed.sum(axis=1, keepdims=True), 1))

    def _sides(self) -> list[tuple[int, float, float]]:
        """Under a `net`: each side's sign, what it must add up to, and its cap."""
        lowest, highest, gross, net = self.market.bounds
        assert net is not None
        if lowest >= 0 or highest <= 0:
            return [(1, net, highest) if lowest >= 0 else (-1, -net, -lowest)]
        return [(1, (gross + net) / 2, highest), (-1, (gross - net) / 2, -lowest)]

    def _top(self, returns: np.ndarray, bands: np.ndarray) -> np.ndarray:
        lowest, highest, gross, net = self.market.bounds
        assets = returns.shape[1]
        if net is not None:
            held = [
                sign * hold_the_top(sign * returns, bands, np.full(assets, cap), total, False)
                for sign, total, cap in self._sides()
            ]
            return np.sum(held, axis=0)
        caps = np.repeat([highest, max(-lowest, 0)], assets)
        both = np.hstack([returns, -returns]), np.hstack([bands, bands])
        weights = hold_the_top(*both, caps, gross, self.market.holds_cash)
        return weights[:, :assets] - weights[:, assets:]

    def _spread(self, ratios: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """In proportion to expected return over variance. `sizes` are one over volatility."""
        lowest, highest, gross, net = self.market.bounds
        weights = ratios * sizes
        if net is not None and lowest < 0 < highest:
            variances = np.maximum(np.square(sizes).sum(axis=1, keepdims=True), 1e-300)
            weights -= np.square(sizes) * weights.sum(axis=1, keepdims=True) / variances
        if lowest >= 0:
            weights = weights.clip(0)
        if not self.market.holds_cash:
            weights = np.where(weights.any(axis=1, keepdims=True), weights, sizes)
        if self.is_scaled:
            # The mandate sets the size, and so it alone knows where a cap binds.
            return np.sign(weights) * up_to_cap(np.abs(weights), np.inf, 1.0)
        if net is None:
            caps = np.where(weights > 0, highest, -lowest)
            return np.sign(weights) * up_to_cap(np.abs(weights), caps, gross)
        sides = [
            sign * up_to_cap((sign * weights).clip(0), cap, total)
            for sign, total, cap in self._sides()
        ]
        return np.sum(sides, axis=0)

    @cached_property
    def _holding_costs(self) -> np.ndarray | float:
        rules, symbols = self.market.rules, self.market.panel.symbols
        if rules.instruments is None:
            return 0.0
        return read_instruments(rules, symbols)["holding_cost"].to_numpy(float)

    @cached_property
    def _correlations(self) -> list[tuple[slice, np.ndarray]]:
        market = self.market
        return list(
            correlation_factors(market.channels[:, :, 0], market.panel.listed, self.per_year)
        )

    @cached_property
    def _at_usual_risk(self) -> Market:
        """`gross` is the most that a market may borrow, and no size to aim at."""
        rules = self.market.rules.model_copy(update={"target_volatility": USUAL_VOLATILITY})
        return replace(self.market, rules=rules)
