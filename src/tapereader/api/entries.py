"""What a caller may pass as a strategy, as the entry of `agents` that it stands for."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike, fspath
from pathlib import PurePath
from typing import Any, NamedTuple, NoReturn, cast

import pandas as pd

from tapereader.api.agent import Agent
from tapereader.api.training import algorithm_settings
from tapereader.errors import TapereaderError, suggest
from tapereader.params.agents import ALGORITHMS
from tapereader.params.base import StrategyParams, explained
from tapereader.params.baselines import BASELINES
from tapereader.params.strategies import choose_strategy
from tapereader.plugins.references import is_reference
from tapereader.strategies.kinds import Weights, strategy_of
from tapereader.strategies.strategy import Strategy
from tapereader.strategies.weights_file import WeightsSource

type Given = str | Callable[..., Any] | Mapping[str, Any] | WeightsSource | Agent


class Entry(NamedTuple):
    settings: StrategyParams
    made: pd.DataFrame | pd.Series | Agent | None = None
    """Weights or a trained agent, which settings cannot hold."""

    def strategy(self, timezone: str | None) -> Strategy:
        if isinstance(self.made, Agent):
            return self.made
        strategy = strategy_of(self.settings, _no_model, timezone)
        return strategy if self.made is None else replace(cast(Weights, strategy), source=self.made)


def _no_model() -> NoReturn:
    raise TapereaderError("an algorithm must be trained first. Use `compare` or `train`.")


def entry_of(given: Given) -> Entry:
    if isinstance(given, Agent):
        return Entry(given.model.settings, given)
    table = _as_table(given)
    if "algorithm" in table:
        return Entry(algorithm_settings(table))
    frame = table.get("weights") if "rule" not in table else None
    with explained():
        if isinstance(frame, pd.DataFrame | pd.Series):
            return Entry(choose_strategy({**table, "weights": "a data frame"}), frame)
        if isinstance(frame, PathLike):
            table = {**table, "weights": fspath(frame)}
        return Entry(choose_strategy(table))


def _as_table(given: Any) -> Mapping[str, Any]:
    if isinstance(given, Mapping):
        return given
    if isinstance(given, pd.DataFrame | pd.Series | PathLike):
        return {"weights": given}
    if isinstance(given, str):
        return _named(given)
    if isinstance(given, type):
        return {"algorithm": given}
    if callable(given):
        return {"rule": given}
    raise TapereaderError(
        "a strategy is a function, a table of weights, a trained agent, a name, or a dict as under "
        f"`agents` in params.yaml. This is of type {type(given).__name__}."
    )


def _named(text: str) -> dict[str, str]:
    name = text.lower().replace("-", "_")
    if name in ALGORITHMS:
        return {"algorithm": name}
    if name in BASELINES:
        return {"rule": name}
    if text.endswith(".py") or (is_reference(text) and "." not in text.rpartition(":")[2]):
        return {"rule": text}
    if PurePath(text).suffix:
        return {"weights": text}
    known = [*BASELINES, *ALGORITHMS]
    raise TapereaderError(f"there is no baseline or algorithm '{text}'. {suggest(text, known)}")
