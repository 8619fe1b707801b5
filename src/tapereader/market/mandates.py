"""The mandate that a market's rules state."""

from typing import NamedTuple, Self

import numpy as np

from tapereader.errors import TapereaderError
from tapereader.features.volatility import MIN_RETURNS, bars_per_year_so_far
from tapereader.market.mandate import Mandate
from tapereader.market.risk import estimate_risk
from tapereader.params.limits import conflict
from tapereader.params.markets import Rules
from tapereader.prices.findings import moment
from tapereader.prices.panel import Panel
from tapereader.prices.periods import first_bars


class Calendar(NamedTuple):
    """What a mandate needs of the bars' times, each as (bars, 1) or None."""

    due: np.ndarray | None = None
    per_year: np.ndarray | None = None

    @classmethod
    def of(cls, panel: Panel, rules: Rules) -> Self:
        return cls(
            None if rules.rebalance == "bar" else _due(panel, rules),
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
    if rules.rebalance != "bar" and not _due(panel, rules)[scored].any():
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


def _due(panel: Panel, rules: Rules) -> np.ndarray:
    """The first bar of a period is known to be that when it closes. The last is not."""
    return first_bars(panel.timestamps, rules.rebalance)[:, None]
