"""Yahoo Finance, through yfinance: all daily bars, two years of hours, or a month of minutes."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from tapereader.errors import TapereaderError
from tapereader.params.sources import Source
from tapereader.prices.sources.download import TIMEOUT_SECONDS, NotFound, OverQuota, TryAgain
from tapereader.prices.sources.store import vendor_files

if TYPE_CHECKING:
    import pandas as pd

DAY = 86_400
FIRST_DAY = "1900-01-01"
"""Before any of Yahoo's bars. yfinance's `period="max"` is only the last 99 years."""
SETTLING_MINUTES = 20
"""After the session's end, until delayed feeds have the closing auction."""
HEADINGS = {
    "Adj Close": "adj_close",
    "Dividends": "dividend",
    "Capital Gains": "capital_gain",
    "Stock Splits": "stock_splits",
}
NO_BARS = ("No data found", "Data doesn't exist")
"""How Yahoo's reasons begin when it has looked and found nothing. Any other is its own fault."""
_REQUESTS = count()


class Intraday(NamedTuple):
    code: str
    minutes: int
    days: int
    days_a_request: int


INTRADAY = {"minute": Intraday("1m", 1, 29, 7), "hourly": Intraday("1h", 60, 729, 729)}
"""Yahoo keeps 730 days of hourly bars. It keeps 30 of minute bars, and gives 8 at a time."""


def fetch(symbol: str, interval: str) -> pd.DataFrame:
    import pandas as pd
    from yfinance.exceptions import YFRateLimitError

    name, now = quote(symbol, safe="^=&"), pd.Timestamp(time.time(), unit="s", tz="UTC")
    try:
        bars = _days(name, now) if interval == "daily" else _intraday(name, now, INTRADAY[interval])
    except TapereaderError:
        raise
    except YFRateLimitError:
        raise OverQuota("Yahoo is limiting requests. Try again in a while.") from None
    except Exception as error:  # A malformed reply surfaces as any error at all.
        raise TryAgain(f"the request failed ({type(error).__name__}: {error}).") from None
    return bars.rename(columns=lambda heading: HEADINGS.get(heading, heading.lower()))


def _days(name: str, now: pd.Timestamp) -> pd.DataFrame:
    """Yahoo does not mark the bar of a session that is still open."""
    ticker, bars = _repaired(name, start=FIRST_DAY, interval="1d")
    today, days = now.tz_convert(bars.index.tz).date(), bars.index.date
    finished = days < today
    if (days == today).any() and _is_over(_session(name, ticker), now, today):
        finished = days <= today
    return bars[finished].tz_localize(None)


def _session(name: str, ticker: Any) -> dict[str, Any]:
    """The present session's hours. A ticker forgets them if a request for its repairs fails."""
    if "currentTradingPeriod" not in ticker.get_history_metadata():
        ticker, _ = _plain(name, period="5d", interval="1d")
    return ticker.get_history_metadata().get("currentTradingPeriod", {}).get("regular", {})


def _is_over(session: dict[str, Any], now: pd.Timestamp, today: Any) -> bool:
    import pandas as pd

    return bool(session) and (
        session["start"].date() > today
        or (
            session["end"].date() == today
            and session["end"] + pd.Timedelta(minutes=SETTLING_MINUTES) <= now
        )
    )


def _intraday(name: str, now: pd.Timestamp, kind: Intraday) -> pd.DataFrame:
    import pandas as pd

    last = int(now.timestamp())
    weeks, missing = [], None
    for start in range(last - kind.days * DAY, last, kind.days_a_request * DAY):
        end = min(start + kind.days_a_request * DAY, last)
        try:
            weeks.append(_repaired(name, start=start, end=end, interval=kind.code)[1])
        except NotFound as error:  # A weekend or a week of holidays.
            missing = error
    if missing and not weeks:
        raise missing
    bars = pd.concat(weeks)
    # Yahoo adjusts no such bar for dividends, and the repairs would adjust only one reply's.
    bars["Adj Close"] = bars["Close"]
    return bars[(bars.index + pd.Timedelta(minutes=kind.minutes) <= now) & (bars.index.second == 0)]


def _repaired(name: str, **request: Any) -> tuple[Any, pd.DataFrame]:
    """A ticker and its bars, as yfinance's repairs leave them.

    The repairs ask Yahoo for finer bars, which it often lacks. That must not fail the request, so
    failures are hidden here, and an empty frame is followed by a plain request for the reason.
    """
    import yfinance
    from yfinance.exceptions import YFRateLimitError

    ticker = yfinance.Ticker(name)
    try:
        with _hiding_failures(True):
            bars = _history(ticker, repair=True, **request)
    except YFRateLimitError:
        raise
    except Exception:  # The repairs cannot handle these bars. The product's own checks remain.
        return _plain(name, **request)
    if not bars.empty:
        return ticker, bars
    if _plain(name, **request)[1].empty:
        raise _no_bars()
    raise TryAgain("Yahoo answered only some requests.")


def _plain(name: str, **request: Any) -> tuple[Any, pd.DataFrame]:
    """A ticker and its bars as Yahoo sends them, or an error that gives Yahoo's reason."""
    import yfinance
    from yfinance.exceptions import YFPricesMissingError, YFTzMissingError

    ticker = yfinance.Ticker(name)
    try:
        with _hiding_failures(False):
            return ticker, _history(ticker, **request)
    except YFTzMissingError:
        # yfinance drops the reason why it got no time zone. A request by period needs none.
        if "period" in request:
            raise _no_bars() from None
        _plain(name, period="5d", interval="1d")
        raise TryAgain("Yahoo answered only some requests.") from None
    except YFPricesMissingError as error:
        if reason := error.yahoo_reason:
            if reason.startswith(NO_BARS):
                raise _no_bars() from None
            raise TryAgain(f"Yahoo answered with an error: {reason[:200].rstrip('.')}.") from None
        # A reply with no bars still describes the symbol, and an error page does not.
        if "exchangeTimezoneName" in ticker.get_history_metadata():
            raise _no_bars() from None
        raise TryAgain("Yahoo answered with an error, and gave no reason.") from None


def _history(ticker: Any, **request: Any) -> pd.DataFrame:
    # yfinance answers a repeated request from memory, even one that failed, which would defeat a
    # retry. A timeout of its own makes each request a new one.
    timeout = TIMEOUT_SECONDS + next(_REQUESTS) / 1e6
    return ticker.history(auto_adjust=False, actions=True, timeout=timeout, **request)


def _no_bars() -> NotFound:
    return NotFound("Yahoo has no prices for it. It may be misspelt or delisted.")


@contextmanager
def _hiding_failures(hide: bool) -> Iterator[None]:
    """Whether yfinance turns a failure into an empty frame. Either way it prints nothing."""
    import yfinance

    debug, log = yfinance.config.debug, logging.getLogger("yfinance")
    before = debug.hide_exceptions, log.disabled
    debug.hide_exceptions, log.disabled = hide, True
    try:
        yield
    finally:
        debug.hide_exceptions, log.disabled = before


SOURCE = Source(
    files=partial(vendor_files, fetch=fetch),
    reads=("columns", "interval"),
    needs="symbols",
    live=True,
    yahoo_symbols=True,
)
