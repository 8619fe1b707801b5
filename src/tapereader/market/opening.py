"""A market from a path or a data frame, for backtests and environments outside any study."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace
from os import PathLike, fspath
from typing import Any

import pandas as pd

from tapereader.errors import TapereaderError, suggest
from tapereader.features.folds import bars_to_train, make_folds
from tapereader.market.market import Market
from tapereader.market.tripwire import refuse_leaks
from tapereader.params.base import Date, Settings
from tapereader.params.idle import refuse_idle
from tapereader.params.markets import FeatureParams, Rules, SplitParams
from tapereader.params.sources import SourceParams
from tapereader.prices.api import inspect_prices, to_bars
from tapereader.prices.findings import Findings
from tapereader.prices.panel import Panel

type Prices = str | PathLike[str] | pd.DataFrame | pd.Series


class _Period(Settings):
    start: Date | None = None


def open_market(
    prices: Prices,
    settings: dict[str, Any],
    features: FeatureParams,
    on_findings: Callable[[Findings], None] = lambda findings: None,
    *,
    history: bool = True,
) -> Market:
    """`settings` are a market's rules and source keys; None stands for a key's default.

    Scoring begins at `start`. With `history`, unlike in a study, earlier bars are kept.
    """
    given = _given(settings, Rules, SourceParams)
    rules = Rules.parse(_take(given, Rules))
    start = _Period.parse({"start": given.get("start")}).start
    given |= {"extra": features.extra, "history": history}
    if isinstance(prices, str | PathLike):
        bars, findings = inspect_prices(fspath(prices), **given)
        on_findings(findings)
    else:
        bars = to_bars(prices, **given)
    panel = Panel.from_bars(bars)
    first = int(panel.timestamps.searchsorted(pd.Timestamp(start))) if start else 0
    if len(panel) - first < 2:
        since = f" from {start} on; they end at {panel.timestamps[-1]}" if start else ""
        raise TapereaderError(f"Trading takes two bars, and the prices have fewer{since}.")
    market = Market.untrained(panel, rules, features, first)
    refuse_leaks(panel, rules, features)
    return market


def open_with_folds(prices: Prices, settings: dict[str, Any], features: FeatureParams) -> Market:
    """As `open_market`, with the folds that a study makes from the split keys among `settings`.

    With `test`, `start` cuts the prices, as in a study. Without it, `start` begins the test period.
    With no split key and too few bars before `start` to train on, there are no folds.
    """
    given = _given(settings, Rules, SourceParams, SplitParams)
    asked = _take(given, SplitParams)
    split = SplitParams.parse(asked)
    refuse_idle(split)
    market = open_market(prices, given, features, history="test" not in asked)
    if not asked and market.test.start < bars_to_train(features):
        return market
    timestamps = market.panel.timestamps
    if "start" in given and "test" not in asked:
        split = split.model_copy(update={"test": str(timestamps[market.test.start])})
    folds = make_folds(timestamps, market.channels, features, split)
    return replace(market, folds=folds, start=None)


def _given(settings: dict[str, Any], *kinds: type[Settings]) -> dict[str, Any]:
    """The settings that have a value, with dates as text. Each must be a key of one of `kinds`."""
    known = [key for kind in kinds for key in kind.model_fields]
    for key in settings.keys() - known:
        raise TapereaderError(f"There is no setting '{key}'. {suggest(key, known)}")
    return {
        key: value.isoformat() if isinstance(value, dt.date) else value
        for key, value in settings.items()
        if value is not None
    }


def _take(given: dict[str, Any], kind: type[Settings]) -> dict[str, Any]:
    return {key: given.pop(key) for key in kind.model_fields if key in given}
