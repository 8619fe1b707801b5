"""What the `signals` stage stores. Light to import, so that `tapereader signal` is quick."""

import csv
import datetime as dt
from io import StringIO
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tapereader.errors import TapereaderError
from tapereader.params.limits import Bounds
from tapereader.spreadsheet import escape

BASELINE = "baseline"
"""Stands in the place of a verdict, which only a study's runs get."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Signal(Record):
    weights: dict[str, float]
    """Shares of wealth to hold over the next bar. A short is negative."""
    holds: bool
    """The strategy placed no order, so `weights` is what it already has."""
    verdict: str
    unchecked: bool = Field(False, exclude_if=lambda unchecked: not unchecked)
    """Nothing shows that the verdict was earned without later prices."""


class ForwardScore(Record):
    """One strategy's published signals, each traded at the first bar that began after it."""

    on_time: int
    late: int
    """Published after their own fill bar had begun."""
    since: str
    bars: int
    metrics: dict[str, float]
    passive_metrics: dict[str, float]
    """Of the benchmark over the same bars."""


class Forward(Record):
    scores: dict[str, ForwardScore] = {}
    unscorable: int = 0
    """Signals in symbols that the market no longer has."""


class MarketSignals(Record):
    as_of: str
    """The last bar, at whose close the decisions were made."""
    expires: dt.datetime
    """When the bar after it should be over. With no zone, by the clock of the schedule."""
    closes: dict[str, float]
    """The latest close of each symbol."""
    unquoted: list[str]
    """Symbols with no price at `as_of`."""
    awaited: list[str] = []
    """Set while the last bar has come for too few assets to be acted on: those that lack it."""
    cost: float
    costs: dict[str, float] = {}
    """By symbol, in place of `cost`."""
    impact: dict[str, float] = {}
    """Added to a symbol's cost, times the root of the value traded."""
    futures: bool = False
    limits: Bounds | None = None
    benchmark: str | None = None
    with_benchmark: MarketSignals | None = Field(None, exclude_if=lambda own: own is None)
    """The same with the benchmark's own symbols, if it has any that the market does not trade."""
    rebalance: str = "bar"
    rebalances: bool = True
    """Whether `as_of` is a bar on which orders are placed."""
    simulated: bool
    live: bool
    """Whether the source can bring new bars."""
    signals: dict[str, Signal]
    forward: Forward

    @property
    def agents(self) -> list[str]:
        return [name for name, signal in self.signals.items() if signal.verdict != BASELINE]

    @property
    def untradable(self) -> list[str]:
        """An order for a future needs no close, so it can wait for its exchange to open."""
        return [] if self.futures else self.unquoted

    def market_of(self, strategy: str) -> MarketSignals:
        """The one that has a close and a cost for each of this strategy's symbols."""
        return (strategy == self.benchmark and self.with_benchmark) or self

    def limits_on(self, strategy: str) -> Bounds | None:
        return None if strategy == self.benchmark else self.limits


class Signals(Record):
    markets: dict[str, MarketSignals]

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise TapereaderError("There are no signals here yet. Run `dvc repro` in a study.")
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise TapereaderError(f"{path} is damaged. Run `dvc repro` to make it again.") from None

    def to_csv(self) -> str:
        text = StringIO()
        writer = csv.writer(text, lineterminator="\n")
        header = ["as_of", "market", "strategy", "symbol", "weight", "verdict"]
        has_days = any(market.rebalance != "bar" for market in self.markets.values())
        writer.writerow(header + ["order"] * has_days)
        writer.writerows(
            [market.as_of, name, strategy, escape(symbol), weight, signal.verdict]
            + ["no" if signal.holds else "yes"] * has_days
            for name, market in self.markets.items()
            for strategy, signal in market.signals.items()
            for symbol, weight in signal.weights.items()
        )
        return text.getvalue()


def staleness(market: MarketSignals, now: dt.datetime) -> str | None:
    """Why these signals are not for the coming bar, if they are not. `now` is the exchange's."""
    if market.simulated:
        return "These prices are simulated. There is nothing to trade."
    if (now if market.expires.tzinfo else now.replace(tzinfo=None)) < market.expires:
        return None
    days = (now.date() - dt.date.fromisoformat(market.as_of[:10])).days
    age = {0: "earlier today", 1: "yesterday"}.get(days, f"{days:,} days ago")
    mend = "Get new prices and run `tapereader refresh`."
    if not market.expires.tzinfo:
        mend += " If it was a holiday, name the market's `exchange`."
    if not market.live:
        mend = "This market's source, or its `end`, gives no later bars."
    return f"Stale: the last bar is {market.as_of}, {age}. {mend}"
