"""How two copies of one record become one. It goes by content, whoever changed either and why."""

import csv
import json
import re
from io import BytesIO, StringIO
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tapereader.records.places import FORWARD, STORE, TUNING

Bars = dict[str, dict[str, str]]
"""A stored symbol's rows, by timestamp."""
SMALLEST_SPLIT = 0.02
"""Copies whose closes differ by more were fetched on either side of a split."""
CORRECTED_BARS = 5
"""A user may delete this many of a symbol's last bars. A file that lacks more was cut short."""


class Merged(NamedTuple):
    content: bytes
    whole: bool
    """Whether it holds all that both copies did. If not, the one that lost is set aside."""


def merge(name: Path, earlier: bytes, later: bytes) -> Merged:
    """The copies are in the order in which they were written to disk."""
    if name.is_relative_to(FORWARD):  # An entry never changes.
        return Merged(later if _json(earlier) is None else earlier, whole=False)
    if name.is_relative_to(TUNING):  # A search only gains trials.
        before, after = _trials(earlier), _trials(later)
        was_outgrown = 0 <= min(before, after) < max(before, after)
        return Merged(earlier if before > after else later, was_outgrown)
    if name.is_relative_to(STORE) and (old := _bars(earlier)):
        if not (new := _bars(later)):
            return Merged(earlier, whole=False)
        rolling = name.parent.name in ("minute", "hourly")
        if max(old) > max(new):
            return _joined(earlier, old, new, rolling)
        return _joined(later, new, old, rolling)
    if name.suffix == ".parquet":  # The vendor's own version of a CSV goes with that CSV.
        ends = _last_bar(earlier), _last_bar(later)
        return Merged(earlier if ends[0] > ends[1] else later, whole=ends[0] != ends[1])
    return Merged(later, whole=False)


def is_correction(kept: bytes, edited: bytes) -> bool:
    """Whether an edit by hand left a whole file of the store."""
    if not (bars := _bars(edited)):
        return False
    last = max(bars)
    return sum(time > last for time in _bars(kept)) <= CORRECTED_BARS


def _joined(content: bytes, bars: Bars, other: Bars, rolling: bool) -> Merged:
    """The copy that reaches further has the vendor's latest word on the days that it covers.

    A daily copy covers all days. Minute bars come a few weeks at a time, so the other fills in.
    """
    first, days = min(bars), {time[:10] for time in bars}
    lacking = {time: row for time, row in other.items() if time < first or time[:10] not in days}
    if rolling and lacking and _same_basis(bars, other):
        text, headings = StringIO(), {**bars[first], **other[min(other)]}
        writer = csv.DictWriter(text, list(headings), lineterminator="\n")
        writer.writeheader()
        bars = bars | lacking
        writer.writerows(bars[time] for time in sorted(bars))
        content = text.getvalue().encode()
    return Merged(content, _prices(other, other) == _prices(bars, other))


def _prices(bars: Bars, span: Bars) -> dict[str, list[str | None]]:
    """On the days of `span`. Adjusted closes are left out, since each dividend changes them all."""
    days, first, last = {time[:10] for time in span}, min(span), max(span)
    return {
        time: [row.get(column) for column in ("open", "high", "low", "close", "volume", "split")]
        for time, row in bars.items()
        if first <= time <= last and time[:10] in days
    }


def _same_basis(bars: Bars, other: Bars) -> bool:
    shared = bars.keys() & other.keys()
    try:
        ratios = [float(bars[time]["close"]) / float(other[time]["close"]) for time in shared]
    except ValueError, KeyError, ZeroDivisionError:
        return False
    return abs(median(ratios or [1]) - 1) < SMALLEST_SPLIT


def _bars(content: bytes) -> Bars:
    """Empty for anything but a whole file of the store."""
    try:
        rows = list(csv.DictReader(StringIO(content.decode("utf-8-sig"))))
    except UnicodeDecodeError, csv.Error:
        return {}
    for row in rows:
        is_ragged = None in row or None in row.values()
        if is_ragged or not re.match(r"\d{4}-\d\d-\d\d", row.get("timestamp", "")):
            return {}
    return {row["timestamp"]: row for row in rows}


def _last_bar(content: bytes) -> str:
    import pandas as pd

    try:
        return str(pd.read_parquet(BytesIO(content), columns=[]).index.max())
    except ValueError, OSError:
        return ""


def _trials(content: bytes) -> int:
    """Of a search, or of an agent's summary."""
    saved = _json(content)
    trials = saved.get("validation_sharpes") if isinstance(saved, dict) else saved
    return len(trials) if isinstance(trials, list) else -1


def _json(content: bytes) -> object:
    try:
        return json.loads(content)
    except ValueError:
        return None
