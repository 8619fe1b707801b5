"""Whether a large move that the file does not explain looks like a split.

A split happens overnight, by a round ratio, and trading then goes on as usual. A crash or a jump
brings a wide range and several times the usual turnover.
"""

from typing import Any

import numpy as np
import pandas as pd

from tapereader.prices.falls import SAME_PRICE, is_coarse
from tapereader.prices.sessions import daily_bars, previous_close

RATIOS = np.array([1.5, 2, 2.5, *range(3, 11), 12, 15, 20, 25, 30, 35, 40, 50, 100, 200, 1000])
LARGE_MOVE = 1.38
"""A 3:2 split, less what the market itself may move."""
ANY_RATIO = 2.6
"""From here up, the ratios in use lie too close together to rule a split out."""
SPIKE = 4.5
"""Fivefold, less what the market itself may move in the same bar."""
USUAL_BARS, FEWEST_BARS = 20, 5
"""What is usual is the median of so many bars before. Under the second, little is known of it."""

EXACT, NEAR, FAR = 0.02, 0.04, 0.1
"""By how much a move may miss a round ratio. The last is for an asset that moves a lot."""
SLACK_MOVES = 4
"""Between `NEAR` and `FAR`, it may miss by this many usual moves."""
ROUGH = 0.06
"""A close has a day's trading in it, so it may always miss 3:2 by this, and others by `FAR`."""
ORDINARY_MOVES = 5
"""With no open to go by, a move of up to this many usual ones needs no split to explain it."""

FRANTIC, FRANTIC_AT_ANY_RATIO = 4, 10
"""Turnover times range, each against its usual, from which a move is real."""
IF_EXACT = 1.5
"""It takes this much more where the ratio is exact."""
HEAVY_TURNOVER = 10
"""This many times the usual turnover makes a move real, whatever its range."""
BUSY = 2.25
"""So does this, for a move that is only roughly 3:2. Crashes of that size outnumber splits."""
QUIET, QUIET_MOVE = 2, 0.04
"""Turnover and range below this, in an asset that usually moves less, leave no doubt of a split."""


def fold(ratio: Any) -> Any:
    return np.maximum(ratio, 1 / ratio)


def nearest_split(ratio: Any) -> np.ndarray:
    """The round ratio nearest to that of an old price to a new one."""
    nearest = RATIOS[np.searchsorted(np.sqrt(RATIOS[1:] * RATIOS[:-1]), fold(ratio))]
    return np.where(ratio > 1, nearest, 1 / nearest)


def judge(bars: pd.DataFrame) -> pd.DataFrame:
    """For the first bar of each day, what the move from the day before looks like."""
    days = daily_bars(bars)
    before, coarse = previous_close(days), is_coarse(days)
    facts = pd.DataFrame(
        {
            "move": np.log(days["close"] / before).abs(),
            "range": np.log(days["high"] / days["low"]),
            "volume": days["volume"].where(days["volume"] > 0),
        }
    )
    symbol = days["symbol"]
    earlier = facts.groupby(symbol, observed=True).shift().groupby(symbol, observed=True)
    usual = earlier.rolling(USUAL_BARS, min_periods=1).median().droplevel(0).loc[days.index]

    # A weekly bar holds its split inside it, so that only its close can be compared.
    has_open = (usual["range"] > 0) & ~coarse
    # A high and low that never pass the open and close were filled in from them.
    wicks = facts["range"] > np.log(fold(days["close"] / days["open"])) + SAME_PRICE
    has_range = has_open & wicks.groupby(symbol, observed=True).transform("any")

    ratio = (before / days["open"].where(has_open, days["close"])).fillna(1)
    nearest = nearest_split(ratio)
    miss, size, is_smallest = np.log(fold(ratio / nearest)), fold(ratio), fold(nearest) < RATIOS[1]
    slack = (SLACK_MOVES * usual["move"]).clip(NEAR, FAR)
    slack = slack.where(has_open, slack.clip(lower=ROUGH).where(is_smallest, FAR)).fillna(FAR)
    is_round = (size > LARGE_MOVE) & ((miss < slack) | (size > ANY_RATIO))
    # Hardly anyone splits 2:3, while many a share rises by half.
    is_round &= (ratio > 1) | ~is_smallest | ~(usual["range"] > 0)
    is_known = symbol.groupby(symbol, observed=True).cumcount() > FEWEST_BARS
    is_ordinary = ~has_open & is_known & (facts["move"] < ORDINARY_MOVES * usual["move"])

    turnover = facts["volume"] / usual["volume"] / ratio.clip(lower=1)
    width = (facts["range"] / usual["range"]).where(has_range)
    # The nearer a round ratio and the larger the move, the more it takes to call it real.
    needed = np.where(size > ANY_RATIO, FRANTIC_AT_ANY_RATIO, FRANTIC)
    needed = needed * np.where(miss < EXACT, IF_EXACT, 1)
    heavy = np.where(is_smallest & (miss > EXACT), BUSY, HEAVY_TURNOVER)
    frantic = ((turnover * width).fillna(width**2) > needed) | (turnover > heavy)

    is_plain = (miss < NEAR) & (turnover < QUIET) & (width < QUIET) & (usual["move"] < QUIET_MOVE)
    opens_near = fold(before / days["open"]) < LARGE_MOVE
    return pd.DataFrame(
        {
            "like_split": is_round & ~frantic & ~is_ordinary,
            "beyond_doubt": is_plain | ((size > SPIKE) & (turnover * width).notna()),
            "traded_through": has_range & opens_near & (turnover > FRANTIC),
            "witnessed": has_range,
            "witness": np.select(
                [coarse, has_open],
                ["weekly or monthly bars", "bars with no high or low"],
                "closes alone",
            ),
            "ratio": nearest,
        }
    )
