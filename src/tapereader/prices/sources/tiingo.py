"""Tiingo's daily bars. The key comes from the environment, and is sent only in a header."""

import json
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from tapereader.errors import TapereaderError
from tapereader.params.sources import SourceParams
from tapereader.prices.sources.download import TryAgain, reply_chunks
from tapereader.prices.sources.store import vendor_files

if TYPE_CHECKING:
    import pandas as pd

KEY_VARIABLE, URL_VARIABLE = "TIINGO_API_KEY", "TAPEREADER_TIINGO_URL"
URL = "https://api.tiingo.com"
PUBLISHED = "17:30:00"
"""New York time, by when the day's bar is finished."""


def files(settings: SourceParams, store: Path, refresh: bool) -> list[Path]:
    return vendor_files(settings, store, refresh, fetch)


def fetch(symbol: str, interval: str) -> "pd.DataFrame":
    import pandas as pd

    if not (key := os.environ.get(KEY_VARIABLE, "").strip()) or not key.isascii():
        raise TapereaderError(f"put your key in the environment variable {KEY_VARIABLE}.")
    base = os.environ.get(URL_VARIABLE, URL).rstrip("/")
    url = f"{base}/tiingo/daily/{quote(symbol, safe='')}/prices?startDate=1900-01-01"
    body = b"".join(reply_chunks(url, {"Authorization": f"Token {key}"}))
    try:
        rows = json.loads(body)
    except (ValueError, RecursionError):
        raise TryAgain("the reply was empty or cut short.") from None
    if isinstance(rows, dict):
        raise TryAgain(f"Tiingo said: {str(rows.get('detail')).replace(key, '...')[:200]}")
    try:
        table = pd.DataFrame(rows).rename(columns={"adjClose": "adj_close", "splitFactor": "split"})
        days = pd.DatetimeIndex(pd.to_datetime(table["date"].str[:10], format="%Y-%m-%d"))
        bars = table[["open", "high", "low", "close", "adj_close", "volume", "split"]].astype(float)
    except (KeyError, ValueError, TypeError, AttributeError):
        raise TryAgain("the reply held no prices, or lacked a column.") from None
    now = pd.Timestamp(time.time(), unit="s", tz="America/New_York").tz_localize(None)
    return bars.set_axis(days)[days + pd.Timedelta(PUBLISHED) <= now]
