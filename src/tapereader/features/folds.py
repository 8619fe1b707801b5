"""Which bars train, validate and test, and the scaler fitted for each such fold."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.features.channels import refuse_unlearnable
from tapereader.features.windows import Scaler, fit_scaler
from tapereader.params.markets import FeatureParams, SplitParams

MIN_TRAINING_BARS = 60
MIN_VALIDATION_BARS = 10
MIN_TEST_BARS = 2
"""Of each fold."""
MIN_SCORED_BARS = 10
"""Of a study's whole test period. The ratios of fewer returns say nothing, and can be absurd."""
_UNITS = {"y": "years", "m": "months", "w": "weeks", "d": "days"}
_PERIODS = {"monthly": "M", "quarterly": "Q", "yearly": "Y"}


@dataclass(frozen=True)
class Fold:
    """A model learns on `train`, is chosen on `validation`, and decides until the next fold."""

    train: range
    validation: range
    scaler: Scaler

    @property
    def test_start(self) -> int:
        return self.validation.stop

    def to_json(self) -> dict[str, Any]:
        return {
            "bounds": [self.train.start, self.validation.start, self.test_start],
            "scaler": [values.tolist() for values in self.scaler],
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        first, middle, last = saved["bounds"]
        return cls(range(first, middle), range(middle, last), Scaler(*np.array(saved["scaler"])))


def first_test_bar(timestamps: pd.DatetimeIndex, span: str) -> int:
    if span.endswith("%"):
        return len(timestamps) - round(len(timestamps) * float(span[:-1]) / 100)
    if span.isdigit():
        return len(timestamps) - int(span)
    return int(timestamps.searchsorted(span_start(timestamps[-1], span)))


def span_start(end: pd.Timestamp, span: str) -> pd.Timestamp:
    """Where a span of time such as `1y` begins, or the date that `span` is."""
    if span[-1] not in _UNITS:
        return pd.Timestamp(span)
    try:
        return end - pd.DateOffset(**{_UNITS[span[-1]]: int(span[:-1])})
    except ValueError:  # The span reaches back past the start of the calendar.
        return pd.Timestamp("0001-01-01")


def make_folds(
    timestamps: pd.DatetimeIndex, channels: np.ndarray, features: FeatureParams, split: SplitParams
) -> tuple[Fold, ...]:
    first_test = first_test_bar(timestamps, split.test)
    if split.fallback_test and len(timestamps) - first_test < MIN_SCORED_BARS:
        first_test = first_test_bar(timestamps, split.fallback_test)
    needed = bars_to_train(features)
    if first_test < needed or len(timestamps) - first_test < MIN_TEST_BARS * split.folds:
        before = max(first_test, 0)
        raise TapereaderError(
            f"Too few bars: `test: {split.test}` leaves {before} to train on and "
            f"{len(timestamps) - before} to test, of {len(timestamps)} from {timestamps[0].date()} "
            f"to {timestamps[-1].date()}. Training needs {needed} and each test fold "
            f"{MIN_TEST_BARS}. Give more prices or change `test`, for example to 10%."
        )
    folds = []
    for test_start in _test_starts(timestamps, first_test, split):
        start = features.window + (test_start - first_test if split.history == "rolling" else 0)
        folds.append(_fit_fold(channels, features, range(start, test_start), split.validation))
    refuse_unlearnable(channels, features, folds[-1].train)
    return tuple(folds)


def refuse_short_test(test: range, span: str) -> None:
    if len(test) < MIN_SCORED_BARS:
        raise TapereaderError(
            f"`test: {span}` is {len(test)} bars, which is too short to judge. It takes at least "
            f"{MIN_SCORED_BARS}, and many more for a verdict. Lengthen it, for example to 10%."
        )


def backtest_folds(channels: np.ndarray, features: FeatureParams, start: int) -> tuple[Fold, ...]:
    """One fold at `start` if enough bars precede it; otherwise one each time history doubles.

    The bounds ignore where the prices end, so that new bars change no earlier decision.
    """
    needed = bars_to_train(features)
    if len(channels) <= needed:
        raise TapereaderError(
            f"Too few bars: this strategy learns from the first {needed}, and there are only "
            f"{len(channels)}. Give more prices."
        )
    share = SplitParams.model_fields["validation"].default
    doubling = [needed << k for k in range(((len(channels) - 1) // needed).bit_length())]
    folds = tuple(
        _fit_fold(channels, features, range(features.window, test_start), share)
        for test_start in ([start] if start >= needed else doubling)
    )
    refuse_unlearnable(channels, features, folds[-1].train)
    return folds


def bars_to_train(features: FeatureParams) -> int:
    return features.window + MIN_TRAINING_BARS + MIN_VALIDATION_BARS


def decision_bars(folds: tuple[Fold, ...], bars: int) -> list[range]:
    """The test bars at which each fold's model decides."""
    starts = [fold.test_start for fold in folds]
    return [range(*pair) for pair in zip(starts, [*starts[1:], bars], strict=True)]


def _fit_fold(channels: np.ndarray, features: FeatureParams, bars: range, share: float) -> Fold:
    held_out = max(MIN_VALIDATION_BARS, math.ceil(len(bars) * share))
    held_out = min(held_out, len(bars) - MIN_TRAINING_BARS)
    train = bars[:-held_out]
    return Fold(train, bars[-held_out:], fit_scaler(channels, features, train))


def _test_starts(timestamps: pd.DatetimeIndex, first: int, split: SplitParams) -> list[int]:
    if split.refit == "never":
        return [first + (len(timestamps) - first) * k // split.folds for k in range(split.folds)]
    periods = timestamps[first:].to_period(_PERIODS[split.refit])
    return (first + np.flatnonzero(~periods.duplicated())).tolist()
