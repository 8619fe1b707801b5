"""All that training may know of a market: its rules, and no bar from the last fold's test on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tapereader.archive import read_archive, write_archive
from tapereader.features.folds import Fold
from tapereader.features.windows import Scaler, scaled_windows
from tapereader.market.market import Market
from tapereader.market.tape import Tape, make_tape
from tapereader.params.markets import FeatureParams, Rules

SAME_PRICE = 2e-5
"""Vendors round adjusted prices afresh after each dividend. Changes this small are not news."""


@dataclass(frozen=True)
class TrainingSet:
    symbols: tuple[str, ...]
    rules: Rules
    features: FeatureParams
    folds: tuple[Fold, ...]
    channels: np.ndarray
    quoted: np.ndarray
    tape: Tape

    @classmethod
    def of(cls, market: Market, bars: int | None = None) -> Self:
        """The market's first `bars`; by default, those before its last fold's test."""
        panel = market.panel[: bars or market.folds[-1].test_start]
        return cls(
            panel.symbols,
            market.rules,
            market.features,
            market.folds,
            market.channels[: len(panel)],
            panel.quoted,
            make_tape(panel, market.rules).as_known(),
        )

    def windows(self, scaler: Scaler) -> np.ndarray:
        return scaled_windows(self.channels, self.features, scaler, range(len(self.channels)))

    def fill_to_fill(self) -> np.ndarray:
        """Each asset's growth from bar t's fill to the next: what a decision at t is paid."""
        return self.tape.to_close * np.roll(self.tape.to_fill, -1, axis=0)

    def volatility(self, fold: Fold) -> float:
        """Of one bar's log return over the fold's training part: the unit of rewards."""
        bars = slice(fold.train.start, rewarded(fold.train).stop)
        returns = np.log(self.fill_to_fill()[bars][self.quoted[bars]])
        return max(float(returns.std()), 1e-6) if returns.size else 1.0

    def save(self, path: Path) -> None:
        write_archive(path, *self._contents())

    @classmethod
    def load(cls, path: Path) -> Self:
        header, arrays = read_archive(path)
        return cls(
            tuple(header["symbols"]),
            Rules(**header["rules"]),
            FeatureParams(**header["features"]),
            tuple(map(Fold.from_json, header["folds"])),
            arrays.pop("channels"),
            arrays.pop("quoted"),
            Tape(**arrays),
        )

    def is_same_as(self, other: Self) -> bool:
        """Whether the two differ by no more than the rounding of prices."""
        mine, theirs = self._contents()[1], other._contents()[1]
        return (
            self._outline() == other._outline()
            and mine.keys() == theirs.keys()
            and all(
                values.shape == theirs[name].shape
                and np.allclose(values, theirs[name], rtol=0, atol=SAME_PRICE, equal_nan=True)
                for name, values in mine.items()
            )
        )

    def _outline(self) -> tuple[Any, ...]:
        bounds = [(fold.train, fold.validation) for fold in self.folds]
        return self.symbols, self.rules, self.features, bounds

    def _contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header = {
            "symbols": self.symbols,
            "rules": self.rules.model_dump(),
            "features": self.features.model_dump(),
            "folds": [fold.to_json() for fold in self.folds],
        }
        tape = {name: values for name, values in self.tape._asdict().items() if values is not None}
        return header, {"channels": self.channels, "quoted": self.quoted, **tape}


def rewarded(bars: range) -> range:
    """The bars whose decisions are paid, from fill to fill, by prices inside `bars`."""
    return bars[:-2]
