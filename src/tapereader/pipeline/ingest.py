"""Read one market's source into a table of quotes, faults and all."""

import pandas as pd

from tapereader.errors import about
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.prices.sources import load_quotes
from tapereader.storage import replacing


def run(params: Params, item: str) -> None:
    market = params.markets[item]
    quotes = pd.DataFrame()
    if market.has_prices:
        with about(f"markets.{item}"):
            quotes = load_quotes(market, paths.STORE, market.features.extra)
    with replacing(paths.raw(item)) as draft:
        quotes.to_parquet(draft, index=False)
