"""A market from a caller's prices and keywords, made as a study makes it."""

import datetime as dt
from os import PathLike, fspath
from typing import Any

from tapereader.features.folds import refuse_short_test
from tapereader.market.market import Market
from tapereader.market.opening import Prices
from tapereader.params.idle import refuse_idle
from tapereader.params.markets import MarketParams, Rules
from tapereader.params.sources import SourceParams
from tapereader.prices.api import inspect_frame, inspect_prices
from tapereader.prices.findings import Findings
from tapereader.prices.panel import Panel


def market_settings(prices: Prices, keywords: dict[str, Any]) -> MarketParams:
    """None stands for a key's default, a date may be an object, and a list may be its one item."""
    given = {
        key: value.isoformat() if isinstance(value, dt.date) else value
        for key, value in keywords.items()
        if value is not None
    }
    for key in given.keys() & {"symbols", "baselines"}:
        if isinstance(given[key], str):
            given[key] = [name.strip() for name in given[key].split(",")]
    path = fspath(prices) if isinstance(prices, str | PathLike) else "a data frame"
    return MarketParams.parse({"source": "file", "path": path} | given)


def read_panel(prices: Prices, settings: MarketParams) -> tuple[Panel, Findings]:
    source = settings.model_dump(include=set(SourceParams.model_fields), exclude_unset=True)
    source |= {"extra": settings.features.extra, "price_limit": settings.price_limit}
    del source["source"], source["path"]
    if isinstance(prices, str | PathLike):
        bars, findings = inspect_prices(fspath(prices), **source)
    else:
        bars, findings = inspect_frame(prices, **source)
    return Panel.from_bars(bars), findings


def prepare(prices: Prices, settings: MarketParams) -> tuple[Market, Findings]:
    panel, findings = read_panel(prices, settings)
    refuse_idle(settings, len(panel.symbols))
    market = Market.prepare(panel, settings.part(Rules), settings.features, settings)
    refuse_short_test(market.test, settings.test)
    return market, findings
