"""From quotes to bars: repair what is harmless, adjust, and refuse what would falsify a result."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tapereader.params.sources import SourceParams
from tapereader.prices import limits, repair
from tapereader.prices.adjust import adjust
from tapereader.prices.bars import SETTINGS, VALUES, as_bars
from tapereader.prices.clock import on_one_clock, within_dates
from tapereader.prices.findings import Findings, PricesRefused, Severity
from tapereader.prices.intervals import check_one_interval
from tapereader.prices.moves import check_moves, on_days
from tapereader.prices.notices import give_notices
from tapereader.prices.panel import QUOTE_FACTORS, VALUE_FACTORS
from tapereader.prices.resample import resample
from tapereader.prices.returns import check_not_relatives
from tapereader.prices.schema import LARGEST, SMALLEST, check_schema
from tapereader.prices.value_traded import quote_factors, value_factors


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
    quotes, clock = on_one_clock(quotes, settings, findings)
    quotes = within_dates(quotes, settings, findings)
    quotes = repair.put_in_order(repair.drop_unusable(quotes, findings), findings)
    quotes = check_schema(repair.zeros_as_missing(quotes, findings), findings)
    _check_size(quotes, settings, min_bars, findings)
    if quotes.empty:
        raise PricesRefused(findings)
    check_one_interval(quotes, findings)

    written = repair.fill_from_close(repair.swap_inverted_range(quotes, findings), findings)
    accepted = np.zeros(len(written), bool)
    for move in settings.accept:
        accepted |= on_days(written, move, findings)
    known = written.get("adjusted", False)
    doubt: Severity = "warning" if raw else "fatal"
    # Under `raw`, changes that the caller will not get are not reported.
    changes = Findings() if raw else findings
    with np.errstate(all="ignore"):
        bars = written.assign(accepted=accepted, adjusted=known)
        check_not_relatives(bars, findings, doubt)
        bars = adjust(bars, settings, changes)
        if raw:
            findings.extend(replace(each, severity=doubt) for each in changes.fatal)
        if (lost := ~bars["close"].between(SMALLEST, LARGEST)).any():
            message = "adjustment leaves no usable price. Check the splits and dividends."
            findings.flag("fatal", "absurd_price", bars[lost], message)
            raise PricesRefused(findings)
        real = check_moves(bars, findings, doubt, stated=settings.adjusted)
        bars = repair.widen_range(bars, changes, doubt)
        give_notices(bars, clock, findings, price_limit)
    findings.raise_if_fatal()
    factors = "" if raw or bars["volume"].isna().all() else value_factors(written, bars)
    quoted = "{}" if raw else quote_factors(written, bars)
    bars = written if raw else bars
    if settings.resample:
        bars, clock = resample(bars, settings, clock, findings)
        _check_size(bars, settings, min_bars, findings)
        findings.raise_if_fatal()
    result = as_bars(bars, settings, clock)
    if factors:
        result.attrs[VALUE_FACTORS] = factors
    if quoted != "{}":
        result.attrs[QUOTE_FACTORS] = quoted
    # Raw prices are not those that were judged, and `adjusted` covers these moves by itself.
    settled = _settled(
        settings, real[:0] if raw or settings.adjusted else real, bars["symbol"].array.categories
    )
    if settings.resample:  # Its moves were judged bar by bar, and now have other dates and sizes.
        settled = {} if raw else {"adjusted": True}
    result.attrs[SETTINGS] |= settled
    return result, findings


def _settled(settings: SourceParams, real: pd.DataFrame, symbols: pd.Index) -> dict[str, Any]:
    """The settings that let these bars pass again, without the columns that vouched for them."""
    moves = [(move.symbol, move.date) for move in settings.accept]
    moves += zip(real["symbol"], real["timestamp"].dt.strftime("%Y-%m-%d"), strict=True)
    # One asset's moves need no symbol, and so still hold for a column taken out of the frame.
    accept = [
        {"symbol": symbol if len(symbols) > 1 else None, "date": date}
        for symbol, date in dict.fromkeys(moves)
    ]
    return {
        key: value for key, value in (("adjusted", settings.adjusted), ("accept", accept)) if value
    }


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
