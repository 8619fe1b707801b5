"""Prices, rules, features and folds together: all that a strategy is scored on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tapereader.features.channels import compute_channels
from tapereader.features.folds import Fold, make_folds, refuse_short_test
from tapereader.features.look_ahead import call_honestly
from tapereader.features.windows import Scaler, scaled_windows
from tapereader.market.costs import refuse_unknown_costs
from tapereader.market.mandate import Mandate, Orders
from tapereader.market.mandates import Calendar, make_mandate, refuse_unworkable
from tapereader.market.simulate import Account, simulate
from tapereader.market.tape import Tape, make_tape
from tapereader.market.tripwire import refuse_leaks
from tapereader.params.idle import refuse_idle
from tapereader.params.limits import Bounds
from tapereader.params.markets import FeatureParams, MarketParams, Rules, SplitParams
from tapereader.prices.panel import Panel


@dataclass(frozen=True)
class Market:
    panel: Panel
    rules: Rules
    features: FeatureParams
    channels: np.ndarray
    folds: tuple[Fold, ...]
    start: int | None = None
    """The first scored bar, if not the first fold's: a backtest needs no training period."""
    holds_cash: bool = True
    """Whether baselines count cash among the things to hold."""

    @classmethod
    def prepare(
        cls,
        panel: Panel,
        rules: Rules,
        features: FeatureParams,
        split: SplitParams,
        channels: np.ndarray | None = None,
    ) -> Self:
        """A market cut into folds. `channels` are computed unless given."""
        if channels is None:
            channels = compute_channels(panel, features)
        folds = make_folds(panel.timestamps, channels, features, split)
        refuse_unknown_costs(panel, rules, folds[0].train.start)
        # A user's feature is given all the prices, so cut them just where each fold's test begins.
        for function in features.functions:
            call_honestly(function, panel, cuts=[fold.test_start - 1 for fold in folds])
        refuse_unworkable(panel, rules, range(folds[0].test_start, len(panel)))
        refuse_leaks(panel[: folds[0].test_start], rules, features)
        return cls(panel, rules, features, channels, folds)

    @classmethod
    def of(cls, panel: Panel, settings: MarketParams, channels: np.ndarray | None = None) -> Self:
        """The market that an entry of `markets` describes, if its test can be judged."""
        refuse_idle(settings, len(panel.symbols))
        market = cls.prepare(panel, settings.part(Rules), settings.features, settings, channels)
        refuse_short_test(market.test, settings.test)
        return market

    @classmethod
    def untrained(
        cls,
        panel: Panel,
        rules: Rules,
        features: FeatureParams | None = None,
        start: int = 0,
        holds_cash: bool = True,
    ) -> Self:
        """A market with no folds, scored from the bar `start`."""
        features = features or FeatureParams.parse({})
        return cls(panel, rules, features, compute_channels(panel, features), (), start, holds_cash)

    @property
    def test(self) -> range:
        """The bars at whose closes scored decisions are made, the last bar included."""
        first = self.folds[0].test_start if self.start is None else self.start
        return range(first, len(self.panel))

    @property
    def allows_shorts(self) -> bool:
        return self.bounds.lowest < 0

    @property
    def bounds(self) -> Bounds:
        return self.rules.bounds(len(self.panel.symbols))

    @cached_property
    def mandate(self) -> Mandate:
        calendar = Calendar.of(self.panel, self.rules)
        return make_mandate(self.rules, calendar, self.channels[:, :, 0], self.panel.listed)

    def orders(self, wanted: np.ndarray, limited: bool = True) -> Orders:
        """What the mandate makes of a strategy's row for each test bar."""
        mandate = self.mandate.at(slice(self.test.start, None))
        if not limited:
            bounds = self.without_limits.bounds if self.rules.target_volatility else None
            mandate = mandate._replace(bounds=bounds)
        return mandate.orders(wanted)

    @cached_property
    def without_limits(self) -> Self:
        """The market on which a baseline decides when it is the benchmark."""
        if self.rules.limits is None:
            return self
        return replace(self, rules=self.rules.without_limits(len(self.panel.symbols)))

    @cached_property
    def with_benchmark(self) -> Self:
        """The market in which the benchmark has its account: this one, and its own symbols."""
        if self.panel.benchmark is None:
            return self
        return self.untrained(self.panel.with_benchmark(), self.rules, start=self.test.start)

    @cached_property
    def tape(self) -> Tape:
        refuse_unknown_costs(self.panel, self.rules, self.test.start)
        return make_tape(self.panel, self.rules)

    def windows(self, scaler: Scaler, bars: range) -> np.ndarray:
        return scaled_windows(self.channels, self.features, scaler, bars)

    def simulate(self, decisions: np.ndarray) -> Account:
        """The account of one row of target weights for each test bar."""
        return simulate(decisions, self.tape.at(slice(self.test.start, None)))
