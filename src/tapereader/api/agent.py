"""`tapereader.train`, and the agent that it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from tapereader.agents.decide import decide
from tapereader.agents.model import Model
from tapereader.agents.training_set import TrainingSet
from tapereader.api.markets import market_settings, prepare, read_panel
from tapereader.api.progress import progress_bar
from tapereader.archive import read_archive, write_archive
from tapereader.errors import TapereaderError
from tapereader.features.channels import compute_channels
from tapereader.features.folds import Fold
from tapereader.market.market import Market
from tapereader.market.opening import Prices
from tapereader.params.agents import AgentParams, choose_settings
from tapereader.params.base import explained
from tapereader.params.idle import refuse_idle
from tapereader.params.markets import MarketParams, Rules
from tapereader.prices.findings import moment
from tapereader.prices.panel import Panel
from tapereader.strategies.kinds import Trained, warn
from tapereader.strategies.strategy import Entrant

_REMEMBERED = {
    "symbols",
    "start",
    "exchange",
    "timezone",
    "adjusted",
    "accept",
    *Rules.model_fields,
}
"""The keys of a market that still hold for new prices. `splits`, for one, may not."""


@dataclass(frozen=True, repr=False)
class Agent:
    """A trained model, with the rules of the market that it learnt to trade."""

    model: Model
    keywords: dict[str, Any]
    test_starts: tuple[pd.Timestamp, ...]
    """For each fold, the first bar that its model did not learn from."""

    @classmethod
    def of(cls, model: Model, market: Market, settings: MarketParams) -> Self:
        keywords = settings.model_dump(mode="json", include=_REMEMBERED, exclude_unset=True)
        starts = market.panel.instants[[fold.test_start for fold in market.folds]]
        return cls(model, keywords, tuple(starts))

    def decide(self, prices: Prices, **keywords: Any) -> pd.DataFrame:
        """Target weights at each close, from the start of its test period to the last bar.

        The prices may start or end later than those that it was trained on. A row of NaN is no
        order. `keywords` are a market's rules and source keys, where they differ from before.
        """
        features = self.model.features
        settings = market_settings(prices, self.keywords | keywords | {"features": features})
        panel = read_panel(prices, settings)[0]
        model = self._moved_onto(panel, features.window)
        channels = compute_channels(panel, features)
        market = Market(panel, settings.part(Rules), features, channels, model.folds)
        times = market.panel.dating[market.test.start :]
        return pd.DataFrame(decide(model, market).averaged, times, list(market.panel.symbols))

    def save(self, path: str | PathLike[str]) -> None:
        """One file, with no pickle. `tapereader.load_agent` opens it."""
        self.model.save(path := Path(path))
        header, arrays = read_archive(path)
        own = {"market": self.keywords, "test_starts": list(map(str, self.test_starts))}
        write_archive(path, header | own, arrays)

    def __repr__(self) -> str:
        settings, symbols = self.model.settings, self.model.symbols
        return (
            f"<Agent {settings.algorithm}, {settings.seeds} seeds, {len(symbols)} assets, "
            f"trained on bars before {moment(self.test_starts[-1])}>"
        )

    def enter(self, market: Market) -> Entrant:
        """As a strategy. It keeps its own features and folds, and trades by the market's rules."""
        if (first := market.panel.instants[market.test.start]) < self.test_starts[0]:
            raise TapereaderError(
                f"it learnt from the bars before {moment(self.test_starts[0])}, so it cannot be "
                f"tested from {moment(first)}. Start the test no earlier than that."
            )
        model = self._moved_onto(market.panel, market.test.start)
        channels = market.channels
        if market.features != model.features:
            channels = compute_channels(market.panel, model.features)
        own = replace(market, features=model.features, channels=channels, folds=model.folds)
        return Trained(model).enter(own)

    def _moved_onto(self, panel: Panel, first: int) -> Model:
        """With each fold found by its date, and none beginning before the bar `first`."""
        features = self.model.features
        starts = panel.instants.searchsorted(list(self.test_starts)).clip(first)
        if starts[0] >= len(panel):
            raise TapereaderError(
                f"There is nothing to decide. The agent learnt from the bars before "
                f"{moment(self.test_starts[0])}, so it needs a later one, with {features.window} "
                f"bars before it. These prices end at {moment(panel.timestamps[-1])}."
            )
        # Of the folds that begin by then, the latest decides.
        kept = slice((starts == starts[0]).sum() - 1, (starts < len(panel)).sum())
        folds = tuple(
            _moved(fold, start - fold.test_start)
            for fold, start in zip(self.model.folds[kept], starts[kept].tolist(), strict=True)
        )
        weights = {name: values[kept] for name, values in self.model.weights.items()}
        return replace(self.model, folds=folds, weights=weights)


def _moved(fold: Fold, bars: int) -> Fold:
    first, middle, last = (
        max(bar + bars, 0) for bar in (fold.train.start, fold.train.stop, fold.test_start)
    )
    return Fold(range(first, middle), range(middle, last), fold.scaler)


def train(
    prices: Prices,
    algorithm: str | type | Mapping[str, Any],
    *,
    progress: bool = True,
    **keywords: Any,
) -> Agent:
    """Train on the bars before `test`, as a study would.

    `algorithm` is a name, or a dict as under `agents` in params.yaml. `keywords` are any keys of a
    market, or of the algorithm.
    """
    table = dict(algorithm) if isinstance(algorithm, Mapping) else {"algorithm": algorithm}
    own = type(algorithm_settings(table)).model_fields.keys() - MarketParams.model_fields.keys()
    learner = algorithm_settings(table | {key: keywords.pop(key) for key in own & keywords.keys()})
    settings = market_settings(prices, keywords)
    market, findings = prepare(prices, settings)
    warn(findings)
    return Agent.of(fit(learner, market, learner.algorithm, progress), market, settings)


def load_agent(path: str | PathLike[str]) -> Agent:
    """Open what `Agent.save` wrote."""
    model, header = Model.load(Path(path)), read_archive(Path(path))[0]
    if "market" not in header:
        raise TapereaderError(
            f"{path} holds a model without its market's rules. For a study's, use "
            "tapereader.load_study(folder).agents."
        )
    return Agent(model, header["market"], tuple(map(pd.Timestamp, header["test_starts"])))


def algorithm_settings(table: Mapping[str, Any]) -> AgentParams:
    with explained():
        settings = choose_settings(dict(table))
    refuse_idle(settings)
    return settings


def fit(settings: AgentParams, market: Market, title: str, progress: bool) -> Model:
    from tapereader.agents.training import train  # TensorFlow takes seconds to import.

    with progress_bar(f"Training {title}", progress) as advance:
        return train(settings, TrainingSet.of(market), advance)
