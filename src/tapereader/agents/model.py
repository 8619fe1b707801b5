"""A trained agent: every seed of every fold, and all that it needs to decide."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np

from tapereader.archive import read_archive, write_archive
from tapereader.errors import TapereaderError, about
from tapereader.features.folds import Fold
from tapereader.params.agents import AgentParams, choose_settings
from tapereader.params.base import explained
from tapereader.params.markets import FeatureParams

FORMAT = 2
"""Format 1 kept the volatility among the weights."""


@dataclass(frozen=True)
class Model:
    settings: AgentParams
    symbols: tuple[str, ...]
    """Those listed before the last fold's test. Empty without prices, as are `folds`."""
    features: FeatureParams
    folds: tuple[Fold, ...]
    weights: dict[str, np.ndarray]
    """Each of shape (folds, seeds, ...)."""
    history: dict[str, np.ndarray]
    """Each of shape (folds, seeds, iterations), measured after every training iteration.

    `step`: updates so far. `validation`: the greedy policy's log growth on the validation bars.
    `train_reward`: mean reward per step while exploring. Without prices, both are mean returns of
    episodes. `chosen`: 1 at the checkpoint that was kept. Q agents on prices add `q_predicted` and
    `q_realised`, mean discounted log growth on the validation bars.
    """
    volatility: tuple[float, ...] = ()
    """Of one bar's return in each fold's training period: the unit of rewards."""

    def __post_init__(self) -> None:
        if len(self.volatility) != len(self.folds):
            raise ValueError("A model needs one volatility for each fold.")

    def only(self, folds: slice) -> Self:
        """The model of some of its folds."""
        weights, history = (
            {name: values[folds] for name, values in named.items()}
            for named in (self.weights, self.history)
        )
        kept = self.folds[folds], weights, history, self.volatility[folds]
        return type(self)(self.settings, self.symbols, self.features, *kept)

    def save(self, path: Path | str) -> None:
        header = {
            "format": FORMAT,
            "settings": self.settings.model_dump(mode="json"),
            "symbols": self.symbols,
            "features": self.features.model_dump(),
            "folds": [fold.to_json() for fold in self.folds],
            "volatility": self.volatility,
        }
        groups = {"weights": self.weights, "history": self.history}
        arrays = {f"{group}.{k}": v for group, named in groups.items() for k, v in named.items()}
        write_archive(Path(path), header, arrays)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        try:
            header, arrays = read_archive(Path(path))
        except BadZipFile, EOFError, KeyError, ValueError:
            raise TapereaderError(f"{path} is not a whole Tapereader model.") from None
        if header["format"] > FORMAT:
            raise TapereaderError(f"{path} was saved by a newer Tapereader. Upgrade to open it.")

        def group(prefix: str) -> dict[str, np.ndarray]:
            return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

        weights, folds = group("weights."), tuple(map(Fold.from_json, header["folds"]))
        if header["format"] == 1:
            header["volatility"] = weights.pop("volatility")[: len(folds), 0].tolist()
        with about(str(path)), explained():
            settings = choose_settings(header["settings"])
        return cls(
            settings,
            tuple(header["symbols"]),
            FeatureParams(**header["features"]),
            folds,
            weights,
            group("history."),
            tuple(header["volatility"]),
        )
