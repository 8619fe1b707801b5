"""One clock for a market."""

import numpy as np
import pandas as pd

from tapereader.params.sources import SourceParams
from tapereader.prices.findings import Findings, PricesRefused, moment
from tapereader.prices.sessions import DAILY, INTRADAY, steps


def within_dates(quotes: pd.DataFrame, settings: SourceParams, findings: Findings) -> pd.DataFrame:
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


def on_one_clock(quotes: pd.DataFrame, settings: SourceParams, findings: Findings) -> pd.DataFrame:
    """Make the same moment read the same for every symbol, and no moment read like another."""
    several = len(quotes["symbol"].array.categories) > 1
    if not several and "utc_offset" not in quotes:
        return quotes
    when, day = quotes["timestamp"], quotes["timestamp"].dt.normalize()
    if when.equals(day):
        return quotes
    if _is_daily(quotes, day):
        if several and when.nunique() > day.nunique():
            message = "daily bars were stamped at different times, and were matched by date."
            findings.note("repaired", "clock", message)
            return quotes.assign(timestamp=day)
    elif "utc_offset" in quotes and quotes["utc_offset"].notna().all():
        offsets = quotes["utc_offset"].groupby(day)
        if (offsets.min() != offsets.max()).any():
            message = "one day has several UTC offsets, so all times are given in UTC."
            findings.note("repaired", "clock", message)
            return quotes.assign(
                timestamp=when - quotes["utc_offset"].to_numpy().astype("timedelta64[m]")
            )
    return quotes


def _is_daily(quotes: pd.DataFrame, day: pd.Series) -> bool:
    times = quotes["timestamp"].groupby([quotes["symbol"], day], observed=True)
    return times.min().equals(times.max())


def check_one_interval(bars: pd.DataFrame, findings: Findings) -> None:
    """Refuse minute bars beside daily ones, or daily beside weekly."""
    if len(bars["symbol"].array.categories) == len(bars["file"].array.categories) == 1:
        return
    step = steps(bars).groupby([bars["symbol"], bars["file"]], observed=True)
    usual = step.quantile(0.25)[step.count() >= 5]
    kinds = np.select([usual < INTRADAY, usual <= DAILY], ["intraday", "daily"], "weekly or longer")
    examples = dict(zip(kinds[::-1], usual.index[::-1], strict=True))
    if len(examples) > 1:
        listed = " and ".join(
            f"{kind} bars ({symbol} in {file})" for kind, (symbol, file) in examples.items()
        )
        message = f"one market cannot mix {listed}. Choose with --symbols or `symbols`."
        findings.note("fatal", "mixed_intervals", message)
