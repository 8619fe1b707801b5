"""Fills that come before the decision, because assets that share a row end at different times."""

import numpy as np
import pandas as pd

from tapereader.params.markets import Fill
from tapereader.prices import exchanges
from tapereader.prices.intervals import DAY, bar_length, is_intraday
from tapereader.prices.panel import Panel

SAME_MOMENT_HOURS = 0.25
"""Closing auctions that end this near each other count as one close."""
ODD_STAMPS = 2
"""A download may end with a bar that is stamped with the moment it was made."""
FILL_LATER = "Use --fill next_close or `fill: next_close`."


def overlap(panel: Panel, fill: Fill) -> str | None:
    """Why some asset would be traded at a price from before the decision, if one would."""
    if len(panel.symbols) == 1 or fill == "next_close":
        return None
    early = _has_open(panel)
    if fill != "close" and (reason := _staggered_bars(panel, early)):
        return reason
    if is_intraday(panel.instants):
        return None
    return _staggered_sessions(panel, fill, dict(zip(panel.symbols, panel.exchanges, strict=True)))


def closes_later(symbol: str, panel: Panel, fill: Fill) -> str | None:
    """The same, for the close of a symbol that is seen and not traded."""
    if fill == "next_close" or is_intraday(panel.instants):
        return None
    # One exchange that is stated for the whole market is that of what it trades.
    clock = (
        panel.clock._replace(exchange=None)
        if isinstance(panel.clock.exchange, str)
        else panel.clock
    )
    return _staggered_sessions(panel, fill, {symbol: clock.exchange_of(symbol)})


def _has_open(panel: Panel) -> np.ndarray:
    """With closes alone, a fill in the next bar is at its close."""
    return ~np.isclose(panel.price("open"), panel.price("close"), 1e-12, 0, equal_nan=True)


def _staggered_bars(panel: Panel, has_open: np.ndarray) -> str | None:
    if panel.quoted.all():
        return None
    times = panel.instants.to_numpy()
    lengths = (bar_length(np.diff(times[own])) for own in panel.quoted.T)
    length = min((each for each in lengths if each is not None), default=np.timedelta64(0, "s"))
    if length == DAY:
        return None
    # Where bars interleave, one of each two steps is at most half a bar.
    too_soon = (np.diff(times) <= length / 2)[:, None] & has_open[1:] & ~panel.quoted[:-1]
    if too_soon.any(axis=1).sum() <= ODD_STAMPS:
        return None
    bar, asset = divmod(int(too_soon.argmax()), too_soon.shape[1])
    return (
        f"the bar of {panel.symbols[asset]} at {panel.timestamps[bar + 1]} begins before that of "
        f"{panel.symbols[panel.quoted[bar].argmax()]} at {panel.timestamps[bar]} has ended, so "
        f"it cannot be traded on that one's close. {FILL_LATER}"
    )


def _staggered_sessions(panel: Panel, fill: Fill, seen: dict[str, str | None]) -> str | None:
    """`seen` has the exchange of each symbol whose close a decision uses."""
    codes = np.array([code or "" for code in panel.exchanges])
    examples = {code: symbol for symbol, code in reversed(seen.items()) if code}
    places = sorted({*codes, *examples} - {""})
    if len(places) < 2 or not examples:
        return None
    fills_early = _has_open(panel).any(axis=0) | (fill == "close")
    days = pd.date_range(end=panel.timestamps[-1].normalize(), periods=365)
    # The usual hours, counted from the start of the session's date in UTC.
    hours = {
        code: exchanges.sessions(code, days)[["open", "close"]].sub(days, axis=0).median()
        for code in places
    }
    last = max(sorted(examples), key=lambda code: hours[code]["close"])
    for code in places:
        trades = hours[code]["close"] if fill == "close" else hours[code]["open"] + DAY
        hours_early = (hours[last]["close"] - trades) / pd.Timedelta(hours=1)
        if hours_early > SAME_MOMENT_HOURS and (own := fills_early & (codes == code)).any():
            traded, other = panel.symbols[own.argmax()], examples[last]
            return (
                f"with `fill: {fill}`, {traded} ({code}) would be traded on the close of {other} "
                f"({last}), which comes {hours_early:g} hours later. {FILL_LATER}"
            )
    return None
