"""What a refusal tells the user to paste: a flag, and the same as a line of params."""

import json
import shlex
from typing import Any

import pandas as pd

ADJUSTED = "`--adjusted` (in params, `adjusted: true`)"


def accept(row: Any) -> str:
    """`row` has a `symbol` and a `timestamp`."""
    return _both("accept", "accept", row.symbol, row.timestamp)


def split(symbol: str, timestamp: pd.Timestamp, ratio: float) -> str:
    return _both("split", "splits", symbol, timestamp, terms(ratio))


def start_after(timestamp: pd.Timestamp) -> str:
    day = (timestamp + pd.Timedelta(days=1)).date()
    return f'`--start {day}` (in params, `start: "{day}"`)'


def end_before(timestamp: pd.Timestamp) -> str:
    day = (timestamp - pd.Timedelta(days=1)).date()
    return f'`--end {day}` (in params, `end: "{day}"`)'


def terms(ratio: float) -> str:
    """New shares to old: 3:2, 1:10, or 1.3158:1."""
    for count in (1, 2):
        for new, old in ((ratio * count, count), (count, count / ratio)):
            if abs(new - round(new)) + abs(old - round(old)) < 1e-6 and min(new, old) > 0.5:
                return f"{round(new)}:{round(old)}"
    return f"{ratio:.6f}".rstrip("0").rstrip(".") + ":1"


def _both(flag: str, key: str, symbol: str, timestamp: pd.Timestamp, ratio: str = "") -> str:
    day = str(timestamp.date())
    argument = shlex.quote(":".join(filter(None, (symbol, day, ratio))))
    entry = f'symbol: {json.dumps(symbol, ensure_ascii=False)}, date: "{day}"'
    entry += f', ratio: "{ratio}"' if ratio else ""
    return f"`--{flag} {argument}` (in params, `{key}: [{{{entry}}}]`)"
