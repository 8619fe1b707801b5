"""The prices as a witness to what a file says of its splits and dividends.

Each of those is a claim that on one bar the price fell by a known amount, at no loss to its
holder. Claims and falls are logarithms here: a 2:1 split claims log 2, and a reverse split a
negative fall. Of two readings of a bar, the prices favour the one nearer to the fall that they
show, by odds that depend on how much the asset usually moves.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from tapereader.prices.evidence import Evidence
from tapereader.prices.sessions import DAILY, previous_close, spacing

EVENTS = ("split", "past_split", "dividend", "capital_gain")
ARITHMETIC = 1e-13
"""A change this small comes from adding and subtracting logarithms."""
SAME_PRICE = 1e-9
"""Prices this close differ only by the arithmetic done on them."""
ROUNDING = 5e-4
"""Two prices this close are one price, written twice."""
CENT = 0.01
"""An adjusted close that is rounded to this can be out by a large share of a low price."""
AGREEMENT = 0.002
"""Two accounts of a dividend that differ by less than this share of the price are one."""
MATERIAL = 0.02
"""Two readings of a return that differ by this much cannot both be let pass."""
DECISIVE = np.log(1000)
"""The log odds at which the prices overturn what a file is presumed to mean."""
SHARE_THAT_SHOWS = 2 / 3
"""Prices fall by less than a dividend, because of taxes and stale quotes."""
QUIETEST, WILDEST = 0.003, 0.1
"""The least usual move, and the most that one day adds to it."""


class Falls:
    """How far each of some sorted bars lies below the close before it, less what is `explained`."""

    def __init__(self, evidence: Evidence, explained: np.ndarray | float = 0) -> None:
        self.evidence, self.bars, self._explained = evidence, evidence.bars, explained

    @cached_property
    def before(self) -> np.ndarray:
        return previous_close(self.bars)

    @cached_property
    def at_open(self) -> np.ndarray:
        return np.log(self.before / self.bars["open"].to_numpy()) - self._explained

    @cached_property
    def at_close(self) -> np.ndarray:
        return np.log(self.before / self.bars["close"].to_numpy()) - self._explained

    @cached_property
    def size(self) -> np.ndarray:
        """The open has less noise in it than the close, but is more often stale."""
        return (self.at_open + self.at_close) / 2

    @cached_property
    def usual(self) -> np.ndarray:
        moves = np.minimum(np.abs(self.size), WILDEST)
        return np.maximum(self.evidence.nearby_mean(moves), QUIETEST)

    @cached_property
    def telling(self) -> np.ndarray:
        """A first bar shows no fall, and nor does one that only repeats the close before it."""
        high, low = (self.bars[name].to_numpy() for name in ("high", "low"))
        return ~np.isnan(self.before) & ((high != self.before) | (low != self.before))

    @cached_property
    def coarse(self) -> np.ndarray:
        """Weekly or longer bars, which hold their events inside them."""
        return is_coarse(self.bars)

    def odds(self, claim: np.ndarray, rival: np.ndarray | float = 0) -> np.ndarray:
        """The log odds for `claim` against `rival`, if moves have a Laplace distribution."""
        nearer_by = np.abs(self.size - rival) - np.abs(self.size - claim)
        return np.where(self.telling, nearer_by / self.usual, 0)

    def odds_that_it_shows(self, claim: np.ndarray) -> np.ndarray:
        return self.odds(SHARE_THAT_SHOWS * claim)

    def weigh(self, odds: np.ndarray, alike: np.ndarray) -> np.ndarray:
        """For events that are `alike`, the odds of each, its symbol's or its file's.

        A small dividend is lost in a day's move, but a vendor treats many the same way. The
        narrowest evidence that is decisive counts, and otherwise the symbol's.
        """
        own = np.where(alike, odds, 0)
        if not alike.any():
            return own
        symbols = self.evidence.of_symbol(own)
        levels = [own, symbols, self.evidence.of_file(own)]
        return np.select([np.abs(each) > DECISIVE for each in levels], levels, symbols)


def is_coarse(bars: pd.DataFrame) -> np.ndarray:
    return bars["symbol"].map(spacing(bars) > DAILY).to_numpy(bool)


def listed(bars: pd.DataFrame, name: str) -> np.ndarray:
    """A column of events, with 0 where there is none."""
    return np.nan_to_num(bars[name].to_numpy()) if name in bars else np.zeros(len(bars))


def around(bars: pd.DataFrame, at: int, reach: int) -> np.ndarray:
    """The positions of the bars of one symbol that lie within `reach` of `at`."""
    symbol = bars["symbol"].array.codes
    near = np.arange(max(at - reach, 0), min(at + reach + 1, len(bars)))
    return near[symbol[near] == symbol[at]]
