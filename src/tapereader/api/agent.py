"""A trained agent as Python callers use it, and `tapereader.load_agent`."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from os import PathLike
from typing import Any, NamedTuple, Self, cast

import gymnasium
import numpy as np
import pandas as pd

from tapereader.agents.decide import decide, refuse_mismatch
from tapereader.agents.model import Model
from tapereader.agents.player import InformedPlayer, ObservingPlayer
from tapereader.archive import read_archive, write_archive
from tapereader.errors import TapereaderError
from tapereader.features.channels import compute_channels
from tapereader.features.folds import Fold
from tapereader.features.outside import about_inputs
from tapereader.market.environment import MarketEnv
from tapereader.market.market import Market
from tapereader.market.opening import Prices, market_settings, read_panel
from tapereader.params.markets import MarketParams, Rules, SplitParams
from tapereader.prices.findings import moment
from tapereader.prices.panel import Panel
from tapereader.storage import typed_path
from tapereader.strategies.kinds import Trained, warn
from tapereader.strategies.strategy import Entrant

SAME_LENGTH = 1.5
_REMEMBERED = {
    "symbols",
    "start",
    "exchange",
    "timezone",
    "adjusted",
    "accept",
    "resample",
    *Rules.model_fields.keys() - {"benchmark"},
}
"""The keys of a market that still hold for new prices. `splits`, for one, may not."""


class BarKind(NamedTuple):
    """The kind of bars that an agent learnt from."""

    seconds: float
    zoned: bool

    @classmethod
    def of(cls, panel: Panel) -> Self:
        return cls(panel.instants.diff().median().total_seconds(), panel.utc is not None)

    def refuse_other(self, panel: Panel) -> None:
        other = self.of(panel)
        if max(self.seconds / other.seconds, other.seconds / self.seconds) > SAME_LENGTH:
            ours, theirs = (timedelta(seconds=one.seconds) for one in (self, other))
            raise TapereaderError(
                f"The agent learnt from bars of {ours}, and these are of {theirs}."
            )
        if self.zoned != other.zoned:
            raise TapereaderError(
                f"The agent learnt from times {'with' if self.zoned else 'without'} a time zone, "
                "so it cannot tell which of these bars it has seen. Give them the same way."
            )


@dataclass(repr=False, eq=False)
class Agent:
    """A trained model, with the rules of the market that it learnt to trade."""

    model: Model
    keywords: dict[str, Any]
    test_starts: tuple[pd.Timestamp, ...]
    """For each fold, the first bar that its model did not learn from."""
    bars: BarKind
    _observing: ObservingPlayer | None = field(default=None, init=False)
    _informed: InformedPlayer | None = field(default=None, init=False)

    @classmethod
    def of(cls, model: Model, market: Market, settings: MarketParams) -> Self:
        traded = settings.of_benchmark(False)
        keywords = traded.model_dump(mode="json", include=_REMEMBERED, exclude_unset=True)
        starts = market.panel.instants[[fold.test_start for fold in market.folds]]
        return cls(model, keywords, tuple(starts), BarKind.of(market.panel[: market.test.start]))

    def decide(self, prices: Prices, **keywords: Any) -> pd.DataFrame:
        """Target weights at each close, from the start of its test period to the last bar.

        The prices may start or end later than those that it was trained on. A row of NaN is no
        order. `keywords` are a market's rules and source keys, where they differ from before.
        """
        model, market = self._meeting(prices, keywords)
        times = market.panel.dating[market.test.start :]
        return pd.DataFrame(decide(model, market).averaged, times, list(market.panel.symbols))

    def environment(self, prices: Prices, **keywords: Any) -> gymnasium.Env:
        """The test period of `decide`, with this agent's rules, features, scales and actions."""
        market = self._meeting(prices, keywords)[1]
        if len(market.panel.symbols) > 1:
            return gymnasium.make("tapereader/Portfolio-v0", prices=market)
        is_sized = market.mandate.bounds is not None
        actions = "weights" if is_sized else self.model.settings.environment_actions
        return gymnasium.make("tapereader/SingleAsset-v0", prices=market, actions=actions)

    def predict(self, observation: np.ndarray, env: gymnasium.Env | None = None) -> Any:
        """The action for an observation of one of Tapereader's environments, at each step in turn.

        With `env`, the decisions are exactly those of `decide`. Without it, the agent cannot know
        of halts or listings, or check how the observation was scaled.
        """
        if isinstance(observation, tuple):
            raise TapereaderError("Give the observation alone: observation, info = env.reset().")
        rows = np.atleast_2d(observation)
        own = None if env is None else cast(MarketEnv, env.unwrapped)
        assets = len(own.symbols if own else self.model.symbols)
        if rows.shape != (shape := (assets, len(self.model.folds[0].scaler.mean) + 1)):
            raise _unsuited(f"The agent's observations have the shape {shape}, not {rows.shape}")
        if own is None:
            rules = Rules.parse({k: v for k, v in self.keywords.items() if k in Rules.model_fields})
            self._observing = self._observing or ObservingPlayer(self.model, rules)
            order, actions = self._observing.play(rows), self.model.settings.environment_actions
        else:
            order, actions = self._informed_of(own.market).play(rows, own.bar), own.actions
        return _as_action(order, rows[:, -1], actions)

    def reset(self) -> None:
        """Forget the seeds' holdings. Call it between episodes, unless `predict` is given `env`."""
        self._observing = None

    def save(self, path: str | PathLike[str]) -> None:
        """One file, with no pickle. `tapereader.load_agent` opens it."""
        self.model.save(path := typed_path(str(path)))
        header, arrays = read_archive(path)
        own = {"market": self.keywords, "test_starts": list(map(str, self.test_starts))}
        write_archive(path, header | own | {"bars": self.bars}, arrays)

    def __repr__(self) -> str:
        settings, symbols = self.model.settings, self.model.symbols
        return (
            f"<Agent {settings.algorithm}, {settings.seeds} seeds, {len(symbols)} assets, "
            f"trained on bars before {moment(self.test_starts[-1])}>"
        )

    def enter(self, market: Market) -> Entrant:
        """As a strategy. It keeps its own features and folds, and trades by the market's rules."""
        self.bars.refuse_other(market.panel)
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

    def _informed_of(self, market: Market) -> InformedPlayer:
        if self._informed is None or self._informed.market is not market:
            model = self._moved_onto(market.panel, market.test.start)
            if not _same_scales(model.folds, market.folds):
                raise _unsuited("The environment has other features or scales than the agent's")
            model = replace(model, features=model.features.moved_to(market.features.places))
            refuse_mismatch(model, market)
            self._informed = InformedPlayer(model, market)
        return self._informed

    def _meeting(self, prices: Prices, keywords: dict[str, Any]) -> tuple[Model, Market]:
        """The model, and these prices as its market."""
        for key in keywords.keys() & SplitParams.model_fields:
            raise TapereaderError(f"`{key}` was settled when the agent was trained. Remove it.")
        features = self.model.features.moved_to(keywords.get("features") or {})
        settings = market_settings(prices, self.keywords | keywords | {"features": features})
        panel, findings = read_panel(prices, settings)
        warn(about_inputs(findings))
        model = replace(self._moved_onto(panel, features.window), features=features)
        channels = compute_channels(panel, features)
        return model, Market(panel, settings.part(Rules), features, channels, model.folds)

    def _moved_onto(self, panel: Panel, first: int) -> Model:
        """With each fold found by its date, and none beginning before the bar `first`."""
        self.bars.refuse_other(panel)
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
        return replace(self.model.only(kept), folds=folds)


def _as_action(order: np.ndarray, held: np.ndarray, actions: str) -> Any:
    if actions == "weights":
        if len(order) > 1:  # A portfolio has no action for no order, and ignores this one.
            order = np.nan_to_num(order)
        return order.astype(np.float32)
    position = np.sign(held).item()
    target = position if np.isnan(order).all() else order.item()
    if target not in (-1, 0, 1):
        raise _unsuited(f'The agent wants a weight of {target:.2f}, which needs actions="weights"')
    return int(target if actions == "positions" else np.sign(target - position)) + 1


def _same_scales(ours: tuple[Fold, ...], theirs: tuple[Fold, ...]) -> bool:
    return len(ours) == len(theirs) and all(
        one.scaler.is_close_to(other.scaler) for one, other in zip(ours, theirs, strict=True)
    )


def _unsuited(fault: str) -> TapereaderError:
    return TapereaderError(
        f"{fault}. agent.environment(prices) makes an environment that suits it."
    )


def _moved(fold: Fold, bars: int) -> Fold:
    first, middle, last = (
        max(bar + bars, 0) for bar in (fold.train.start, fold.train.stop, fold.test_start)
    )
    return Fold(range(first, middle), range(middle, last), fold.scaler)


def load_agent(path: str | PathLike[str]) -> Agent:
    """Open what `Agent.save` wrote."""
    if not (file := typed_path(str(path))).is_file():
        raise TapereaderError(f"There is no file {path}.")
    model, header = Model.load(file), read_archive(file)[0]
    if "market" not in header:
        raise TapereaderError(
            f"{path} holds a model without its market's rules. For a study's, use "
            "tapereader.load_study(folder).agents."
        )
    return Agent(
        model,
        header["market"],
        tuple(map(pd.Timestamp, header["test_starts"])),
        BarKind(*header["bars"]),
    )
