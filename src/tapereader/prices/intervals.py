"""How long bars are, and how many there are in a day and in a year."""

import numpy as np
import pandas as pd

from tapereader.prices import exchanges
from tapereader.prices.findings import Findings
from tapereader.prices.sessions import DAILY, INTRADAY, steps

YEAR = pd.Timedelta(days=365.25)
DAY = pd.Timedelta(days=1)
HALF_DAY = np.timedelta64(12, "h")
_SHORTEST_IN_DAYS = {"yearly": 300, "quarterly": 80, "monthly": 25, "two-weekly": 11, "weekly": 5}
MINUTES_A_DAY = 24 * 60
SHORTEST_NIGHT_MINUTES = 120
FEW_STEPS = 5
SHORT_STEPS = 0.25
"""Missing bars lengthen steps, so a bar's length is taken at this quantile of them."""
SAMPLE_BARS = 300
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
    usual = parts.quantile(SHORT_STEPS)[parts.count() >= FEW_STEPS]
    kinds = np.select([usual < INTRADAY, usual <= DAILY], ["intraday", "daily"], "weekly or longer")
    examples = dict(zip(kinds[::-1], usual.index[::-1], strict=True))
    if len(examples) == 1:
        # Both ends are looked at, since a vendor's older bars are often coarser.
        lengths = [
            (bar_length(own.to_numpy()[end]), key)
            for key, own in parts
            for end in (slice(SAMPLE_BARS), slice(-SAMPLE_BARS, None))
        ]
        examples = {named(length): key for length, key in lengths[::-1] if length is not None}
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
    recent = np.asarray(gaps[-SAMPLE_BARS:])
    lengths, counts = np.unique(recent[~np.isnat(recent)], return_counts=True)
    return next(iter(lengths[counts >= max(REGULAR * counts.sum(), FEW_STEPS)]), None)


def within_a_day(instants: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """Which steps are intraday ones. Daily stamps come closer than a day before an early close."""
    step = np.diff(instants)
    same_date = np.diff(wall.astype("datetime64[D]")) == np.timedelta64(0, "s")
    return (step > np.timedelta64(0, "s")) & (step <= HALF_DAY) & same_date


def is_intraday(instants: pd.DatetimeIndex) -> bool:
    times = instants.to_numpy()
    return any(within_a_day(part, part).any() for part in (times[:SAMPLE_BARS], times))


def has_every_session(instants: pd.DatetimeIndex) -> bool:
    """Whether bars are daily or finer."""
    return bool(np.median(np.diff(instants[-SAMPLE_BARS:])) < np.timedelta64(2, "D"))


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
        return (has_every_session(instants) and _sessions_a_year(exchange, dates[-1])) or own_days
    # The first and last days may be cut short, and so may a week's, as when currencies open.
    a_day = float(np.median(days.value_counts()))
    return a_day * (_sessions_a_year(exchange, dates[-1]) or _days_a_year(instants))


def named(length: np.timedelta64) -> str:
    if length < INTRADAY:
        return f"{length / np.timedelta64(1, 'm'):g}-minute"
    days = round(length / DAY)
    longer = (name for name, shortest in _SHORTEST_IN_DAYS.items() if days >= shortest)
    return next(longer, "daily" if days == 1 else f"{days}-day")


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
    if pauses.max() < max(SHORTEST_NIGHT_MINUTES, 2 * int(pauses.min())) and len(used) > 1:
        return None
    middle = (used[pauses.argmax()] + pauses.max() / 2) % MINUTES_A_DAY
    return pd.Timedelta(minutes=middle or MINUTES_A_DAY)
