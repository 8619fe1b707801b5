"""The adjustment that a file states outright: an adjusted close, a factor, or previous closes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tapereader.prices import remedies
from tapereader.prices.evidence import Evidence
from tapereader.prices.falls import (
    AGREEMENT,
    CENT,
    DECISIVE,
    MATERIAL,
    ROUNDING,
    SAME_PRICE,
    Falls,
    listed,
)
from tapereader.prices.findings import Findings
from tapereader.prices.sessions import day_starts, previous_close, symbol_starts
from tapereader.prices.split_or_crash import SPIKE

DOUBTFUL = np.log(2)
"""The log odds from which the prices speak against a factor, without overturning it."""
BONUS_ISSUE = np.log(1.25)
"""No day's trading explains a previous close this much lower, where prices have a daily limit."""
UNITS, FINEST_FRACTION = [CENT, CENT / 10], 1 / 256
"""What adjusted prices are often rounded to, and the finest tick of American ones before 2001."""
OFF_THE_CENT, BEYOND_CHANCE = 2e-4, np.log(1e6)
"""A price this far from a whole cent is none. At these log odds, whole cents are no accident."""


class Stated(NamedTuple):
    """A value for each bar."""

    close: np.ndarray
    """The adjusted close, or the close where the file has none."""
    ratio: np.ndarray
    """That over the close."""
    in_close: np.ndarray
    """The fall that it allows for."""
    steps: np.ndarray
    """The fall that it, or else the factor or the previous close, allows for."""
    settled: np.ndarray
    """Whether the user or the exchange has said what happened, so that nothing is in doubt."""
    lacks_splits: np.ndarray
    """Whether the splits that the file lists are presumed still to need applying."""
    lacks_dividends: np.ndarray
    """The same, for its dividends."""
    adjusted: np.ndarray
    """Whether the source has seen to splits."""


def stated_by_file(
    evidence: Evidence, said_adjusted: bool, findings: Findings
) -> tuple[Evidence, Stated]:
    """Each symbol's adjustment, by the first that it has of the three.

    The bars come back without an adjusted close that cannot be used.
    """
    bars = evidence.bars
    nowhere, close = np.zeros(len(bars), bool), bars["close"].to_numpy()
    ratio, in_close = np.ones(len(bars)), np.zeros(len(bars))
    done, rebuilt = bars["adjusted"].to_numpy(), nowhere
    settled = (bars["accepted"] | (bars["declared"] != 0)).to_numpy()
    if said_adjusted:  # That speaks of the close. An adjusted close beside it is still checked.
        settled = settled | ~_has(evidence, "adj_close")
    if "adj_close" in bars:
        evidence, rebuilt = _without_negative(evidence, findings)
        bars = evidence.bars
        ratio = _filled(bars, bars["adj_close"] / bars["close"])
        in_close, given = _steps(bars, ratio), bars["adj_close"].notna().to_numpy()
        close = np.where(given, bars["adj_close"], close * ratio)
        done = done | evidence.anywhere(given)
        _check_agreement(evidence, in_close, findings)

    steps, by_factor = in_close, nowhere
    lowered = _lowered_by_exchange(evidence)
    if "adj_factor" in bars:
        by_factor = _has(evidence, "adj_factor") & ~done
        factor = _filled(bars, bars["adj_factor"].where(by_factor))
        factor_steps = _steps(bars, factor)
        is_raw = _lack_factor(evidence, factor, lowered, said_adjusted, findings)
        steps = steps + np.where(is_raw, factor_steps, 0)
        done = done | evidence.anywhere((factor_steps != 0) & ~is_raw)

    # yfinance lists splits and dividends that its prices already allow for.
    by_yahoo = _has(evidence, "past_split")
    as_traded = ~(done | by_yahoo | said_adjusted)
    if "reference" in bars:
        is_alone = as_traded & ~(by_factor | _has(evidence, "split") | _has(evidence, "dividend"))
        steps = steps + _of_previous_closes(evidence, np.where(is_alone, lowered, 0), findings)
        settled = settled | (np.abs(lowered - steps) < np.abs(steps) / 2)
    unpaid = np.asarray(bars.get("lacks_dividends", False))
    lacks = (as_traded & ~by_factor, as_traded | rebuilt | unpaid)
    adjusted = done | by_factor | by_yahoo
    return evidence, Stated(close, ratio, in_close, steps, settled, *lacks, adjusted)


def _has(evidence: Evidence, name: str) -> np.ndarray:
    bars = evidence.bars
    if name not in bars:
        return np.zeros(len(bars), bool)
    return evidence.anywhere(bars[name].notna().to_numpy())


def _check_agreement(evidence: Evidence, steps: np.ndarray, findings: Findings) -> None:
    """A spike in the raw prices alone leaves the adjusted ones whole, but is worth knowing of."""
    if not (leaps := np.sign(steps) * (np.abs(steps) > np.log(SPIKE))).any():
        return
    in_raw_prices = np.abs(Falls(evidence).at_close) > np.abs(steps) / 2
    message = "a spike: the close and the adjusted close disagree here. The adjusted one is used."
    spikes = (leaps * np.roll(leaps, -1) < 0) & in_raw_prices
    findings.flag("warning", "spike", evidence.bars[spikes], message)


def _without_negative(evidence: Evidence, findings: Findings) -> tuple[Evidence, np.ndarray]:
    """Set aside an adjusted close that goes below zero, and say for which bars' symbols."""
    bars = evidence.bars
    negative = (bars["adj_close"] < 0).to_numpy()
    if not negative.any():
        return evidence, negative
    last = bars[negative].drop_duplicates("symbol", keep="last")
    can_rebuild = last["symbol"].isin(bars["symbol"][listed(bars, "dividend") > 0])
    cause = "the adjusted close is negative up to here"
    message = f"{cause}, so it was worked out afresh from the close and the dividends."
    findings.flag("repaired", "negative_adjusted_close", last[can_rebuild], message)
    findings.flag(
        "fatal",
        "negative_adjusted_close",
        last[~can_rebuild],
        lambda row: (
            f"{cause}, and the file lists no dividends to work it out from. Download the prices "
            f"with their dividends, or begin later with {remedies.start_after(row.timestamp)}."
        ),
    )
    aside = evidence.anywhere(negative)
    return Evidence(bars.assign(adj_close=bars["adj_close"].mask(aside)), evidence.hindsight), aside


def _lack_factor(
    evidence: Evidence, factor: np.ndarray, lowered: np.ndarray, stated: bool, findings: Findings
) -> np.ndarray:
    """Whether the prices still lack each step. Tushare sends its factor with adjusted ones too."""
    bars, falls, steps = evidence.bars, Falls(evidence), _steps(evidence.bars, factor)
    events = steps != 0
    # The exchange's previous close gives the fall with none of the day's trading in it.
    exact = (np.abs(lowered) - np.abs(lowered - steps)) * DECISIVE / AGREEMENT
    odds = np.where(np.isnan(lowered), falls.odds_that_it_shows(steps), exact)
    odds = falls.weigh(odds, events)
    if (is_open := events & (odds < DECISIVE)).any():
        odds[is_open & _in_cents_once_undone(evidence, factor)] = -np.inf
    is_raw = odds > (DECISIVE if stated else -DECISIVE)
    message = "the prices already allow for `adj_factor`, so it was not applied again."
    applied = events & ~is_raw
    findings.flag("repaired", "already_adjusted", bars[applied].drop_duplicates("symbol"), message)
    unproven = events & is_raw & (odds < DECISIVE)
    doubtful = unproven & (odds < -DOUBTFUL) & (evidence.of_symbol(np.abs(steps)) > MATERIAL)
    doubtful &= ~evidence.anywhere(doubtful & bars["accepted"].to_numpy())
    unproven &= ~evidence.anywhere(doubtful | (unproven & bars["accepted"].to_numpy()))
    findings.flag(
        "warning",
        "factor_not_seen",
        bars[unproven].drop_duplicates("symbol"),
        "`adj_factor` was applied, but its steps are too small to show that the prices are as "
        f"traded. If they are adjusted already, it is now done twice: add {remedies.ADJUSTED}.",
    )
    findings.flag(
        "fatal",
        "factor_not_seen",
        bars[doubtful].drop_duplicates("symbol"),
        lambda row: (
            "`adj_factor` changes here and the price does not follow, so the file cannot tell "
            f"whether its prices are adjusted. If they are, say so with {remedies.ADJUSTED}. If "
            f"they are as traded, add {remedies.accept(row)}."
        ),
    )
    return is_raw


def _in_cents_once_undone(evidence: Evidence, factor: np.ndarray) -> np.ndarray:
    """Whether dividing by the factor gives whole cents, as traded prices are, beyond chance.

    The factor is tried as it is, and over the last one.
    """
    bars, close = evidence.bars, evidence.bars["close"].to_numpy()
    rounding = np.select([_off(close, unit) < SAME_PRICE for unit in UNITS], UNITS) / 2
    # Eighths of a dollar times a round factor are whole cents too, and a repeat proves no more.
    counts = (_off(close, FINEST_FRACTION) > 0) & ~bars.duplicated(["symbol", "close"]).to_numpy()

    def is_whole(factor: np.ndarray) -> np.ndarray:
        slack = np.maximum(OFF_THE_CENT, rounding / factor + SAME_PRICE)
        chance = 2 * slack / CENT
        odds = evidence.of_symbol(np.where(counts & (chance < 1 / 2), -np.log(chance), 0))
        return (odds > BEYOND_CHANCE) & ~evidence.anywhere(_off(close / factor, CENT) > slack)

    if not evidence.hindsight:
        return is_whole(factor)
    last = pd.Series(factor).groupby(bars["symbol"].array.codes).transform("last").to_numpy()
    return is_whole(factor) | is_whole(factor / last)


def _off(prices: np.ndarray, tick: float) -> np.ndarray:
    """How far each price lies from a multiple of `tick`."""
    return np.abs(prices - tick * (prices / tick).round())


def _of_previous_closes(evidence: Evidence, lowered: np.ndarray, findings: Findings) -> np.ndarray:
    """Chinese exchanges lower the previous close on an ex-date, by just the fall that it claims."""
    bars = evidence.bars
    foreign = np.isnan(lowered) & day_starts(bars) & ~symbol_starts(bars) & (bars["reference"] > 0)
    message = "the previous closes are on another scale than the prices, and were not applied."
    findings.flag("repaired", "already_adjusted", bars[foreign].drop_duplicates("symbol"), message)

    # After a missing row, the previous close differs too, and as often upwards.
    unsure = (lowered > ROUNDING) & (lowered < BONUS_ISSUE)
    if unsure.any():
        unsure &= _follows_missed_session(bars)
    asked = unsure & ~bars["accepted"].to_numpy() & (bars["declared"].to_numpy() == 0)
    stops = (lowered > MATERIAL) & ~evidence.anywhere(lowered < -ROUNDING)
    rows = bars.assign(ratio=np.exp(lowered))

    def message_of(row: Any) -> str:
        return (
            f"the previous close is {1 - 1 / row.ratio:.1%} below the last bar's, and the file "
            "lacks a session in between, so it cannot tell a dividend from a missing row. For a "
            f"dividend, add {remedies.split(row.symbol, row.timestamp, row.ratio)}. For a missing "
            f"row, add {remedies.accept(row)}."
        )

    findings.flag("fatal", "missing_session", rows[asked & stops], message_of)
    findings.flag(
        "warning",
        "missing_session",
        rows[asked & ~stops],
        lambda row: f"{message_of(row)} It was taken for a missing row.",
    )
    events = (lowered > ROUNDING) & ~unsure
    message = "earlier prices were adjusted for the split or dividend that the file records here."
    findings.flag("repaired", "adjusted", bars[events], message)
    return np.where(events, lowered, 0)


def _lowered_by_exchange(evidence: Evidence) -> np.ndarray:
    """How far each day's stated previous close lies below the real one.

    It is NaN where the two are on different scales, which shows in their differing day after day.
    """
    bars, daily = evidence.bars, np.full(len(evidence.bars), np.nan)
    if "reference" not in bars:
        return daily
    days = np.flatnonzero(day_starts(bars))
    lowered = np.log(
        previous_close(bars) / bars["reference"].where(bars["reference"] > 0).to_numpy()
    )
    differs = np.abs(lowered[days]) > ROUNDING
    # Two days running can be an ex-date beside a missing row. Three cannot.
    in_run = differs & np.roll(differs, 1) & np.roll(differs, 2)
    if evidence.hindsight:
        in_run |= np.roll(in_run, -1) | np.roll(in_run, -2)
    daily[days] = np.where(in_run, np.nan, lowered[days])
    return daily


def _follows_missed_session(bars: pd.DataFrame) -> np.ndarray:
    from exchange_calendars.exchange_calendar_xshg import XSHGExchangeCalendar

    holidays = pd.DatetimeIndex(XSHGExchangeCalendar.precomputed_holidays())
    days = bars["timestamp"].to_numpy().astype("datetime64[D]")
    between = np.busday_count(
        np.roll(days, 1) + np.timedelta64(1, "D"),
        days,
        holidays=holidays.to_numpy().astype("datetime64[D]"),
    )
    return between > 0


def _filled(bars: pd.DataFrame, factor: pd.Series) -> np.ndarray:
    if factor.isna().any():
        factor = factor.groupby(bars["symbol"], observed=True).ffill()
        factor = factor.groupby(bars["symbol"], observed=True).bfill().fillna(1)
    return factor.to_numpy()


def _steps(bars: pd.DataFrame, factor: np.ndarray) -> np.ndarray:
    return np.where(symbol_starts(bars), 0, np.diff(np.log(factor), prepend=0))
