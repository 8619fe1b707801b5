"""Files in which the close was adjusted, and the open, high and low were not."""

import numpy as np
import pandas as pd

from tapereader.prices.evidence import Evidence
from tapereader.prices.falls import ROUNDING
from tapereader.prices.findings import Findings
from tapereader.prices.panel import PRICES

FEWEST_OUTSIDE, SHARE_OUTSIDE = 3, 0.25
"""So many closes, and this share of those so far, lie to one side of their bars."""


def match_range_to_close(bars: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Bring open, high and low into line where only the close was adjusted."""
    if bars["close"].between(bars["low"], bars["high"]).all():
        return bars
    most, least = (bars["close"] / bars[name] for name in ("low", "high"))
    below, above = most < 1 - ROUNDING, least > 1 + ROUNDING
    if below.sum() + above.sum() < FEWEST_OUTSIDE:
        return bars
    # Adjustment is greatest at the start of a history, and is all to one side.
    by_symbol = pd.DataFrame({"below": below, "above": above}).groupby(
        bars["symbol"], observed=True
    )
    counts, seen = by_symbol.cumsum(), by_symbol.cumcount() + 1
    lead = (counts["below"] - counts["above"]).abs()
    affected = Evidence(bars, hindsight=True).anywhere(
        ((lead >= FEWEST_OUTSIDE) & (lead >= SHARE_OUTSIDE * seen)).to_numpy()
    )
    if not affected.any():
        return bars
    factor = np.ones(len(bars))
    for rows in bars.groupby("symbol", observed=True).indices.values():
        if affected[rows[0]]:
            factor[rows] = _running_factor(least.to_numpy()[rows], most.to_numpy()[rows])
    findings.flag(
        "warning",
        "only_close_adjusted",
        bars[affected].drop_duplicates("symbol"),
        "only the close was adjusted. Open, high and low were scaled to match, by an estimate.",
    )
    others = {name: bars[name] * factor for name in PRICES[:3]}
    return bars.assign(**others, adjusted=bars["adjusted"] | affected)


def _running_factor(least: np.ndarray, most: np.ndarray) -> list[float]:
    """The true close lay in its bar's range, which bounds the factor from both sides.

    The bounds narrow with each bar until a dividend or split contradicts them and they start
    afresh. No later bar is used.
    """
    factors, floor, ceiling = [], 0.0, np.inf
    for low, high in zip(least.tolist(), most.tolist(), strict=True):
        if low > ceiling or high < floor:
            floor, ceiling = low, high
        floor, ceiling = max(floor, low), min(ceiling, high)
        factors.append(1.0 if floor <= 1 <= ceiling else (floor + ceiling) / 2)
    return factors
