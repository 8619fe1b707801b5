"""From files and data frames to quotes: one row a bar, not yet checked."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from tapereader.params.sources import SourceParams
from tapereader.prices.files import stem


def read_quotes(
    settings: SourceParams,
    paths: Sequence[Path],
    extra: Sequence[str] = (),
    rename: Callable[[str], str] = str,
) -> pd.DataFrame:
    parts = [frame_quotes(pd.read_csv(p), settings, extra, rename(stem(p.name))) for p in paths]
    return pd.concat(parts, ignore_index=True)


def frame_quotes(
    frame: pd.DataFrame, settings: SourceParams, extra: Sequence[str] = (), name: str = "ASSET"
) -> pd.DataFrame:
    if isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.rename_axis("timestamp").reset_index()
    named = frame.rename(columns=str.lower).rename(
        columns={"date": "timestamp", "dt": "timestamp", "vol": "volume"}
    )
    if "close" not in named:
        named = frame.melt(frame.columns[0]).set_axis(["timestamp", "symbol", "close"], axis=1)
    quotes = named.reindex(columns=["open", "high", "low", "close", "volume", *extra]).astype(float)
    quotes.insert(0, "symbol", named.get("symbol", name))
    quotes.insert(0, "timestamp", pd.to_datetime(named["timestamp"]).dt.as_unit("us"))
    return quotes[quotes.symbol.isin(settings.symbols)] if settings.symbols else quotes
