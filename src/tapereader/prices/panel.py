"""Checked bars as arrays of shape (bars, assets)."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tapereader.prices import closures, intervals
from tapereader.prices.exchanges import exchange_of

PRICES = ("open", "high", "low", "close")
CLOCK = "tapereader.clock"
"""The key of a `Clock` in the `attrs` of bars."""
QUOTE_FACTORS = "tapereader.quote_factors"
"""The key of each symbol's last close as written over that close as adjusted, if they differ."""
VALUE_FACTORS = "tapereader.value_factors"
"""The key there of what `value_traded.py` needs."""


class Clock(NamedTuple):
    """What is known of a market's time beyond its timestamps."""

    exchange: str | dict[str, str] | None = None
    by_vendor: bool = False
    converted: bool = False
    """The timestamps were put in UTC, so they no longer read as the files do."""
    wall_leads: tuple[int, ...] = (0,)
    """Seconds from the start of a daily bar's date to its stamp as written. The eve is negative."""
    utc_leads: tuple[int, ...] = ()
    """The same in UTC, where there were offsets: to the files' midnights, then to the stamps."""
    resampled_from: float = 0.0
    """The seconds in each of the bars that these were joined from. The last gives the stamp."""

    def exchange_of(self, symbol: str) -> str | None:
        return exchange_of(symbol, self.exchange, self.by_vendor)


@dataclass(frozen=True)
class Panel:
    """Every symbol on one calendar. NaN marks a bar that an asset lacks."""

    timestamps: pd.DatetimeIndex
    symbols: tuple[str, ...]
    columns: dict[str, np.ndarray] = field(repr=False)
    """open, high, low, close, volume, and any columns of the user's own."""
    utc: pd.DatetimeIndex | None = field(default=None, repr=False)
    """The timestamps in UTC, for intraday bars whose zone is known."""
    clock: Clock = field(default_factory=Clock)
    value_factors: str = field(default="", repr=False)
    quote_factors: str = field(default="", repr=False)
    benchmark: Panel | None = field(default=None, repr=False)
    """On the same bars, the symbols that only the benchmark holds. No strategy sees them."""
    untraded: tuple[str, ...] = ()
    """Those symbols, in the panel that `with_benchmark` gives."""

    @classmethod
    def from_bars(cls, bars: pd.DataFrame) -> Self:
        """Pivot checked bars. Symbols are sorted, so their order never changes a result."""
        row, timestamps = pd.factorize(bars["timestamp"], sort=True)
        timestamps = pd.DatetimeIndex(timestamps, name="timestamp")
        column, symbols = pd.factorize(bars["symbol"].astype(str), sort=True)
        columns = {}
        for name in bars.columns.drop(["timestamp", "symbol", "utc_offset"], errors="ignore"):
            columns[name] = np.full((len(timestamps), len(symbols)), np.nan)
            columns[name][row, column] = bars[name].to_numpy(float)
        clock = dict(bars.attrs.get(CLOCK, {}))
        utc = timestamps if clock.pop("in_utc", False) else None
        if "utc_offset" in bars:
            minutes = np.zeros(len(timestamps), "timedelta64[m]")
            minutes[row] = bars["utc_offset"].to_numpy()
            utc = timestamps - minutes
        factors = (bars.attrs.get(key, "") for key in (VALUE_FACTORS, QUOTE_FACTORS))
        return cls(timestamps, tuple(symbols), columns, utc, Clock(**clock), *factors)

    def __len__(self) -> int:
        return len(self.timestamps)

    def __getitem__(self, bars: slice) -> Self:
        columns = {name: values[bars] for name, values in self.columns.items()}
        utc = None if self.utc is None else self.utc[bars]
        own = None if self.benchmark is None else self.benchmark[bars]
        times = self.timestamps[bars]
        return replace(self, timestamps=times, columns=columns, utc=utc, benchmark=own)

    def with_benchmark(self) -> Self:
        """The prices of the market's symbols, and after them those of the benchmark's own."""
        if (own := self.benchmark) is None:
            return self
        clock = self.clock
        if isinstance(codes := own.clock.exchange, dict):
            stated = clock.exchange if isinstance(clock.exchange, dict) else {}
            clock = clock._replace(exchange=stated | codes)
        return replace(
            self,
            symbols=self.symbols + own.symbols,
            columns={key: np.hstack([self.columns[key], own.columns[key]]) for key in own.columns},
            clock=clock,
            value_factors=_merged(self.value_factors, own.value_factors),
            quote_factors=_merged(self.quote_factors, own.quote_factors),
            benchmark=None,
            untraded=own.symbols,
        )

    def price(self, name: str) -> np.ndarray:
        """One of the four prices, or their `average`."""
        if name != "average":
            return self.columns[name]
        open_, high, low, close = (self.columns[price] for price in PRICES)
        return ((open_ + close) + (high + low)) / 4

    @cached_property
    def instants(self) -> pd.DatetimeIndex:
        """Times that no change of the clocks has moved: the ones to measure and join with."""
        if self.utc is not None:
            return self.utc
        times = self.timestamps
        return times if intervals.is_intraday(times) else times.normalize()

    @property
    def dating(self) -> pd.DatetimeIndex:
        """Timestamps to date decisions with. They say that they are in UTC if the files are not."""
        return self.timestamps.tz_localize("UTC") if self.clock.converted else self.timestamps

    @cached_property
    def exchanges(self) -> tuple[str | None, ...]:
        return tuple(map(self.clock.exchange_of, self.symbols))

    @cached_property
    def quoted(self) -> np.ndarray:
        return ~np.isnan(self.columns["close"])

    @cached_property
    def traded(self) -> np.ndarray:
        """Quoted, and not just the last close repeated with no volume, as for a suspended share."""
        volume = self.columns["volume"]
        if not (volume == 0).any():
            return self.quoted
        before = np.roll(self.marks, 1, axis=0)
        flat = (self.columns["high"] == self.columns["low"]) & np.isclose(
            self.marks, before, 1e-9, 0
        )
        return self.quoted & ~(flat & (volume == 0) & np.logical_or.accumulate(volume > 0))

    @cached_property
    def listed(self) -> np.ndarray:
        return closures.listed(self.quoted, self.instants)

    @cached_property
    def closed(self) -> np.ndarray:
        """The asset did not trade because its exchange was shut. Otherwise it was halted."""
        idle = self.listed & ~self.traded
        if not idle.any():
            return idle
        return closures.closed(
            self.quoted, idle, self.instants, self.exchanges, self.utc is not None
        )

    @cached_property
    def delisted(self) -> np.ndarray:
        """For each asset. Only later bars tell this from a halt."""
        if self.quoted[-1].all():
            return ~self.quoted[-1]
        return closures.delisted(self.quoted, self.listed, self.closed)

    @cached_property
    def marks(self) -> np.ndarray:
        """The latest close at each bar: carried over gaps, and NaN before a listing."""
        return carry_forward(self.columns["close"])

    @cached_property
    def bars_per_year(self) -> float:
        codes = self.exchanges[: len(self.symbols) - len(self.untraded)]
        exchange = codes[0] if len(set(codes)) == 1 else None
        return intervals.bars_per_year(self.instants, exchange)


def _merged(ours: str, theirs: str) -> str:
    """Two tables by symbol, in JSON."""
    return json.dumps(json.loads(ours or "{}") | json.loads(theirs or "{}"))


def carry_forward(values: np.ndarray) -> np.ndarray:
    return pd.DataFrame(values).ffill().to_numpy() if np.isnan(values).any() else values
