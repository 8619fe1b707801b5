"""Bars in time: their spacing and their days."""

import numpy as np
import pandas as pd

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
