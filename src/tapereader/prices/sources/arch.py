"""Daily OHLCV of the S&P 500 (SP500) and the NASDAQ Composite (NASDAQ), 1999 to 2018."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tapereader.params.sources import Source, SourceParams

if TYPE_CHECKING:
    import pandas as pd


def quotes(settings: SourceParams, extra: Sequence[str]) -> pd.DataFrame:
    import pandas as pd
    from arch.data import nasdaq, sp500

    from tapereader.prices.reader import frame_quotes

    table = pd.concat({"NASDAQ": nasdaq.load(), "SP500": sp500.load()}, names=["symbol"])
    return frame_quotes(table, settings, extra, "arch's indices").assign(adjusted=True)


SOURCE = Source(quotes=quotes, reads=("columns",), packages=("arch",))
