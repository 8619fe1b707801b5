"""Bars in time: their spacing, their days, and one clock for a basket."""

import numpy as np
import pandas as pd

from tapereader.prices.findings import Findings

INTRADAY = pd.Timedelta(hours=20)
DAILY = pd.Timedelta(days=4)


def symbol_starts(bars: pd.DataFrame) -> np.ndarray:
    """In sorted bars, whether each is its symbol's first."""
    symbol = bars["symbol"].array.codes
    return np.r_[True, symbol[1:] != symbol[:-1]]


def steps(bars: pd.DataFrame) -> pd.Series:
    """In sorted bars, the time since the symbol's last bar."""
    when = bars["timestamp"].to_numpy()
    step = np.empty(len(bars), "timedelta64[us]")
    np.subtract(when[1:], when[:-1], out=step[1:])
    step[symbol_starts(bars)] = np.timedelta64("NaT", "us")
    return pd.Series(step, bars.index, copy=False)


def previous_close(bars: pd.DataFrame) -> np.ndarray:
    """In sorted bars, the close of the symbol's last bar."""
    before = np.roll(bars["close"].to_numpy(), 1)
    before[symbol_starts(bars)] = np.nan
    return before


def spacing(bars: pd.DataFrame) -> pd.Series:
    """Each symbol's usual time between bars."""
    return steps(bars).groupby(bars["symbol"], observed=True).median()


def day_starts(bars: pd.DataFrame) -> np.ndarray:
    """In sorted bars, whether each is its symbol's first of the day."""
    day = bars["timestamp"].to_numpy().astype("datetime64[D]")
    return symbol_starts(bars) | np.r_[True, day[1:] != day[:-1]]


def daily_bars(bars: pd.DataFrame) -> pd.DataFrame:
    """One bar for each symbol and day, under the index of that day's first bar."""
    first = np.flatnonzero(day_starts(bars))
    if len(first) == len(bars):
        return bars
    return bars.take(first).assign(
        high=np.maximum.reduceat(bars["high"].to_numpy(), first),
        low=np.minimum.reduceat(bars["low"].to_numpy(), first),
        close=bars["close"].to_numpy()[np.r_[first[1:], len(bars)] - 1],
        volume=np.add.reduceat(bars["volume"].fillna(0).to_numpy(), first),
    )


def on_one_clock(quotes: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Make the same moment read the same for every symbol, and no moment read like another."""
    several = len(quotes["symbol"].array.categories) > 1
    if not several and "utc_offset" not in quotes:
        return quotes
    when, day = quotes["timestamp"], quotes["timestamp"].dt.normalize()
    if when.equals(day):
        return quotes
    if _is_daily(quotes, day):
        if several and when.nunique() > day.nunique():
            message = "daily bars were stamped at different times, and were matched by date."
            findings.note("repaired", "clock", message)
            return quotes.assign(timestamp=day)
    elif "utc_offset" in quotes and quotes["utc_offset"].notna().all():
        offsets = quotes["utc_offset"].groupby(day)
        if (offsets.min() != offsets.max()).any():
            message = "one day has several UTC offsets, so all times are given in UTC."
            findings.note("repaired", "clock", message)
            return quotes.assign(
                timestamp=when - quotes["utc_offset"].to_numpy().astype("timedelta64[m]")
            )
    return quotes


def _is_daily(quotes: pd.DataFrame, day: pd.Series) -> bool:
    times = quotes["timestamp"].groupby([quotes["symbol"], day], observed=True)
    return times.min().equals(times.max())


def check_one_interval(bars: pd.DataFrame, findings: Findings) -> None:
    """Refuse minute bars beside daily ones, or daily beside weekly."""
    if len(bars["symbol"].array.categories) == len(bars["file"].array.categories) == 1:
        return
    step = steps(bars).groupby([bars["symbol"], bars["file"]], observed=True)
    usual = step.quantile(0.25)[step.count() >= 5]
    kinds = np.select([usual < INTRADAY, usual <= DAILY], ["intraday", "daily"], "weekly or longer")
    examples = dict(zip(kinds[::-1], usual.index[::-1], strict=True))
    if len(examples) > 1:
        listed = " and ".join(
            f"{kind} bars ({symbol} in {file})" for kind, (symbol, file) in examples.items()
        )
        message = f"one market cannot mix {listed}. Choose with --symbols or `symbols`."
        findings.note("fatal", "mixed_intervals", message)
