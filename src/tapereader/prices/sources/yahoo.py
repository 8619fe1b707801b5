"""Yahoo Finance, through yfinance: all daily bars, or the last month of minute bars."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from tapereader.errors import TapereaderError
from tapereader.params.sources import SourceParams
from tapereader.prices.sources.download import TIMEOUT_SECONDS, TryAgain
from tapereader.prices.sources.store import vendor_files

if TYPE_CHECKING:
    import pandas as pd

DAY = 86_400
MINUTE_DAYS, DAYS_A_REQUEST = 29, 7
"""Yahoo keeps 30 days of minute bars, and gives 8 at a time."""
SETTLING_MINUTES = 20
"""After the session's end, until delayed feeds have the closing auction."""


def files(settings: SourceParams, store: Path, refresh: bool) -> list[Path]:
    return vendor_files(settings, store, refresh, fetch)


def fetch(symbol: str, interval: str) -> "pd.DataFrame":
    import pandas as pd
    import yfinance
    from yfinance.data import YfData
    from yfinance.exceptions import YFRateLimitError, YFTickerMissingError

    # By default yfinance turns a rate limit, an outage and a wrong ticker into an empty frame.
    debug = yfinance.config.debug
    hidden, debug.hide_exceptions = debug.hide_exceptions, False
    try:
        ticker = yfinance.Ticker(quote(symbol, safe="^=&"))
        now = pd.Timestamp(time.time(), unit="s", tz="UTC")
        bars = _minutes(ticker, now) if interval == "minute" else _days(ticker, now)
    except YFRateLimitError:
        raise TryAgain("Yahoo is limiting requests. Try again in a while.") from None
    except YFTickerMissingError:
        raise TapereaderError(
            "Yahoo has no prices for it. It may be misspelt or delisted."
        ) from None
    except Exception as error:  # A malformed reply surfaces as any error at all.
        raise TryAgain(f"the request failed ({type(error).__name__}: {error}).") from None
    finally:
        debug.hide_exceptions = hidden
        # yfinance remembers replies, failed ones too, which would defeat a retry.
        getattr(YfData.cache_get, "cache_clear", lambda: None)()
    return bars.tz_localize(None).rename(columns=lambda name: name.lower().replace(" ", "_"))


def _history(ticker: Any, **request: Any) -> "pd.DataFrame":
    return ticker.history(auto_adjust=False, actions=False, timeout=TIMEOUT_SECONDS, **request)


def _days(ticker: Any, now: "pd.Timestamp") -> "pd.DataFrame":
    """Yahoo does not mark the bar of a session that is still open."""
    import pandas as pd

    bars = _history(ticker, period="max", interval="1d")
    today = now.tz_convert(bars.index.tz).date()
    session = ticker.get_history_metadata().get("currentTradingPeriod", {}).get("regular", {})
    is_over = bool(session) and (
        session["start"].date() > today
        or (
            session["end"].date() == today
            and session["end"] + pd.Timedelta(minutes=SETTLING_MINUTES) <= now
        )
    )
    return bars[(bars.index.date < today) | ((bars.index.date == today) & is_over)]


def _minutes(ticker: Any, now: "pd.Timestamp") -> "pd.DataFrame":
    import pandas as pd
    from yfinance.exceptions import YFPricesMissingError

    last = int(now.timestamp())
    weeks, missing = [], None
    for start in range(last - MINUTE_DAYS * DAY, last, DAYS_A_REQUEST * DAY):
        end = min(start + DAYS_A_REQUEST * DAY, last)
        try:
            weeks.append(_history(ticker, start=start, end=end, interval="1m"))
        except YFPricesMissingError as error:  # A weekend or a week of holidays.
            missing = error
    if missing and not weeks:
        raise missing
    bars = pd.concat(weeks)
    return bars[(bars.index + pd.Timedelta(minutes=1) <= now) & (bars.index.second == 0)]
