"""Checked bars as arrays of shape (bars, assets)."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

PRICES = ("open", "high", "low", "close")
STALE_BARS = 10
"""An asset unquoted for this long is left out until it returns. Holidays are shorter."""
YEAR = pd.Timedelta(days=365.25)


@dataclass(frozen=True)
class Panel:
    """Every symbol on one calendar. NaN marks a bar that an asset lacks."""

    timestamps: pd.DatetimeIndex
    symbols: tuple[str, ...]
    columns: dict[str, np.ndarray] = field(repr=False)
    """open, high, low, close, volume, and any columns of the user's own."""

    @classmethod
    def from_bars(cls, bars: pd.DataFrame) -> Self:
        """Pivot checked bars. Symbols are sorted, so their order never changes a result."""
        row, timestamps = pd.factorize(bars["timestamp"], sort=True)
        column, symbols = pd.factorize(bars["symbol"].astype(str), sort=True)
        columns = {}
        for name in bars.columns.drop(["timestamp", "symbol"]):
            columns[name] = np.full((len(timestamps), len(symbols)), np.nan)
            columns[name][row, column] = bars[name].to_numpy(float)
        return cls(pd.DatetimeIndex(timestamps, name="timestamp"), tuple(symbols), columns)

    def __len__(self) -> int:
        return len(self.timestamps)

    def __getitem__(self, bars: slice) -> Self:
        columns = {name: values[bars] for name, values in self.columns.items()}
        return replace(self, timestamps=self.timestamps[bars], columns=columns)

    def price(self, name: str) -> np.ndarray:
        """One of the four prices, or their `average`."""
        if name != "average":
            return self.columns[name]
        open_, high, low, close = (self.columns[price] for price in PRICES)
        return ((open_ + close) + (high + low)) / 4

    @cached_property
    def quoted(self) -> np.ndarray:
        return ~np.isnan(self.columns["close"])

    @cached_property
    def listed(self) -> np.ndarray:
        """Quoted lately. At the time, a delisting looks like any long halt."""
        bars = np.arange(len(self))[:, None]
        return bars - np.maximum.accumulate(np.where(self.quoted, bars, -STALE_BARS)) < STALE_BARS

    @cached_property
    def marks(self) -> np.ndarray:
        """The latest close at each bar: carried over gaps, and NaN before a listing."""
        return carry_forward(self.columns["close"])

    @property
    def bars_per_year(self) -> float:
        """The data's own rate of bars, closed hours included."""
        days = self.timestamps.normalize().unique()
        span = self.timestamps[-1] - self.timestamps[0]
        if len(days) == len(self):
            return (len(self) - 1) / (span / YEAR)
        # A few days of intraday bars may span no night or weekend, so count sessions instead.
        if len(days) > 60:
            days_per_year = (len(days) - 1) / ((days[-1] - days[0]) / YEAR)
        else:
            days_per_year = 365.25 if (days.day_of_week == 5).any() else 252
        return len(self) / len(days) * days_per_year


def carry_forward(values: np.ndarray) -> np.ndarray:
    return pd.DataFrame(values).ffill().to_numpy()
