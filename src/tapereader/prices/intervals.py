"""How long bars are, and how many there are in a day and in a year."""

import numpy as np
import pandas as pd

from tapereader.prices import exchanges
from tapereader.prices.findings import Findings
from tapereader.prices.sessions import DAILY, INTRADAY, steps

YEAR = pd.Timedelta(days=365.25)
DAY = pd.Timedelta(days=1)
MONTHLY = pd.Timedelta(days=20)
MINUTES_A_DAY = 24 * 60
SHORTEST_NIGHT_MINUTES = 120
FEW_STEPS = 5
RECENT_BARS = 5000
REGULAR = 0.25
"""A step is a bar's length if this share of steps are it. A rarely traded asset has none."""
FEW_DAYS = 60
SESSIONS_A_YEAR = 252
WEEKDAYS_A_YEAR = 365.25 * 5 / 7


def check_one_interval(bars: pd.DataFrame, findings: Findings) -> None:
    """Refuse bars of different lengths: the longer would be seen before it had ended."""
    if len(bars["symbol"].array.categories) == len(bars["file"].array.categories) == 1:
        return
    step = steps(bars)
    parts = step.groupby([bars["symbol"], bars["file"]], observed=True)
    usual = parts.quantile(0.25)[parts.count() >= FEW_STEPS]
    kinds = np.select(
        [usual < INTRADAY, usual <= DAILY, usual < MONTHLY],
        ["intraday", "daily", "weekly"],
        "monthly or longer",
    )
    examples = dict(zip(kinds[::-1], usual.index[::-1], strict=True))
    if list(examples) == ["intraday"]:
        lengths = {key: bar_length(own.to_numpy()) for key, own in parts if key in usual.index}
        examples = {
            f"{length / np.timedelta64(1, 'm'):g}-minute": key
            for key, length in reversed(lengths.items())
            if length is not None
        }
    if len(examples) > 1:
        listed = " and ".join(
            f"{kind} bars ({symbol} in {file})" for kind, (symbol, file) in examples.items()
        )
        message = (
            f"one market cannot mix {listed}. Give bars of one length, or keep those of one with "
            f"--symbols {next(iter(examples.values()))[0]} or `symbols`."
        )
        findings.note("fatal", "mixed_intervals", message)


def bar_length(gaps: np.ndarray) -> np.timedelta64 | None:
    """From the times between one asset's bars, or None where they are irregular."""
    shares = pd.Series(gaps[-RECENT_BARS:]).value_counts(normalize=True)
    regular = shares.index[shares >= REGULAR]
    return regular.min().to_timedelta64() if len(regular) else None


def is_intraday(instants: pd.DatetimeIndex) -> bool:
    return bool((np.diff(instants) < INTRADAY.to_timedelta64()).any())


def trading_days(instants: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """A date for each bar that changes in the market's night, in whatever zone it was stamped."""
    return (instants - (_middle_of_night(instants) or pd.Timedelta(0))).normalize()


def bars_per_year(instants: pd.DatetimeIndex, exchange: str | None) -> float:
    """The data's own rate of bars. Where they are too few to show it, the calendar's."""
    days = trading_days(instants) if is_intraday(instants) else instants
    dates = days.unique()
    own_days = (len(dates) - 1) / ((dates[-1] - dates[0]) / YEAR) if len(dates) > 1 else 0.0
    if len(dates) > FEW_DAYS:
        return len(days) / len(dates) * own_days
    if len(dates) == len(days):
        is_daily = np.diff(instants).min() <= DAILY.to_timedelta64()
        return (is_daily and _sessions_a_year(exchange, dates[-1])) or own_days
    # The first and last days may be cut short, and so may a week's, as when currencies open.
    a_day = float(np.median(days.value_counts()))
    return a_day * (_sessions_a_year(exchange, dates[-1]) or _days_a_year(instants))


def _days_a_year(instants: pd.DatetimeIndex) -> float:
    # Around Saturday noon in UTC it is the weekend in every zone.
    if ((instants.day_of_week == 5) & (instants.hour >= 10) & (instants.hour < 20)).any():
        return YEAR / DAY
    return SESSIONS_A_YEAR if _middle_of_night(instants) else WEEKDAYS_A_YEAR


def _sessions_a_year(exchange: str | None, until: pd.Timestamp) -> float | None:
    if exchange is None:
        return None
    hours = exchanges.sessions(exchange, pd.date_range(end=until.normalize(), periods=365))
    return hours["open"].notna().mean() * (YEAR / DAY) if hours["known"].all() else None


def _middle_of_night(instants: pd.DatetimeIndex) -> pd.Timedelta | None:
    """The time of day in the middle of the longest daily pause, if there is one."""
    minute = instants.to_numpy().astype("datetime64[m]").astype(int) % MINUTES_A_DAY
    used = np.flatnonzero(np.bincount(minute))
    pauses = np.diff(used, append=used[0] + MINUTES_A_DAY)
    if pauses.max() < max(SHORTEST_NIGHT_MINUTES, 2 * pauses.min()) and len(used) > 1:
        return None
    middle = (used[pauses.argmax()] + pauses.max() / 2) % MINUTES_A_DAY
    return pd.Timedelta(minutes=middle or MINUTES_A_DAY)
