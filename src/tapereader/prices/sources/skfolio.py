"""Adjusted daily closes of 20 US stocks, 1990 to 2022. All are companies that survived."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tapereader.params.sources import Source, SourceParams

if TYPE_CHECKING:
    import pandas as pd


def quotes(settings: SourceParams, extra: Sequence[str]) -> pd.DataFrame:
    from skfolio.datasets import load_sp500_dataset

    from tapereader.prices.reader import frame_quotes

    table = load_sp500_dataset()
    return frame_quotes(table, settings, extra, "skfolio's stocks").assign(adjusted=True)


SOURCE = Source(quotes=quotes, reads=("columns",), packages=("skfolio",))
