"""From what a strategy wants to hold to the orders that it places."""

import numpy as np

from tapereader.baselines.universe import with_cash
from tapereader.market.market import Market


def place_orders(market: Market, bars: range, wanted: np.ndarray, every: int = 0) -> np.ndarray:
    """Order `wanted` when it changes and `every` so many bars; repeat it while the market bars it.

    Other rows are NaN, so positions drift and a short is not rebalanced. A market's own
    rebalancing days take the place of `every`.
    """
    orders, days = np.full(wanted.shape, np.nan), rebalancing_rows(market, bars)
    wanted, rows = wanted[days], np.arange(len(days))
    due = (np.diff(wanted, axis=0, prepend=np.nan) != 0).any(axis=1)
    if every:
        due[:: every if market.rules.rebalance == "bar" else 1] = True
    tape = market.tape.at(bars.start + days)
    if tape.no_buy is not None:
        last_due = np.maximum.accumulate(rows * due)
        involved = (wanted != 0) | (wanted[np.maximum(last_due - 1, 0)] != 0)
        barred = (involved & (tape.no_buy | tape.no_sell)).any(axis=1)
        # Row t of the tape is known only at close t+1, hence the shift.
        last_free = np.maximum.accumulate(np.where(barred, -1, rows))
        due = last_due > np.append(-1, last_free[:-1])
    orders[days[due]] = wanted[due]
    return orders


def rebalancing_rows(market: Market, bars: range) -> np.ndarray:
    """The places in `bars` at which orders may be placed."""
    if market.rules.rebalance == "bar":
        return np.arange(len(bars))
    return np.flatnonzero(market.mandate.due[bars.start : bars.stop])


def rebalancing_period(market: Market, bars: range) -> int:
    """The usual number of bars from one order to the next."""
    gaps = np.diff(rebalancing_rows(market, bars))
    return round(gaps.mean()) if len(gaps) else len(bars)


def hold_the_best(market: Market, scores: np.ndarray, band: np.ndarray | float) -> np.ndarray:
    """Put everything where the score is highest, but move only for a gain of `band` a trade.

    `scores` is (bars, assets), NaN for what cannot be held. Cash scores 0, a short the negative.
    `band` is one number, or one for each asset.
    """
    assets = scores.shape[1]
    options = np.hstack([scores, -scores]) if market.allows_shorts else scores
    options = np.where(np.isnan(options), -np.inf, options)
    cash = options.shape[1]
    bands = np.resize(band, cash)
    leaders, leading = (options - bands).argmax(axis=1), (options - bands).max(axis=1)
    band_of = [*bands.tolist(), 0.0]
    # Where cash is not wanted, it still beats an asset that cannot be held.
    cash_score = 0.0 if market.holds_cash else np.finfo(float).min
    score_of = with_cash(options, cash_score).item
    held, choices = cash, []
    for bar, (leader, score) in enumerate(zip(leaders.tolist(), leading.tolist(), strict=True)):
        # Selling is one trade and buying another.
        stay = score_of(bar, held) + band_of[held]
        if max(score, cash_score) > stay:
            held = leader if score > cash_score else cash
        choices.append(held)
    long = np.eye(assets)
    weights = np.vstack([long, *([-long] if market.allows_shorts else []), np.zeros(assets)])
    return weights[choices]
