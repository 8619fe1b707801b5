"""From quotes to bars."""

import pandas as pd

from tapereader.params.sources import SourceParams
from tapereader.prices.findings import Findings


def clean(
    quotes: pd.DataFrame,
    settings: SourceParams,
    *,
    raw: bool = False,
    price_limit: float | None = None,
    min_bars: int = 1,
) -> tuple[pd.DataFrame, Findings]:
    bars = quotes.dropna(subset="close").drop(columns="adjusted", errors="ignore")
    bars = bars.fillna(dict.fromkeys(("open", "high", "low"), bars["close"]))
    bars = bars.sort_values(["timestamp", "symbol"]).set_index("timestamp")
    return bars.loc[settings.start : settings.end].reset_index(), Findings()
