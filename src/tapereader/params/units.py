"""Whether costs and rates are written as fractions, in percent or in basis points."""

import re
from collections.abc import Sequence
from itertools import pairwise

from tapereader.errors import TapereaderError

PERCENT, BASIS_POINT = 1e-2, 1e-4
UNITS = {
    r"%|percent|pct": PERCENT,
    r"(?<![a-z])bps?(?![a-z])|basis.?points?": BASIS_POINT,
    r"fraction|decimal": 1.0,
}
_FRED = re.compile(r"DTB\d+\w*|TB\dMS|[DW]?GS\d+(MO)?|DFF|FEDFUNDS|EFFR|SOFR|OBFR|IORB|DPRIME")
"""Its series of short rates that are in percent, to two decimals."""
HIGHEST_FRACTION, HIGHEST_PERCENT = 0.2, 25
"""A bare rate between the first and 1, or over the second, could be in either of two units."""
OTHER_UNIT = 40
"""No rate moves by this factor in one step."""
FEW_CHANGES = 20
"""No rate moves by whole points more often than this."""


def stated_unit(heading: str) -> float | None:
    return next((unit for sign, unit in UNITS.items() if re.search(sign, heading.lower())), None)


def rates_unit(heading: str, rates: Sequence[float], from_fred: bool = False) -> float:
    """What 1 stands for among these yearly rates, which have no percent signs."""
    sizes = list(map(abs, rates))
    if (unit := stated_unit(heading)) or not (largest := max(sizes, default=0)):
        return unit or 1.0
    in_hundredths = all(abs(size - round(size, 2)) < 1e-9 for size in sizes)
    steps = [sorted(pair) for pair in pairwise(sizes) if pair[0] != pair[1]]
    is_known = bool(_FRED.fullmatch(heading.upper()))
    if (is_known and in_hundredths) or ((is_known or from_fred) and largest > HIGHEST_FRACTION):
        return PERCENT
    if 1 < largest < HIGHEST_PERCENT:
        mixed = [(low, high) for low, high in steps if high > 1 and 0 < low * OTHER_UNIT < high]
        if not mixed:
            return PERCENT
        raise TapereaderError(
            f"{mixed[0][0]:g} and {mixed[0][1]:g} follow each other, and look like rates in two "
            "units. Mend one, or if all are in percent, head the column `percent`."
        )
    looks_like_percent = (from_fred and not is_known) or (
        in_hundredths and len(steps) > FEW_CHANGES
    )
    if largest <= HIGHEST_FRACTION and not looks_like_percent:
        return 1.0
    raise TapereaderError(
        f"the rates do not say their unit, and the largest, {largest:g}, could be read two ways. "
        "Name their column `percent` if 5% is written as 5, `fraction` if as 0.05, or `bps`."
    )
