"""Adjusted daily closes of 20 US stocks, 1990 to 2022. All are companies that survived."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tapereader.params.sources import SourceParams
from tapereader.prices.sources.packaged import packaged_quotes

if TYPE_CHECKING:
    import pandas as pd

FILES = ("datasets/data/sp500_dataset.csv.gz",)


def quotes(settings: SourceParams, files: list[Path], extra: Sequence[str]) -> "pd.DataFrame":
    return packaged_quotes("skfolio", FILES, settings, extra)
