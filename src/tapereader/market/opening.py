"""A market from a path or a data frame, for backtests and environments outside any study."""

import datetime as dt
from collections.abc import Callable
from os import PathLike, fspath
from typing import Any, TypeAlias

import pandas as pd

from tapereader.errors import TapereaderError, suggest
from tapereader.market.market import Market
from tapereader.market.tripwire import refuse_leaks
from tapereader.params.base import Date, Settings
from tapereader.params.markets import FeatureParams, Rules
from tapereader.params.sources import SourceParams
from tapereader.prices.api import inspect_prices, to_bars
from tapereader.prices.findings import Findings
from tapereader.prices.panel import Panel

Prices: TypeAlias = str | PathLike[str] | pd.DataFrame | pd.Series


class _Period(Settings):
    start: Date | None = None


def open_market(
    prices: Prices,
    settings: dict[str, Any],
    features: FeatureParams,
    on_findings: Callable[[Findings], None] = lambda findings: None,
) -> Market:
    """`settings` are a market's rules and source keys; None stands for a key's default.

    Scoring begins at `start`. Unlike in a study, earlier bars are kept, as history.
    """
    known = [*Rules.model_fields, *SourceParams.model_fields]
    for key in settings.keys() - known:
        raise TapereaderError(f"There is no setting '{key}'. {suggest(key, known)}")
    given: dict[str, Any] = {
        key: value.isoformat() if isinstance(value, dt.date) else value
        for key, value in settings.items()
        if value is not None
    }
    rules = Rules.parse({key: given.pop(key) for key in Rules.model_fields if key in given})
    start = _Period.parse({"start": given.get("start")}).start
    if isinstance(prices, str | PathLike):
        bars, findings = inspect_prices(fspath(prices), extra=features.extra, history=True, **given)
        on_findings(findings)
    else:
        bars = to_bars(prices, extra=features.extra, history=True, **given)
    panel = Panel.from_bars(bars)
    first = int(panel.timestamps.searchsorted(pd.Timestamp(start))) if start else 0
    if len(panel) - first < 2:
        since = f" from {start} on; they end at {panel.timestamps[-1]}" if start else ""
        raise TapereaderError(f"Trading takes two bars, and the prices have fewer{since}.")
    market = Market.untrained(panel, rules, features, first)
    refuse_leaks(panel, rules, features)
    return market
