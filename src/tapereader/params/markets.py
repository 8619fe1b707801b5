"""A market: its prices, the rules of trading them, what agents see, and where the test starts."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from tapereader.errors import TapereaderError, suggest
from tapereader.params.base import Plugin, Settings, Span
from tapereader.params.baselines import BaselineName
from tapereader.params.benchmark import Benchmark, symbols_in
from tapereader.params.inputs import Frame, Horizons, Inputs, Trends, anchored, is_symbol
from tapereader.params.limits import MAX_GROSS, Bounds, Limits
from tapereader.params.side_files import CashRate, Instruments
from tapereader.params.sources import SourceParams
from tapereader.plugins.references import Reference
from tapereader.storage import typed_path

Fill = Literal["next_average", "next_open", "next_close", "close"]
Price = Literal["average", "open", "high", "low", "close"]


class Rules(Settings):
    cost: float = Field(0.00025, ge=0, lt=0.5)
    """The share of each purchase and sale that is paid away. 0.00025 is 0.025%."""
    fill: Fill = "next_average"
    """The price at which a decision made at a bar's close trades."""
    shorts: bool = True
    """Whether a single asset may be sold short. A portfolio's shorts are set by `limits`."""
    borrow_rate: float = Field(0.0, ge=0, le=10)
    """Yearly rate paid on the value of a short."""
    cash_rate: CashRate = 0.0
    """Yearly rate earned on cash and paid on borrowed cash, or a [file of dated rates](costs.md).
    Sharpe ratios are net of it."""
    instruments: Instruments | None = None
    """A file with `symbol`, and any of `cost`, `holding_cost` and `group`, or that table by
    symbol. See [costs](costs.md)."""
    futures: bool = False
    """Prices are excess-return indices, and positions use no cash."""
    capital: float | None = Field(None, gt=0, le=1e15)
    """The money traded, in the prices' currency. With it, each trade also pays market impact."""
    impact: float = Field(1.0, ge=0, le=100)
    """A trade costs this times volatility times the root of its share of a bar's usual value."""
    limits: Limits | None = None
    """Bounds on target weights."""
    target_volatility: float | None = Field(None, gt=0, le=2)
    """Yearly. Positions are scaled to it by a causal risk model, within `limits`. 0.1 is 10%."""
    rebalance: Literal["bar", "daily", "weekly", "monthly"] = "bar"
    """Orders are placed on every bar, or only on the first of each such period."""
    benchmark: Benchmark | None = None
    """What strategies are judged against: a baseline, a symbol, or fixed weights by symbol.
    The market need not trade those symbols. If unset, `buy_and_hold` for one asset and `ucrp` for
    several."""
    price_limit: float | None = Field(None, ge=0.01, lt=1)
    """Daily limit on moves (0.1 in Shanghai): no buying at limit-up, no selling at limit-down."""
    accept_leaks: tuple[str, ...] = ()
    """Inputs that seem to know the future and that you know to be honest, by name."""

    def bounds(self, assets: int) -> Bounds:
        """The limits in force on a market of so many assets, stated or not."""
        return (self.limits or Limits()).bounds(self.shorts and assets == 1)

    def without_limits(self, assets: int) -> Self:
        """A benchmark's rules. Of `limits`, only whether it may be short and may borrow is left.

        Without a risk target, a long-only book has no reason to borrow.
        """
        if self.limits is None:
            return self
        shorts = self.bounds(assets).lowest < 0
        borrows = self.limits.gross > 1 and (shorts or self.target_volatility)
        gross = MAX_GROSS if borrows else 1
        limits = Limits.parse({"gross": gross, "min_weight": -gross if shorts else None})
        is_default = not borrows and (assets == 1 or not shorts)
        return self.model_copy(update={"limits": None if is_default else limits, "shorts": shorts})

    @property
    def sizes_positions(self) -> bool:
        """Whether `limits` or a risk target stand between what a strategy wants and its orders."""
        return self.limits is not None or self.target_volatility is not None

    @property
    def side_files(self) -> list[Path]:
        """The user's files that these rules name."""
        return list(self.files_by_key.values())

    @property
    def files_by_key(self) -> dict[str, Path]:
        given = {"instruments": self.instruments, "cash_rate": self.cash_rate}
        return {key: typed_path(own) for key, own in given.items() if isinstance(own, str)}

    def anchored(self) -> Self:
        """So that its files are found from any other folder."""
        places = {key: str(file.resolve()) for key, file in self.files_by_key.items()}
        return self.model_copy(update=places)


class FeatureParams(Settings):
    place = "a market's `features`"

    window: int = Field(20, ge=1, le=512)
    """How many bars an agent sees."""
    prices: tuple[Price, ...] = Field(("average",), min_length=1, max_length=5)
    """Which of each bar's prices it sees. `average` is the mean of open, high, low and close."""
    form: Literal["returns", "relative"] = "returns"
    """Prices as changes from the bar before, or relative to the window's last close."""
    volume: bool = False
    """Also show the change in log volume."""
    extra: tuple[str, ...] = Field((), max_length=64)
    """Columns of your own file to show. Each value must have been known at its bar's close."""
    functions: tuple[Plugin, ...] = Field((), max_length=64)
    """Your own features, each as `file.py:function`: from the prices to a value for each bar."""
    kalman: float | None = Field(None, ge=1e-6, le=1e6)
    """Smooth prices with a causal Kalman filter: the ratio of true to observation variance."""
    horizons: Horizons = ()
    """Show the return over each of these numbers of bars, in units of its risk."""
    trend: Trends = ()
    """Show moving-average crossovers: `true`, or pairs of spans such as `[[16, 64]]`."""
    volatility: bool = False
    """Show recent volatility, relative to the asset's usual."""
    rank: bool = False
    """Also show each horizon, trend and volatility as a rank across the assets."""
    files: Inputs = Field(default_factory=dict)
    """Files of dated values to show, such as `[carry.csv]`, or a table of `name: path`."""
    context: Inputs = Field(default_factory=dict)
    """Series that are seen and never traded: symbols of the market's source, or files."""

    @property
    def windowed(self) -> int:
        """How many channels an agent sees a window of. Of the others it sees the latest value."""
        return len(self.prices) + self.volume + len(self.functions) + len(self.extra)

    @property
    def outside(self) -> list[str]:
        """The names of the inputs that are no part of the traded prices."""
        return [*self.files, *self.context]

    @property
    def places(self) -> dict[str, dict[str, str]]:
        return {"files": self.files, "context": self.context}

    def anchored(self) -> Self:
        """So that its files are found from any other folder."""
        own = {key: {n: anchored(e) for n, e in self.places[key].items()} for key in self.places}
        return self.model_copy(update=own)

    def moved_to(self, given: Any) -> Self:
        """With some of `files` and `context` read from other places. Nothing else may differ."""
        new = self.parse(given)
        for key in new.model_fields_set - self.places.keys():
            if getattr(new, key) != getattr(self, key):
                raise TapereaderError(
                    f"`features` was settled when the agent was trained, with another `{key}`. "
                    "Remove it. Only the places of its `files` and `context` can change."
                )
        for key, ours in self.places.items():
            for name in new.places[key].keys() - ours.keys():
                raise TapereaderError(
                    f"The agent's `{key}` have no '{name}'. {suggest(name, ours)}"
                )
        return self.model_copy(update={k: own | new.places[k] for k, own in self.places.items()})

    @property
    def side_files(self) -> list[Path]:
        """The user's files that these features name."""
        entries = [*self.files.values(), *(e for e in self.context.values() if not is_symbol(e))]
        return [typed_path(entry) for entry in entries if entry != Frame.NAME]

    @model_validator(mode="after")
    def _hold_together(self) -> Self:
        if self.rank and not (self.horizons or self.trend or self.volatility):
            raise ValueError("`rank` has nothing to rank. Set `horizons`, `trend` or `volatility`.")
        taken = {"open", "high", "low", "close", "volume", *map(str.casefold, self.extra)}
        for name in self.outside:
            if name.casefold() in taken:
                raise ValueError(
                    f"'{name}' already names a column or an input. Give this one another name, "
                    "as in {my_name: file.csv}."
                )
            taken.add(name.casefold())
        return self

    @field_validator("functions")
    @classmethod
    def _are_well_formed(cls, functions: tuple[str, ...]) -> tuple[str, ...]:
        for function in functions:
            Reference.parse(function)
        return functions


class SplitParams(Settings):
    test: Span = "1y"
    """The test period: `1y`, `6m`, `10%`, a number of bars, or its first date."""
    fallback_test: Span | None = None
    """The test period if the prices end too soon for `test`, as a delisted symbol's may."""
    validation: float = Field(0.15, gt=0, le=0.5)
    """The share of the training period, at its end, on which checkpoints are chosen."""
    refit: Literal["never", "monthly", "quarterly", "yearly"] = "never"
    """Walk forward: retrain at each such calendar boundary of the test period."""
    folds: int = Field(1, ge=1, le=120)
    """Walk forward: cut the test period into this many equal folds, retraining for each.
    New bars move their bounds, so a market that grows should use `refit`."""
    history: Literal["expanding", "rolling"] = "expanding"
    """Whether each fold trains on all earlier bars, or on as many as the first fold did."""

    @model_validator(mode="after")
    def _one_way_to_fold(self) -> Self:
        if self.refit != "never" and self.folds > 1:
            raise ValueError("set `refit` or `folds`, not both.")
        return self


class MarketParams(SplitParams, Rules, SourceParams):
    place = "a market"

    features: FeatureParams = Field(default_factory=FeatureParams)
    """What agents and `ridge` see."""
    baselines: tuple[BaselineName, ...] | None = None
    """The [baselines](baselines.md) to score; all that suit the market if unset."""
    earlier_trials: int = Field(0, ge=0)
    """Settings that you tried on this market before, for the deflated Sharpe ratio."""

    @property
    def context_symbols(self) -> list[str]:
        return [entry for entry in self.features.context.values() if is_symbol(entry)]

    @property
    def benchmark_symbols(self) -> list[str]:
        chosen, seen = (set(map(str.casefold, own)) for own in (self.symbols, self.context_symbols))
        named = {symbol.casefold(): symbol for symbol in symbols_in(self.benchmark)}
        return [own for key, own in named.items() if key in seen or (chosen and key not in chosen)]

    @property
    def has_prices(self) -> bool:
        return self.source != "cartpole"
