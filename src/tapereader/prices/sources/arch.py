"""Daily OHLCV of the S&P 500 (SP500) and the NASDAQ Composite (NASDAQ), 1999 to 2018."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tapereader.params.sources import SourceParams
from tapereader.prices.sources.packaged import packaged_quotes

if TYPE_CHECKING:
    import pandas as pd

FILES = ("data/nasdaq/nasdaq.csv.gz", "data/sp500/sp500.csv.gz")


def quotes(settings: SourceParams, files: list[Path], extra: Sequence[str]) -> "pd.DataFrame":
    return packaged_quotes("arch", FILES, settings, extra)
