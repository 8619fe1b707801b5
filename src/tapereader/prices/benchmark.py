"""The prices of a benchmark that the market does not trade, set on the market's own bars."""

from dataclasses import replace

import numpy as np

from tapereader.errors import TapereaderError
from tapereader.prices.closures import STALE_TIME
from tapereader.prices.intervals import FEW_STEPS, bar_length, is_intraday, named
from tapereader.prices.panel import Panel
from tapereader.prices.session_dates import SHORTEST_MONTH, SHORTEST_WEEK


def on_bars_of(market: Panel, own: Panel) -> Panel:
    """At each of the market's bars, each symbol's latest bar since the one before, or NaN."""
    _refuse_other_bars(market, own)
    ours, theirs = market.instants.to_numpy(), own.instants.to_numpy()
    earliest = ours[0] - STALE_TIME
    if len(ours) > 1 and (length := np.median(np.diff(ours))) >= SHORTEST_WEEK:
        ours = ours + length / 2  # A holiday can date two bars of one week or month apart.
    until = theirs.searchsorted(np.append(earliest, ours), side="right")
    quoted_at = np.where(own.quoted, np.arange(len(own))[:, None], -1)
    latest = np.pad(np.maximum.accumulate(quoted_at), ((1, 0), (0, 0)), constant_values=-1)[until]
    rows, is_new = latest[1:], np.diff(latest, axis=0) > 0
    columns = {
        name: np.where(is_new, np.take_along_axis(values, rows, axis=0), np.nan)
        for name, values in own.columns.items()
    }
    return replace(own, timestamps=market.timestamps, utc=market.utc, columns=columns)


def _refuse_other_bars(market: Panel, own: Panel) -> None:
    ours, theirs = _kind_of_bars(market), _kind_of_bars(own)
    if ours and theirs and ours != theirs:
        raise TapereaderError(
            f"it has {theirs} bars, and the market has {ours} ones. Give bars of one length, or "
            "set `resample` to the longer."
        )
    if is_intraday(market.instants) != is_intraday(own.instants):
        raise TapereaderError("its bars and the market's must both be intraday, or neither.")
    if (market.utc is None) != (own.utc is None):
        raise TapereaderError(
            "either its times or the market's have no time zone. Give the missing one, such as "
            "--timezone UTC or --timezone America/New_York (`timezone` in params)."
        )


def _kind_of_bars(panel: Panel) -> str | None:
    """None where it cannot be told, as for an asset that is rarely traded."""
    gaps = np.diff(panel.instants.to_numpy())
    if len(gaps) < FEW_STEPS:
        return None
    # Months differ in length, so no one gap between monthly bars need be common.
    length = np.median(gaps) if gaps.min() >= SHORTEST_MONTH else bar_length(gaps)
    return None if length is None else named(length)
