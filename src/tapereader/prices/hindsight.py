"""Later bars may stop a run, but they may not repair an earlier return.

Events are found twice: from the whole file, and with each judged by the bars up to it. The second
reading is used. The first knows more, so where the two differ, the user has to say which is right.
"""

from typing import Any

import numpy as np
import pandas as pd

from tapereader.prices import remedies
from tapereader.prices.events import Events, find_events
from tapereader.prices.evidence import Evidence
from tapereader.prices.falls import ARITHMETIC, ROUNDING
from tapereader.prices.findings import Findings


def events_without_hindsight(bars: pd.DataFrame, said_adjusted: bool, findings: Findings) -> Events:
    def at_the_time(bars: pd.DataFrame) -> Events:
        return find_events(Evidence(bars, hindsight=False), said_adjusted, Findings())

    everything = Evidence(bars, hindsight=True)
    whole = find_events(everything, said_adjusted, findings)
    if findings.fatal:
        return whole
    known = at_the_time(bars)
    gap = np.abs(whole.falls - known.falls)
    if not (differs := gap > ARITHMETIC).any():
        return whole

    is_unrepaired = _is_unrepaired(everything, whole, known)
    rows = bars.assign(whole=whole.falls, known=known.falls)
    last = rows[differs & is_unrepaired].drop_duplicates("symbol", keep="last")
    findings.flag("warning", "hindsight", last, _settled_later)
    disputed = (gap > ROUNDING) & ~is_unrepaired & ~bars["accepted"] & (bars["declared"] == 0)
    if disputed.any():
        accepted = at_the_time(bars.assign(accepted=bars["accepted"] | disputed))
        rows = rows.assign(stated=accepted.falls)
        findings.flag("fatal", "hindsight", rows[disputed], _repaired_later)
    payouts = np.where(is_unrepaired, whole.payouts, known.payouts)
    return whole._replace(splits=known.splits, payouts=payouts)


def _is_unrepaired(everything: Evidence, whole: Events, known: Events) -> np.ndarray:
    """The symbols with no adjusted close, whose payouts are all applied as stated, or none are.

    Adjusted and traded prices look the same on their first small ex-dates, and both are sound. So
    this one question about how a file was written is left to the whole file.
    """

    def is_zero(falls: np.ndarray) -> np.ndarray:
        return ~everything.anywhere(np.abs(falls) > ARITHMETIC)

    all_alike = is_zero(whole.payouts) | is_zero(whole.payouts - whole.stated_payouts)
    return all_alike & is_zero(whole.vendor.in_close) & is_zero(whole.splits - known.splits)


def _settled_later(row: Any) -> str:
    cause = "the returns on ex-dates up to here rest on later bars, which show that the file"
    if row.whole:
        return f"{cause} has prices as traded."
    return f"{cause} is already adjusted. To state that, add {remedies.ADJUSTED}."


def _repaired_later(row: Any) -> str:
    whole, known, stated = (
        f"{-np.expm1(-fall):z.2%}" for fall in (row.whole, row.known, row.stated)
    )
    cause = (
        f"the bars up to here point to a dividend or split of {known} of the price, and later bars "
        f"to {whole}, but a return may not rest on later bars."
    )
    if abs(row.whole - row.stated) <= ROUNDING:
        return f"{cause} To take {whole}, as the file has it, add {remedies.accept(row)}."
    mend = remedies.split(row.symbol, row.timestamp, np.exp(row.whole - row.stated))
    return f"{cause} To take {whole}, add {mend}. To take {stated}, add {remedies.accept(row)}."
