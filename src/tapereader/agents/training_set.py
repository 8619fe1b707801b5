"""All that training may know of a market: its rules, and no bar from the last fold's test on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from tapereader.archive import read_archive, write_archive
from tapereader.errors import TapereaderError
from tapereader.features.channels import same_outside_inputs
from tapereader.features.folds import Fold
from tapereader.features.windows import Scaler, scaled_windows
from tapereader.market.compounding import between
from tapereader.market.mandate import Mandate
from tapereader.market.mandates import Calendar, make_mandate
from tapereader.market.market import Market
from tapereader.market.tape import Tape, make_tape
from tapereader.params.markets import FeatureParams, Rules

SAME_PRICE = 2e-5
"""Vendors round adjusted prices afresh after each dividend. Changes this small are not news."""
STATED = ("cost", "cash", "borrow", "holding")
"""The fields of a tape that come from the user's figures, where any change is meant."""
SAME_FEATURE = 0.01
"""In standard deviations, since all of a user's feature may be smaller than `SAME_PRICE`."""


@dataclass(frozen=True)
class TrainingSet:
    symbols: tuple[str, ...]
    rules: Rules
    features: FeatureParams
    folds: tuple[Fold, ...]
    channels: np.ndarray
    listed: np.ndarray
    tape: Tape
    calendar: Calendar = field(default_factory=Calendar)

    @classmethod
    def of(cls, market: Market, bars: int | None = None) -> Self:
        """The market's first `bars`; by default, those before its last fold's test."""
        panel = market.panel[: bars or market.folds[-1].test_start]
        return cls(
            panel.symbols,
            # A portfolio stays long-only by default, even while only one of its assets is listed.
            # No agent learns from the benchmark, so another one is no reason to train again.
            market.rules.model_copy(update={"shorts": market.allows_shorts, "benchmark": None}),
            market.features,
            market.folds,
            market.channels[: len(panel)],
            panel.listed,
            # No order waits in training: it lapses, or the next bar's replaces it.
            make_tape(panel, market.rules).as_known()._replace(closed=None),
            Calendar.of(panel, market.rules),
        )._until(len(panel))

    def known_to(self, fold: Fold) -> Self:
        """With the fold's future blanked out, not cut off, so that all folds compile as one."""

        def blank(values: np.ndarray, start: int, filler: float) -> np.ndarray:
            values = values.copy()
            values[start:] = filler
            return values

        known, last = self._until(fold.test_start), fold.test_start - 1
        tape = known.tape.map(lambda values: blank(values, last, 1))
        return replace(
            known,
            channels=blank(known.channels, last + 1, np.nan),
            listed=blank(known.listed, last + 1, True),
            tape=tape._replace(cost=known.tape.cost),
        )

    def cut_after(self, bar: int) -> Self:
        """Without the later bars. The tape ends with its old last row, which stands still."""
        tape = self.tape.map(lambda values: np.concatenate([values[:bar], values[-1:]]))
        kept = slice(bar + 1)
        at_close = self.tape.at(kept)
        return replace(
            self,
            channels=self.channels[kept],
            listed=self.listed[kept],
            tape=tape._replace(cost=at_close.cost, impact=at_close.impact),
            calendar=Calendar(*(None if own is None else own[kept] for own in self.calendar)),
        )

    def _until(self, bars: int) -> Self:
        """Without the assets and the bans on trading that only later bars would show to exist."""
        seen = np.asarray(self.listed[:bars].any(axis=0))
        tape = self.tape.map(lambda own: own[:, seen] if own.shape[1] == len(seen) else own)
        if tape.no_buy is not None and not (tape.no_buy | tape.no_sell)[: bars - 1].any():
            tape = tape._replace(no_buy=None, no_sell=None)
        return replace(
            self,
            symbols=tuple(compress(self.symbols, seen)),
            channels=self.channels[:, seen],
            listed=self.listed[:, seen],
            tape=tape,
        )

    @property
    def log_closes(self) -> np.ndarray:
        return self.channels[:, :, 0]

    def windows(self, scaler: Scaler, bars: range | None = None) -> np.ndarray:
        bars = range(len(self.channels)) if bars is None else bars
        return scaled_windows(self.channels, self.features, scaler, bars)

    @cached_property
    def mandate(self) -> Mandate:
        return make_mandate(self.rules, self.calendar, self.log_closes, self.listed)

    @cached_property
    def due(self) -> np.ndarray | slice:
        """The bars on which an agent decides. It steps from each to the next."""
        return slice(None) if self.calendar.due is None else np.flatnonzero(self.calendar.due)

    @cached_property
    def step_tape(self) -> Tape:
        """With a row for each step."""
        return self.tape if isinstance(self.due, slice) else between(self.tape, self.due)

    def steps(self, bars: range) -> range:
        """Those that begin in `bars`."""
        if isinstance(self.due, slice):
            return bars
        return range(*np.searchsorted(self.due, [bars.start, bars.stop]).tolist())

    def rewarded(self, bars: range) -> range:
        """The steps whose decisions are paid, from fill to fill, by prices inside `bars`."""
        return self.steps(bars[:-1])[:-1]

    def fill_to_fill(self) -> np.ndarray:
        """Each asset's growth from one step's fill to the next: what its decision is paid."""
        return self.step_tape.to_close * np.roll(self.step_tape.to_fill, -1, axis=0)

    def volatility(self, fold: Fold) -> float:
        """Of one step's log return over the fold's training part: the unit of rewards."""
        paid = self.rewarded(fold.train)
        steps = slice(paid.start, paid.stop)
        returns = np.log(self.fill_to_fill()[steps][self.listed[self.due][steps]])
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
            arrays.pop("listed"),
            calendar=Calendar(*(arrays.pop(name, None) for name in Calendar._fields)),
            tape=Tape(**arrays),
        )

    def is_saved_at(self, path: Path) -> bool:
        """Whether the file holds this set, give or take the rounding of prices."""
        try:
            if read_archive(path)[0].keys() != self._contents()[0].keys():
                return False
        except FileNotFoundError, TapereaderError:
            return False
        other = self.load(path)
        mine, theirs = self._contents()[1], other._contents()[1]
        if self._outline() != other._outline() or mine.keys() != theirs.keys():
            return False
        if not same_outside_inputs(self.channels, other.channels, self.features, SAME_FEATURE):
            return False
        windowed = 1 + self.features.windowed
        for arrays in (mine, theirs):
            arrays["channels"] = arrays["channels"][..., :windowed]
        first_extra = windowed - len(self.features.extra)
        extras = np.s_[..., first_extra:windowed]
        functions = np.s_[..., first_extra - len(self.features.functions) : first_extra]
        moved = np.abs(self.channels[functions] - other.channels[functions])
        return (
            all(
                np.allclose(values, theirs[name], 0, 0 if name in STATED else SAME_PRICE, True)
                for name, values in mine.items()
            )
            and np.array_equal(self.channels[extras], other.channels[extras], equal_nan=True)
            and not (moved > SAME_FEATURE * np.nanstd(self.channels[functions], (0, 1))).any()
            and all(
                a.scaler.is_close_to(b.scaler) for a, b in zip(self.folds, other.folds, strict=True)
            )
        )

    def _outline(self) -> tuple[Any, ...]:
        bounds = [(fold.train, fold.validation) for fold in self.folds]
        return self.symbols, self.rules, self.features, bounds, self.channels.shape

    def _contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header = {
            "symbols": self.symbols,
            "rules": self.rules.model_dump(),
            "features": self.features.model_dump(),
            "folds": [fold.to_json() for fold in self.folds],
        }
        fields = self.tape._asdict() | self.calendar._asdict()
        arrays = {name: values for name, values in fields.items() if values is not None}
        return header, {"channels": self.channels, "listed": self.listed, **arrays}
