"""Hold what has been rising, over the span that would have paid best so far."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np

from tapereader.baselines.definition import baseline
from tapereader.baselines.fitting import trial_bars, trial_wealth, walk_forward
from tapereader.baselines.orders import hold_the_best, place_orders, rebalancing_period
from tapereader.baselines.sizing import sizes_by_risk
from tapereader.baselines.trader import Forecast, Trader, with_lead
from tapereader.baselines.universe import in_proportion
from tapereader.features.folds import Fold
from tapereader.market.market import Market

LOOKBACKS = (250, 120, 60, 20, 10, 5, 2, 1)
BANDS = (2.0, 1.0, 0.5, 0.25, 0.0)
"""In standard deviations of the trend."""
TOP_SHARE = 0.25
BLENDS = ((250, 120, 60, 20), (250,), (60, 20, 10), (10, 5), (5, 2), (1,))
"""Lookbacks whose trends are averaged."""
PERSISTENCE = 0.25
"""The share of a trend that is expected to repeat. It sets how trends weigh against costs."""
FULL_TREND = 1.0
"""In standard deviations. A stronger trend counts for no more."""


class Rule(NamedTuple):
    lookback: int
    band: float | None
    """Hold the one strongest trend with this no-trade band, or the top quarter if None."""


@baseline(single_asset=True, fitted=True)
def momentum(market: Market) -> np.ndarray:
    """The rule has no coefficients to fit, so all of a fold's earlier bars serve to choose it."""
    return _by_risk(market) if sizes_by_risk(market) else _all_in(market)


def _by_risk(market: Market) -> np.ndarray:
    """Each trend is taken as a forecast that some of it will go on."""
    trader, log_closes = Trader(market), market.channels[:, :, 0]
    first = market.panel.quoted.argmax(axis=0)

    def forecast(lookbacks: tuple[int, ...], period: int, bars: range) -> Forecast:
        now, risk = np.arange(bars.start, bars.stop), trader.risk[bars.start : bars.stop]
        returns = np.zeros(risk.shape)
        for lookback in lookbacks:
            since = np.maximum(now[:, None] - lookback, first)
            then = np.take_along_axis(log_closes, since, axis=0)
            limit = FULL_TREND * risk * np.sqrt(lookback)
            returns += (log_closes[now] - then).clip(-limit, limit) / lookback
        horizon = max(period, ceil(max(lookbacks) / 10))
        return Forecast(PERSISTENCE * returns / len(lookbacks), horizon)

    def plan(fold: Fold, bars: range) -> np.ndarray:
        past = trial_bars(market, range(fold.train.start, fold.test_start))
        period = rebalancing_period(market, past)
        forecasts = {own: forecast(own, period, past) for own in BLENDS}
        lookbacks, style = trader.choose(forecasts, past)
        longer = with_lead(bars)
        return trader.wanted(forecast(lookbacks, period, longer), longer, style)[-len(bars) :]

    return trader.orders(market.test, walk_forward(market, plan))


def _all_in(market: Market) -> np.ndarray:
    log_closes, listed = np.log(market.panel.marks), market.panel.listed

    def trends(lookback: int, bars: range) -> np.ndarray:
        now = np.arange(bars.start, bars.stop)
        change = log_closes[now] - log_closes[np.maximum(now - lookback, 0)]
        return np.where(listed[now], change, np.nan)

    def wanted(rule: Rule, bars: range) -> np.ndarray:
        scores = trends(rule.lookback, bars)
        if rule.band is None:
            return _top_share(market, scores, every=ceil(rule.lookback / 10))
        return hold_the_best(market, scores, rule.band)

    def rules(bars: range) -> Iterator[Rule]:
        for lookback in LOOKBACKS:
            if len(market.panel.symbols) > 1:
                yield Rule(lookback, None)
            known = (scores := trends(lookback, bars))[~np.isnan(scores)]
            spread = float(known.std()) if len(known) else 0.0
            yield from (Rule(lookback, band * spread) for band in BANDS)

    def plan(fold: Fold, bars: range) -> np.ndarray:
        past = trial_bars(market, range(fold.train.start, fold.test_start))
        best = max(rules(past), key=lambda rule: trial_wealth(market, past, wanted(rule, past)))
        return wanted(best, bars)

    return place_orders(market, market.test, walk_forward(market, plan))


def _top_share(market: Market, scores: np.ndarray, every: int) -> np.ndarray:
    """Equal parts of the strongest trends, picked anew `every` so many bars."""
    picks = np.nan_to_num(scores[::every], nan=-np.inf, neginf=-np.inf)
    places = np.ceil(np.isfinite(picks).sum(axis=1, keepdims=True) * TOP_SHARE).astype(int)
    cut = np.take_along_axis(np.sort(picks, axis=1), -places, axis=1)
    weights = in_proportion(np.isfinite(picks) & (picks >= cut))
    if market.holds_cash:
        weights *= picks > 0
    return weights.repeat(every, axis=0)[: len(scores)]
