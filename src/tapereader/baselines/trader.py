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
from tapereader.baselines.weighting import hedged, in_bands, spread, top_at_cap
from tapereader.features.volatility import bars_per_year_so_far
from tapereader.market.ledger import trade_cost
from tapereader.market.market import Market
from tapereader.market.ops import NUMPY
from tapereader.market.risk import correlation_factors
from tapereader.params.limits import Bounds
from tapereader.prices.instruments import read_instruments

REBALANCE_BARS = 21
LEAD_BARS = 250
SMOOTHINGS = (0.25, 0.0, 1.0, 4.0)
"""Half-lives of a forecast, in horizons. The first of each setting is its default."""
BANDS = (0.5, 1.0, 2.0, 4.0)
"""A forecast is followed once it has moved by this many times the cost of trading."""
LUCK = 0.5
"""To replace a default, a setting must gain so many standard errors of a Sharpe ratio."""


class Forecast(NamedTuple):
    returns: np.ndarray
    """(bars, assets) expected over cash, for each bar of the horizon."""
    horizon: int


class Style(NamedTuple):
    form: str
    """`spread` over all assets by forecast and risk, also `hedged` by correlation, or the `top`."""
    smoothing: float = SMOOTHINGS[0]
    band: float = BANDS[0]


def with_lead(bars: range) -> range:
    """A fold's forecasts begin early, so that it does not start its smoothing and bands afresh."""
    return range(max(bars.start - LEAD_BARS, 0), bars.stop)


class Trader:
    """What a market needs worked out only once, however many forecasts are tried on it."""

    def __init__(self, market: Market) -> None:
        self.market = market
        self.per_year = bars_per_year_so_far(market.panel.instants)
        self.risk = volatility_of(market) / np.sqrt(self.per_year)
        """(bars, assets): the volatility of one bar, or NaN."""
        is_free = not market.bounds.net and market.bounds.lowest <= 0
        self.is_scaled = is_free and (bool(market.rules.target_volatility) or may_borrow(market))
        """Whether the book is scaled to a volatility. Otherwise it is as large as it may be."""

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
        key, style = best([(key, style._replace(form=own)) for own in forms])
        key, style = best([(key, style._replace(smoothing=own)) for own in SMOOTHINGS])
        return best([(key, style._replace(band=own)) for own in BANDS])

    def orders(self, bars: range, wanted: np.ndarray) -> np.ndarray:
        return place_orders(self.market, bars, wanted, every=REBALANCE_BARS)

    def wanted(self, forecast: Forecast, bars: range, style: Style) -> np.ndarray:
        """Weights on the rebalancing days among `bars`, and cash on the others."""
        days = rebalancing_rows(self.market, bars)
        at, wanted = bars.start + days, np.zeros(forecast.returns.shape)
        if not len(days):
            return wanted
        returns = forecast.returns
        if halflife := style.smoothing * forecast.horizon:
            returns = pd.DataFrame(returns).ewm(halflife=halflife).mean().to_numpy()
        known = ~np.isnan(self.risk[at] + returns[days])
        returns = np.where(known, self._after_holding(returns[days], at), np.nan)
        bands = style.band * self._costs(at) / forecast.horizon
        bounds, holds_cash = self.market.bounds, self.market.holds_cash
        if style.form == "top":
            weights = top_at_cap(returns, bands, bounds, holds_cash)
        else:
            sizes = np.where(known, 1 / self.risk[at], 0.0)
            ratios = in_bands(np.nan_to_num(returns), bands) * sizes
            if style.form == "hedged":
                ratios = hedged(ratios, known, at, self._correlations)
            if self.is_scaled and may_borrow(self.market):
                # The risk model sets the size, and only then is it known where a cap binds.
                bounds = Bounds(-float(bounds.lowest < 0), 1.0, 1.0, bounds.net)
            weights = spread(ratios, sizes, bounds, holds_cash)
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
        listed = self.market.panel.listed[at]
        part = 1 / np.maximum(listed.sum(axis=1, keepdims=True), 1)
        return np.broadcast_to(trade_cost(NUMPY, 0.0, part, self.market.tape.at(at)), listed.shape)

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
