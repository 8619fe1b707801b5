"""All that evaluation found on one market: the only thing that the report reads."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from tapereader.storage import write_text

FILE = "results.json"

Outcome = Literal["beats", "no_evidence", "loses"]
Disguise = Literal["cash", "buy_and_hold", "equal_weights", "benchmark", "fixed_weights"]
Numbers = Annotated[
    np.ndarray,
    PlainValidator(lambda values: np.nan_to_num(np.asarray(values, float))),
    PlainSerializer(lambda values: values.tolist()),
]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Interval(Record):
    low: float
    high: float


class Evidence(Record):
    interval: Interval
    """Of the difference: 95%, for all the market's agents at once."""
    p_value: float
    """Of so wide a gap, either way, by luck, corrected for the market's other agents."""
    detectable: float
    """The true edge that would be found four times in five."""


class Comparison(Record):
    outcome: Outcome
    difference: float
    """The agent's annual Sharpe ratio less the rival's."""
    evidence: Evidence | None
    """None when the test period is too short to judge."""


class Spread(Record):
    """One figure over the seeds."""

    values: Numbers
    mean: float
    """The interquartile mean."""
    interval: Interval
    """95%, of that mean."""

    @property
    def median(self) -> float:
        return float(np.median(self.values))


class Exposure(Record):
    """Means over the test, as shares of wealth."""

    gross: float
    net: float


class Performance(Record):
    """Of any strategy. Curves have a value for each of `Trading.times`."""

    metrics: dict[str, float]
    sharpe_interval: Interval | None
    """95%, over time, for this strategy alone."""
    wealth: Numbers
    drawdown: Numbers
    """The deepest since the previous point."""
    wealth_by_cost: Numbers
    """Final wealth from the same decisions at each of `Trading.costs`. Empty if not stressed."""
    last_decision: Numbers | None
    """The target weights chosen at the last close, or None for no order."""
    holdings: Numbers
    """The weights held at the last close, before that decision."""
    hindsight: bool = False
    largest_weight: float | None = None
    """Long or short, at any close. Weights drift between orders, so it can pass a limit."""
    groups: dict[str, Exposure] = {}
    """By the `group` of `instruments`, if there are any."""


class Trades(Record):
    """The largest purchases and sales of the asset that an agent traded most."""

    symbol: str
    count: int
    """Of all its trades in that asset."""
    times: list[str]
    prices: Numbers
    sizes: Numbers
    """As shares of wealth; sales are negative."""


class Holdings(Record):
    """Mean weights since the previous point, for the assets held most."""

    times: list[str]
    assets: dict[str, Numbers]
    others: Numbers | None
    """The other assets' long positions."""
    other_shorts: Numbers | None = None
    groups: dict[str, Numbers] = {}
    """Longs less shorts, for the groups held most and then the rest together."""
    gross: Numbers | None = None
    net: Numbers | None = None


class Training(Record):
    settings: dict[str, Any]
    history: dict[str, Numbers]
    """As `Model.history`: each of shape (folds, seeds, iterations)."""


class Judged(Record):
    """A strategy that has a verdict."""

    settings: dict[str, Any]
    traded: Performance
    verdict: Comparison
    """Against the benchmark."""
    against_classic: Comparison
    deflated_sharpe: float
    break_even_cost: float | None
    """Where its final wealth falls to the benchmark's. None if above all of `Trading.costs`."""
    delayed: dict[str, float]
    """Its metrics when each order is placed one bar late."""
    disguise: Disguise | None
    trades: Trades
    weights: Holdings
    unchecked: bool = False
    """Nothing shows that its decisions were made without later prices."""


class Agent(Judged, Training):
    """One that was trained."""

    overfitting_probability: float | None
    seed_wealth: Spread
    seed_sharpe: Spread
    band: Numbers
    """(3, points): the lowest, median and highest seed's wealth."""


class Finding(BaseModel):
    severity: str
    kind: str
    file: str | None = None
    symbol: str | None = None
    row: int | None = None
    timestamp: str | None = None
    message: str


class Trading(Record):
    kind: Literal["trading"] = "trading"
    symbols: list[str]
    bars: int
    bars_per_year: float
    times: list[str]
    """The test bars that curves keep: all, or evenly spaced ones with the first and the last."""
    fold_starts: list[str]
    closes: dict[str, Numbers]
    """At `times`, for each asset named in a `Trades`. Zero before it lists."""
    costs: Numbers
    """Of a trade, in the stress test. Where assets' costs differ, multiples of each one's own."""
    cost_range: Interval | None = None
    """The lowest and highest cost of a trade, if `instruments` has a say in them."""
    holding_costs: bool = False
    """Whether `instruments` charges for holding any asset."""
    passive: str
    """The benchmark's name."""
    passive_weights: dict[str, float] = {}
    """What it holds, unless it is a baseline."""
    untraded: list[str] = []
    """Those of its symbols that are not among the market's."""
    best_classic: str
    """The baseline without hindsight that had the highest Sharpe ratio."""
    trials: int
    baselines: dict[str, Performance]
    agents: dict[str, Agent | Judged]
    """The entries of `agents` in params.yaml, whether they learn or not."""

    def symbols_of(self, strategy: str) -> tuple[str, ...]:
        """The columns of its decisions and holdings."""
        return (*self.symbols, *(self.untraded if strategy == self.passive else ()))

    @property
    def costs_differ(self) -> bool:
        return self.cost_range is not None and self.cost_range.low < self.cost_range.high

    @property
    def learners(self) -> dict[str, Agent]:
        return {name: one for name, one in self.agents.items() if isinstance(one, Agent)}

    @property
    def strategies(self) -> dict[str, Performance]:
        return {name: agent.traded for name, agent in self.agents.items()} | self.baselines


class CartPoleAgent(Training):
    """An agent on CartPole."""

    mean_return: Spread
    best_of_5: Spread


class CartPole(Record):
    kind: Literal["cartpole"] = "cartpole"
    agents: dict[str, CartPoleAgent]

    @property
    def learners(self) -> dict[str, CartPoleAgent]:
        return self.agents


class Results(Record):
    scores: Trading | CartPole
    findings: list[Finding] = []

    def save(self, folder: Path) -> None:
        write_text(folder / FILE, self.model_dump_json())

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / FILE).read_bytes())
