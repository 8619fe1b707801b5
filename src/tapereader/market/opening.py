"""A market from a path or a data frame, for Python callers and commands outside any study."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from tapereader.errors import TapereaderError, suggest
from tapereader.features.folds import bars_to_train, make_folds
from tapereader.features.outside import about_inputs, make_panel
from tapereader.market.market import Market
from tapereader.market.tripwire import refuse_leaks
from tapereader.params.base import Settings
from tapereader.params.idle import refuse_idle
from tapereader.params.inputs import Frame
from tapereader.params.markets import FeatureParams, MarketParams, Rules, SplitParams
from tapereader.params.sources import SourceParams
from tapereader.prices.api import check_quotes, quotes_in
from tapereader.prices.findings import Findings
from tapereader.prices.panel import Panel
from tapereader.prices.sources import load_quotes

type Prices = str | PathLike[str] | pd.DataFrame | pd.Series


def market_settings(prices: Prices, keywords: dict[str, Any]) -> MarketParams:
    """None stands for a key's default, a date may be an object, and a list may be its one item."""
    given = _with_values(keywords)
    for key in given.keys() & {"symbols", "baselines"}:
        if isinstance(given[key], str):
            given[key] = [name.strip() for name in given[key].split(",")]
    path = fspath(prices) if isinstance(prices, str | PathLike) else Frame.NAME
    return MarketParams.parse(given | {"source": "file", "path": path})


def read_panel(
    prices: Prices, settings: MarketParams, history: bool = False
) -> tuple[Panel, Findings]:
    """With `history`, bars before `start` are kept too, back to the last fault among them."""
    refuse_idle(settings.part(SourceParams))
    source: SourceParams = settings
    if isinstance(prices, str | PathLike):
        quotes = load_quotes(source, Path(), settings.features.extra)
    else:
        quotes, source = quotes_in(prices, source, settings.features.extra)
    attrs = getattr(prices, "attrs", {})
    check = partial(check_quotes, attrs=attrs, history=history, price_limit=settings.price_limit)
    return make_panel(quotes, source, settings.features, check)[1:]


def prepare(prices: Prices, settings: MarketParams) -> tuple[Market, Findings]:
    """The market as a study makes it."""
    panel, findings = read_panel(prices, settings)
    return Market.of(panel, settings), findings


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
    given = market_settings(prices, _given(settings, Rules, SourceParams) | {"features": features})
    rules, start = given.part(Rules), given.start
    panel, findings = read_panel(prices, given, history)
    on_findings(findings if isinstance(prices, str | PathLike) else about_inputs(findings))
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
    asked = {key: given.pop(key) for key in SplitParams.model_fields if key in given}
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
    """The settings that have a value. Each must be a key of one of `kinds`."""
    known = [key for kind in kinds for key in kind.model_fields]
    for key in settings.keys() - known:
        raise TapereaderError(f"There is no setting '{key}'. {suggest(key, known)}")
    return _with_values(settings)


def _with_values(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value.isoformat() if isinstance(value, dt.date) else value
        for key, value in settings.items()
        if value is not None
    }
