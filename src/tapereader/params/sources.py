"""Where a market's prices come from, and what the user knows about them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import Field, field_validator, model_validator

from tapereader.params.base import Date, Settings
from tapereader.params.places import Exchanges, Zone
from tapereader.plugins.loading import load

if TYPE_CHECKING:
    import pandas as pd

SOURCES = {
    "file": "tapereader.prices.sources.file:SOURCE",
    "url": "tapereader.prices.sources.url:SOURCE",
    "yahoo": "tapereader.prices.sources.yahoo:SOURCE",
    "tiingo": "tapereader.prices.sources.tiingo:SOURCE",
    "arch": "tapereader.prices.sources.arch:SOURCE",
    "skfolio": "tapereader.prices.sources.skfolio:SOURCE",
    "simulated": "tapereader.prices.sources.simulated:SOURCE",
}
if TYPE_CHECKING:
    SourceName = str
else:
    SourceName = Literal[*SOURCES, "cartpole"]
MAX_SYMBOLS = 10_000
FILE_KEYS = ("path", "encoding", "date_format", "decimal", "columns", "returns")
"""For sources whose files are the user's choice."""
_IN_A_DAY = {"s": 86_400, "min": 1440, "h": 24}
_OTHER_SPELLINGS = {"hourly": "1h", "24h": "daily", "1d": "daily", "1w": "weekly", "1mo": "monthly"}


@dataclass(frozen=True)
class Source:
    """What a source says of itself. Params load it, so its file must be quick to import."""

    files: Callable[[SourceParams, Path, bool], list[Path]] | None = None
    """Its files on disk, given the store. It downloads those missing, or all on a refresh."""
    quotes: Callable[[SourceParams, Sequence[str]], pd.DataFrame] | None = None
    """Its rows with these extra columns, if it has no `files`."""
    reads: tuple[str, ...] = ()
    """The keys that it reads, of those that only some sources do. The others are refused."""
    needs: str | None = None
    """The key that it cannot do without."""
    daily_only: bool = False
    live: bool = False
    """New bars keep coming, so its signals can be traded."""
    yahoo_symbols: bool = False
    """It spells symbols as Yahoo does, where one with no suffix is American."""
    packages: tuple[str, ...] = ()
    """Those that its prices ship in. Another version may have other prices."""


class Simulation(Settings):
    """Log returns `r[t] = phi * r[t-1] + volatility * noise`, independent across assets."""

    place = "a market's `simulation`"

    bars: int = Field(8000, ge=100, le=5_000_000)
    """How many bars to simulate."""
    assets: int = Field(1, ge=1, le=2000)
    """How many assets to simulate."""
    phi: float = Field(0.3, gt=-1, lt=1)
    """The planted signal. 0 is a random walk."""
    volatility: float = Field(0.01, gt=0, le=0.2)
    """Standard deviation of one bar's noise."""
    seed: int = Field(0, ge=0)
    """Seed of the noise."""


class PinnedFile(Settings):
    """A file on the web that must never change."""

    url: str
    """Its http or https address."""
    sha256: str
    """Its SHA-256 checksum."""
    file: str | None = None
    """Its name, if not the end of the address. It names the symbol unless the file does."""

    @property
    def name(self) -> str:
        return self.file or PurePosixPath(unquote(urlsplit(self.url).path)).name

    @model_validator(mode="after")
    def _is_well_formed(self) -> Self:
        if not re.match(r"https?://[^/\s]", self.url):
            raise ValueError(f"'{self.url}' is not an http or https address.")
        if not re.fullmatch(r"[0-9a-fA-F]{64}", self.sha256):
            raise ValueError("`sha256` takes the 64 hexadecimal digits that `sha256sum` prints.")
        if not re.fullmatch(r"[^./\\:\x00][^/\\:\x00]{0,120}", self.name):
            raise ValueError(f"'{self.name}' cannot name a file. Set `file`, such as AAPL.csv.")
        return self


class Columns(Settings):
    """Your file's own headings, where they are not recognised. With no header, "1" is the first."""

    place = "a market's `columns`"

    timestamp: str | None = None
    """The date, or date and time."""
    time: str | None = None
    """The time of day, if it has a column of its own."""
    symbol: str | None = None
    """The asset that each row belongs to."""
    open: str | None = None
    """The first price of the bar."""
    high: str | None = None
    """The highest price."""
    low: str | None = None
    """The lowest price."""
    close: str | None = None
    """The last price."""
    volume: str | None = None
    """The quantity traded."""
    adj_close: str | None = None
    """The close, adjusted for splits and dividends."""
    dividend: str | None = None
    """Cash per share, on its ex-date."""
    split: str | None = None
    """New shares for each old one, on the first bar at the new price."""


class Move(Settings):
    date: Date
    """The day of the move."""
    symbol: str | None = None
    """The asset. It may be left out where the market has only one."""


class Split(Move):
    ratio: float = Field(ge=1e-4, le=1e4)
    """New shares for each old one: 2 or "2:1", and 0.1 or "1:10" for a reverse split."""

    @field_validator("ratio", mode="before")
    @classmethod
    def _new_over_old(cls, given: Any) -> Any:
        parts = re.fullmatch(r"(\d+(?:\.\d+)?)\s*[:/]\s*([1-9]\d*)", str(given).strip())
        return float(parts[1]) / float(parts[2]) if parts else given


class Spelling(Settings):
    """How a file is written, where the file itself does not settle it."""

    encoding: str | None = None
    """The files' text encoding, such as `gbk`, `cp1252` or `utf-16`. UTF-8 if unset."""
    date_format: str | None = None
    """`day-first`, `month-first`, or a strptime pattern such as "%d/%m/%Y"."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for numbers such as 1,234 that can be read both ways."""
    columns: Columns = Field(default_factory=Columns)
    """Which column holds what."""
    returns: Literal["percent", "fraction", "relative"] | None = None
    """States that the file holds each bar's return and not prices: 1% as 1, 0.01 or 1.01."""
    timezone: Zone | None = None
    """The time zone of timestamps that carry no offset, such as `UTC` or `Asia/Tokyo`."""


class SourceParams(Spelling):
    source: SourceName
    """Where prices come from."""
    path: str | None = None
    """A price file or a folder of them. With `source: url`, a local copy to use instead."""
    files: tuple[PinnedFile, ...] = ()
    """The files to download, for `source: url`."""
    symbols: tuple[str, ...] = Field((), max_length=MAX_SYMBOLS)
    """The assets to keep; all of them if empty. One is a single-asset market."""
    start: Date | None = None
    """The first date kept."""
    end: Date | None = None
    """The last date kept, whole."""
    interval: Literal["daily", "hourly", "minute"] = "daily"
    """The bars to ask a vendor for, or to simulate."""
    resample: str | None = None
    """Join the bars into [longer ones](time.md#longer-bars): `5min`, `1h`, `daily`, `weekly`,
    `monthly`, or any other number of `s`, `min` or `h`."""
    simulation: Simulation = Field(default_factory=Simulation)
    """The series, for `source: simulated`."""
    exchange: Exchanges | None = None
    """The exchange's code, such as `XNYS`, or one for each symbol. Often the symbol tells."""
    adjusted: bool = False
    """States that the prices are already adjusted for splits and dividends."""
    splits: tuple[Split, ...] = ()
    """Splits to adjust for, each dated by its first bar at the new price."""
    accept: tuple[Move, ...] = ()
    """Moves that look like a split or a bad price, but that you know to be real."""

    @property
    def provider(self) -> Source:
        """The source that `source` names."""
        return load(SOURCES[self.source]) if self.source in SOURCES else Source()

    @property
    def context_symbols(self) -> list[str]:
        """Those that are read beside `symbols`, and never traded. A market's features name them."""
        return []

    @property
    def benchmark_symbols(self) -> list[str]:
        """Those that a market's benchmark holds, and that the market does not trade."""
        return []

    @property
    def untraded_symbols(self) -> list[str]:
        return [*self.benchmark_symbols, *self.context_symbols]

    def with_untraded(self) -> SourceParams:
        """With every symbol that the source must give. They are read, and then set aside."""
        if not (self.symbols and self.untraded_symbols):
            return self
        every = {symbol.casefold(): symbol for symbol in (*self.untraded_symbols, *self.symbols)}
        keys = {key: getattr(self, key) for key in SourceParams.model_fields}
        keys |= {"symbols": tuple(every.values()), "market": self}
        return _ToRead.model_construct(**keys)

    def of_benchmark(self, wanted: bool = True) -> Self:
        """With only what is stated of `benchmark_symbols`, or with only the rest."""
        if not (names := set(map(str.casefold, self.benchmark_symbols))):
            return self

        def is_kept(symbol: str | None) -> bool:
            return ((symbol or "").casefold() in names) == wanted

        stated: dict[str, Any] = {
            key: tuple(move for move in moves if is_kept(move.symbol))
            for key, moves in (("accept", self.accept), ("splits", self.splits))
        }
        if isinstance(self.exchange, dict):
            codes = {symbol: code for symbol, code in self.exchange.items() if is_kept(symbol)}
            stated["exchange"] = codes or None
        return self.model_copy(update=stated)

    @field_validator("resample", mode="before")
    @classmethod
    def _is_a_length(cls, given: Any) -> str | None:
        if given is None:
            return None
        text = "".join(str(given).lower().split())
        text = _OTHER_SPELLINGS.get(text, text)
        if text in ("daily", "weekly", "monthly"):
            return text
        match = re.fullmatch(r"([1-9]\d{0,4})(s|min|h)(?:ec|econd|ute|our|r)?s?", text)
        if match and int(match[1]) < _IN_A_DAY[match[2]]:
            return match[1] + match[2]
        raise ValueError(
            f"'{given}' is not a length of bar. Write daily, weekly, monthly, or less than a day "
            "as in 30s, 5min or 4h."
        )

    @model_validator(mode="after")
    def _source_is_complete(self) -> Self:
        if (key := self.provider.needs) and not getattr(self, key):
            raise ValueError(f"`source: {self.source}` needs `{key}`.")
        if self.provider.daily_only and self.interval != "daily":
            raise ValueError(
                f"`source: {self.source}` has daily bars only. Yahoo has {self.interval} bars."
            )
        if self.start and self.end and self.start[:10] > self.end[:10]:
            raise ValueError(f"`start` ({self.start}) is after `end` ({self.end}).")
        names = [symbol.strip().casefold() for symbol in self.symbols]
        if "" in names or len(set(names)) < len(names):
            raise ValueError("`symbols` has an empty or a repeated name.")
        return self


class _ToRead(SourceParams):
    """Its `symbols` are all that a market reads, so only the market can say which are untraded."""

    market: SourceParams

    @property
    def context_symbols(self) -> list[str]:
        return self.market.context_symbols

    @property
    def benchmark_symbols(self) -> list[str]:
        return self.market.benchmark_symbols


def sources_by_key() -> dict[str, list[str]]:
    """For each key that only some sources read, those that do."""
    readers: dict[str, list[str]] = {}
    for name, reference in SOURCES.items():
        for key in load(reference).reads:
            readers.setdefault(key, []).append(name)
    return readers
