"""From quotes to bars: repair what is harmless, adjust, and refuse what would falsify a result."""

import numpy as np
import pandas as pd

from tapereader.params.sources import SourceParams
from tapereader.prices import limits, repair
from tapereader.prices.adjust import adjust
from tapereader.prices.findings import Findings, PricesRefused, Severity, moment
from tapereader.prices.moves import check_moves, on_days
from tapereader.prices.notices import give_notices
from tapereader.prices.panel import PRICES
from tapereader.prices.quotes import EXTRA
from tapereader.prices.schema import LARGEST, SMALLEST, check_schema
from tapereader.prices.sessions import check_one_interval, on_one_clock

VALUES = (*PRICES, "volume")


def clean(
    quotes: pd.DataFrame,
    settings: SourceParams,
    *,
    raw: bool = False,
    price_limit: float | None = None,
    min_bars: int = 1,
) -> tuple[pd.DataFrame, Findings]:
    """Bars and what was found in them, or `PricesRefused` with every fault at once.

    With `raw` the prices come back as written, and a doubtful move is only a warning.
    """
    findings = Findings()
    quotes = quotes.assign(**{name: np.nan for name in VALUES if name not in quotes})
    quotes = repair.drop_unusable(_within_dates(quotes, settings, findings), findings)
    quotes = repair.put_in_order(on_one_clock(quotes, findings), findings)
    quotes = check_schema(quotes, findings)
    _check_size(quotes, settings, min_bars, findings)
    if quotes.empty:
        raise PricesRefused(findings)
    check_one_interval(quotes, findings)

    written = repair.fill_from_close(quotes, findings)
    accepted = np.zeros(len(written), bool)
    for move in settings.accept:
        accepted |= on_days(written, move, findings)
    known = written.get("adjusted", False)
    doubt: Severity = "warning" if raw else "fatal"
    # Under `raw`, changes that the caller will not get are not reported.
    changes = Findings() if raw else findings
    with np.errstate(all="ignore"):
        bars = adjust(written.assign(accepted=accepted, adjusted=known), settings, changes)
        if (lost := ~bars["close"].between(SMALLEST, LARGEST)).any():
            message = "adjustment leaves no usable price. Check the splits and dividends."
            findings.flag("fatal", "absurd_price", bars[lost], message)
            raise PricesRefused(findings)
        check_moves(bars, findings, doubt, stated=settings.adjusted)
        bars = repair.widen_range(bars, changes, doubt)
        give_notices(bars, findings, price_limit)
    findings.raise_if_fatal()
    return _as_bars(written if raw else bars), findings


def _within_dates(quotes: pd.DataFrame, settings: SourceParams, findings: Findings) -> pd.DataFrame:
    """Cut first, so that a fault outside the period stops nothing. Undated rows stay."""
    when = quotes["timestamp"]
    outside = pd.Series(False, quotes.index)
    if settings.start:
        outside |= when < pd.Timestamp(settings.start)
    if settings.end:
        end = pd.Timestamp(settings.end)
        outside |= when > end if len(settings.end) > 10 else when.dt.normalize() > end
    if not outside.any():
        return quotes
    if when[~outside].isna().all():
        span = f"The prices run from {moment(when.min())} to {moment(when.max())}."
        findings.note("fatal", "too_few_bars", f"there are no bars from `start` to `end`. {span}")
        raise PricesRefused(findings)
    return quotes[~outside]


def _check_size(
    quotes: pd.DataFrame, settings: SourceParams, min_bars: int, findings: Findings
) -> None:
    counts = quotes["symbol"].value_counts(sort=False)
    times = quotes["timestamp"].nunique() if len(counts) > 1 else len(quotes)
    if times < min_bars and not findings.fatal:
        message = f"too few bars: {times:,}, and at least {min_bars:,} are needed."
        findings.note("fatal", "too_few_bars", f"{message} Give more prices, or a longer period.")
    elif times * len(counts) > limits.MAX_GRID:
        message = f"{len(counts):,} symbols at {times:,} times are over the limit of "
        findings.note("fatal", "too_large", f"{message}{limits.MAX_GRID:,}. Choose fewer.")
    absent = counts.index[counts == 0].union(
        pd.Index(settings.symbols, dtype="str").difference(counts.index)
    )
    if len(absent) and len(quotes):
        names = ", ".join(absent[:20]) + (" and others" if len(absent) > 20 else "")
        if settings.symbols:
            message = f"there are no bars of {names} in this period. Take it out of `symbols`."
            findings.note("fatal", "too_few_bars", message)
        else:
            findings.note("warning", "no_bars", f"left out, with no bars in this period: {names}.")


def _as_bars(bars: pd.DataFrame) -> pd.DataFrame:
    own = {name: name.removeprefix(EXTRA) for name in bars if name.startswith(EXTRA)}
    bars = bars[["timestamp", "symbol", *VALUES, *own]].rename(columns=own)
    if not bars["timestamp"].is_monotonic_increasing:
        bars = bars.sort_values("timestamp", kind="stable")
    symbol = bars["symbol"].array
    return bars.assign(symbol=symbol.categories.array.take(symbol.codes)).reset_index(drop=True)
