"""All that training may know of a market: its rules, and no bar from the last fold's test on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from tapereader.archive import read_archive, write_archive
from tapereader.errors import TapereaderError
from tapereader.features.folds import Fold
from tapereader.features.windows import Scaler, scaled_windows
from tapereader.market.market import Market
from tapereader.market.ops import Array
from tapereader.market.tape import Tape, make_tape
from tapereader.params.agents import AgentParams, QParams, TrajectoryParams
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

    def known_to(self, fold: Fold) -> Self:
        """With the fold's future blanked out, not cut off, so that all folds compile as one."""

        def blank(values: Array, start: int, filler: float) -> Array:
            if values is None:
                return None
            values = values.copy()
            values[start:] = filler
            return values

        last, tape = fold.test_start - 1, self.tape
        barred = [blank(values, last, False) for values in (tape.no_buy, tape.no_sell)]
        if barred[0] is None or not np.any(barred):
            barred = [None, None]
        return replace(
            self,
            channels=blank(self.channels, fold.test_start, np.nan),
            quoted=blank(self.quoted, fold.test_start, True),
            tape=Tape(*(blank(growth, last, 1) for growth in tape[:4]), *barred),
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

    def is_saved_at(self, path: Path) -> bool:
        """Whether the file holds this set, give or take the rounding of prices."""
        if not path.is_file() or read_archive(path)[0].keys() != self._contents()[0].keys():
            return False
        other = self.load(path)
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


def refuse_unsuited(settings: AgentParams, prices: TrainingSet) -> None:
    if isinstance(settings, QParams) and len(prices.symbols) > 1:
        raise TapereaderError(
            f"{settings.algorithm} trades one asset, and this market has {len(prices.symbols)}. "
            "Name one in `symbols`, or use a portfolio agent such as pg."
        )
    bars = len(rewarded(prices.folds[0].train))
    if isinstance(settings, TrajectoryParams) and settings.horizon >= bars:
        raise TapereaderError(f"{settings.algorithm}'s `horizon` must be under its {bars} bars.")
