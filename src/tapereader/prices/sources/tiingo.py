"""Tiingo's daily bars. The key comes from the environment, and is sent only in a header."""

import json
import os
import re
import time
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from tapereader.errors import TapereaderError
from tapereader.params.sources import Source
from tapereader.prices.sources.download import IncompleteReply, OverQuota, TryAgain, reply_chunks
from tapereader.prices.sources.store import vendor_files

if TYPE_CHECKING:
    import pandas as pd

KEY_VARIABLE, URL_VARIABLE = "TIINGO_API_KEY", "TAPEREADER_TIINGO_URL"
URL = "https://api.tiingo.com"
PUBLISHED = "17:30:00"
"""New York time, by when the day's bar is finished."""
HEADINGS = {"adjClose": "adj_close", "splitFactor": "split", "divCash": "dividend"}
REQUIRED = ["open", "high", "low", "close", "adj_close", "volume", "split"]


def fetch(symbol: str, interval: str) -> pd.DataFrame:
    import pandas as pd

    if not (key := os.environ.get(KEY_VARIABLE, "").strip()) or not key.isascii():
        raise TapereaderError(f"put your key in the environment variable {KEY_VARIABLE}.")
    base = os.environ.get(URL_VARIABLE, URL).rstrip("/")
    url = f"{base}/tiingo/daily/{quote(symbol, safe='')}/prices?startDate=1900-01-01"
    rows = _rows(b"".join(reply_chunks(url, {"Authorization": f"Token {key}"})), key)
    try:
        table = pd.DataFrame(rows).rename(columns=HEADINGS)
        days = pd.DatetimeIndex(pd.to_datetime(table["date"].str[:10], format="%Y-%m-%d"))
        bars = table[REQUIRED].assign(dividend=table.get("dividend")).astype(float)
    except KeyError, ValueError, TypeError, AttributeError:
        raise IncompleteReply("the reply held no prices, or lacked a column.") from None
    now = pd.Timestamp(time.time(), unit="s", tz="America/New_York").tz_localize(None)
    return bars.set_axis(days)[days + pd.Timedelta(PUBLISHED) <= now]


def _rows(body: bytes, key: str) -> Any:
    """Tiingo's complaints come with status 200, as JSON or as plain text."""
    try:
        reply = json.loads(body)
    except ValueError, RecursionError:
        reply = body.decode(errors="replace").strip()
        if not reply[:1].isalpha():
            raise TryAgain("the reply was empty or cut short.") from None
    if not isinstance(reply, dict | str):
        return reply
    words = str(reply.get("detail") if isinstance(reply, dict) else reply).replace(key, "...")
    said = f"Tiingo said: {' '.join(words.split())[:200]}"
    if re.search("run over|allocation|limit|quota", words, re.IGNORECASE):
        raise OverQuota(f"your quota is used up. {said}")
    raise TryAgain(said)


SOURCE = Source(
    files=partial(vendor_files, fetch=fetch),
    reads=("columns", "interval"),
    needs="symbols",
    daily_only=True,
    live=True,
    yahoo_symbols=True,
)
