"""The mandate that a market's rules state."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.features.volatility import MIN_RETURNS, bars_per_year_so_far
from tapereader.market.mandate import Mandate
from tapereader.market.risk import estimate_risk
from tapereader.params.limits import conflict
from tapereader.params.markets import Rules
from tapereader.prices.findings import moment
from tapereader.prices.intervals import is_intraday, trading_days
from tapereader.prices.panel import Panel

_PERIODS = {"daily": "D", "weekly": "W", "monthly": "M"}


class Calendar(NamedTuple):
    """What a mandate needs of the bars' times, each as (bars, 1) or None."""

    due: np.ndarray | None = None
    per_year: np.ndarray | None = None

    @classmethod
    def of(cls, panel: Panel, rules: Rules) -> Self:
        return cls(
            None if rules.rebalance == "bar" else _first_bars(panel, _PERIODS[rules.rebalance]),
            bars_per_year_so_far(panel.instants) if rules.target_volatility else None,
        )


def make_mandate(
    rules: Rules, calendar: Calendar, log_closes: np.ndarray, listed: np.ndarray
) -> Mandate:
    bounds = rules.bounds(listed.shape[1])
    if calendar.per_year is None:
        return Mandate(bounds if rules.limits else None, None, calendar.due, listed)
    risk = estimate_risk(log_closes, listed, calendar.per_year)
    loadings = risk.loadings.reshape(len(listed), -1)
    investable = listed & risk.known
    return Mandate(
        bounds, rules.target_volatility, calendar.due, investable, loadings, risk.specific
    )


def refuse_unworkable(panel: Panel, rules: Rules, bars: range) -> None:
    """A mandate that could place no order in these bars, or would have to break a limit."""
    scored = slice(bars.start, bars.stop - 1)
    times, listed = panel.timestamps[scored], panel.listed[scored].sum(axis=1)
    if rules.rebalance != "bar" and not _first_bars(panel, _PERIODS[rules.rebalance])[scored].any():
        raise TapereaderError(
            f"`rebalance: {rules.rebalance}` places no order from {moment(times[0])} to "
            f"{moment(times[-1])}. Score a longer period, or rebalance more often."
        )
    if rules.target_volatility and bars.stop - 1 <= MIN_RETURNS:
        raise TapereaderError(
            f"`target_volatility` sizes positions by the risk of {MIN_RETURNS} returns, and there "
            f"are only {bars.stop} bars. Give more prices."
        )
    if not (bounds := rules.bounds(len(panel.symbols))).net:
        return
    too_few = {count: fault for count in np.unique(listed) if (fault := conflict(bounds, count))}
    if len(rows := np.flatnonzero(np.isin(listed, list(too_few)))):
        raise TapereaderError(
            f"Too few assets are listed on {len(rows):,} bars, the last of them "
            f"{moment(times[rows[-1]])}: {too_few[listed[rows[-1]]]} Start later, or loosen "
            "`limits`."
        )


def _first_bars(panel: Panel, period: str) -> np.ndarray:
    """The first bar of a period is known to be that when it closes. The last is not."""
    dates = panel.instants
    if is_intraday(dates):
        # A session that opens in the evening belongs to the next date, as its middle does.
        days = trading_days(dates)
        starts = panel.timestamps[np.searchsorted(days, days)]
        dates = (starts + pd.Timedelta(hours=8)).normalize()
    return ~dates.to_period(period).duplicated()[:, None]
