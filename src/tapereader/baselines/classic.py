"""A trend follower's rules: a view of each asset from -1 to 1, sized by that asset's risk."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tapereader.baselines.definition import baseline
from tapereader.baselines.sizing import USUAL_VOLATILITY, may_borrow, sizes_by_risk, volatility_of
from tapereader.baselines.universe import in_proportion
from tapereader.errors import TapereaderError
from tapereader.features.files import named_input
from tapereader.features.volatility import MIN_RETURNS
from tapereader.market.market import Market
from tapereader.prices.intervals import YEAR

CARRY_SCALE = 3.0
"""A yearly carry of a third of an asset's volatility is a full view."""
LIKELY_PERCENT = 0.5
CARRY_HALFLIFE = pd.Timedelta(days=9.7)
"""That of a span of 20 trading days."""

View = Callable[[Market, np.ndarray], np.ndarray]
"""From a market and its (bars, assets) yearly volatility, a view for each of its bars."""


def _has_carry(market: Market) -> bool:
    return named_input(market.panel, market.features, "carry") is not None


@baseline(single_asset=True, suits=sizes_by_risk)
def equal_risk(market: Market) -> np.ndarray:
    """Long in every asset, in inverse proportion to its volatility."""
    return _positions(market, _long)


@baseline(single_asset=True, suits=sizes_by_risk)
def tsmom(market: Market) -> np.ndarray:
    """Time-series momentum: Moskowitz, Ooi and Pedersen (2012)."""
    return _positions(market, _trend)


@baseline(single_asset=True, suits=_has_carry)
def carry(market: Market) -> np.ndarray:
    """Long where holding an asset pays while its price stands still, and short where it costs."""
    if not _has_carry(market):
        raise TapereaderError(
            "`carry` needs each asset's yearly carry, and this market has none. Put it in a file "
            "with a date and a column for each symbol, and set `features: {files: {carry: FILE}}`."
        )
    return _positions(market, _carry)


@baseline(single_asset=True, suits=sizes_by_risk)
def blend(market: Market) -> np.ndarray:
    """The mean of the other three, or of two in a market without carry."""
    return _positions(market, _long, _trend, *([_carry] if _has_carry(market) else []))


def _long(market: Market, volatility: np.ndarray) -> np.ndarray:
    return np.ones(volatility.shape)


def _trend(market: Market, volatility: np.ndarray) -> np.ndarray:
    """The sign of the return over a year, or since an asset's first bar if that is later."""
    panel = market.panel
    year_ago = panel.instants.searchsorted(panel.instants - YEAR, side="right") - 1
    since = np.maximum(year_ago[:, None], panel.quoted.argmax(axis=0))
    return np.sign(panel.marks - np.take_along_axis(panel.marks, since, axis=0))


def _carry(market: Market, volatility: np.ndarray) -> np.ndarray:
    stated = pd.DataFrame(named_input(market.panel, market.features, "carry"))
    if (usual := stated.abs().median().median()) > LIKELY_PERCENT:
        raise TapereaderError(
            f"`carry` is usually {usual:.3g}, which would be {usual:.0%} a year. Write 5% as 0.05."
        )
    ratio = stated / volatility
    smoothed = ratio.ewm(halflife=CARRY_HALFLIFE, times=market.panel.instants).mean()
    return np.where(ratio.isna(), 0.0, (CARRY_SCALE * smoothed.to_numpy()).clip(-1, 1))


def _positions(market: Market, *views: View) -> np.ndarray:
    volatility = volatility_of(market)
    view = np.nan_to_num(sum(own(market, volatility) for own in views) / len(views))
    seasoned = _seasoned(market, ~np.isnan(volatility))
    sizes = np.where(seasoned, 1 / volatility, 0.0)
    if not market.allows_shorts:
        view = view.clip(0)
    if may_borrow(market):
        sizes *= USUAL_VOLATILITY / np.maximum(seasoned.sum(axis=1, keepdims=True), 1)
    else:
        # Equal parts cannot add up to too much, so they serve until some risk is known.
        sizes = in_proportion(
            np.where(sizes.any(axis=1, keepdims=True), sizes, market.panel.listed)
        )
    weights = view * sizes
    if not market.holds_cash and not may_borrow(market):
        weights = np.where(weights.any(axis=1, keepdims=True), weights, sizes)
        weights = np.sign(weights) * in_proportion(np.abs(weights))
    needs_risk = market.rules.target_volatility or not weights[:-1].any()
    if needs_risk and len(weights) <= MIN_RETURNS + 1:
        raise TapereaderError(
            f"Too few bars: this strategy sizes positions by the risk of {MIN_RETURNS} returns, "
            f"and there are only {len(weights)} bars. Give more prices."
        )
    return weights[market.test.start :]


def _seasoned(market: Market, known: np.ndarray) -> np.ndarray:
    """Assets with a year of history or, while none has that, with half as much as the oldest."""
    times = market.panel.instants.to_numpy()
    years = (times[:, None] - times[market.panel.quoted.argmax(axis=0)]) / YEAR.to_timedelta64()
    oldest = np.where(known, years, 0).max(axis=1, keepdims=True)
    return known & np.logical_or.accumulate(known & (years >= np.where(oldest < 1, oldest / 2, 1)))
