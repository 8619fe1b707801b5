"""Several bars of a tape as one, for holdings that are left alone between trades."""

import numpy as np

from tapereader.market.ops import Array
from tapereader.market.tape import Tape


def since_fill(tape: Tape, trades: np.ndarray) -> Tape:
    """A tape whose second leg runs from the latest of `trades` to each row's next close.

    `trades` are row numbers, in order, and the first is 0.
    """
    latest = np.searchsorted(trades, np.arange(len(tape.to_fill)), side="right") - 1

    def running(values: np.ndarray) -> np.ndarray:
        sums = np.cumsum(values, axis=0)
        return sums - (sums - values)[trades][latest]

    def compound(growth: np.ndarray | None) -> np.ndarray | None:
        return None if growth is None else np.exp(running(np.log(growth)))

    prices = compound(tape.to_fill * tape.to_close) / tape.to_fill[trades][latest]
    cash, borrow, holding = map(compound, (tape.cash, tape.borrow, tape.holding))

    def interest(rates: Array, fees: Array, own_fees: Array) -> np.ndarray | None:
        """Each bar pays interest on the position as it stood at that bar's fill."""
        if rates is None:
            return None
        at_fill = prices / tape.to_close * (1 if fees is None else fees / own_fees)
        return cash * running(at_fill * rates / cash)

    return Tape(
        None,
        prices,
        cash=cash,
        borrow=borrow,
        holding=holding,
        interest=interest(tape.interest, holding, tape.holding),
        short_interest=interest(tape.short_interest, borrow, tape.borrow),
    )


def between(tape: Tape, bars: np.ndarray) -> Tape:
    """Row k leads from the close of `bars[k]` to that of the next, with a trade at the first."""
    later = since_fill(tape.at(slice(bars[0], None)), bars - bars[0])
    ends = np.append(bars[1:], len(tape.to_fill)) - 1 - bars[0]
    second_leg = {name: v for name, v in later.at(ends)._asdict().items() if np.ndim(v)}
    return tape.at(bars)._replace(**second_leg)
