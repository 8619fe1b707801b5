"""The next positions: the backtest's own last decisions, not a second run of the policy."""

import datetime as dt

import numpy as np

from tapereader.evaluation.results import Performance, Trading
from tapereader.params.markets import MarketParams
from tapereader.prices.findings import moment
from tapereader.prices.panel import Panel
from tapereader.signals.records import BASELINE, Forward, MarketSignals, Signal
from tapereader.signals.timing import calendars, end_of_next_bar
from tapereader.strategies.weights_file import DECIMALS

HALTED_AT_ONCE = 0.1
"""If more than this share of assets lose their bars at once, the bars are late."""


def next_positions(
    scores: Trading, panel: Panel, settings: MarketParams, forward: Forward
) -> MarketSignals:
    is_live = settings.provider.live
    expires = end_of_next_bar(panel, calendars(panel) if is_live else [])
    # `end` is kept whole, so the market is over once the next bar would end after that day.
    ended = settings.end and dt.datetime.fromisoformat(settings.end) + dt.timedelta(
        1
    ) < expires.replace(tzinfo=None)
    verdicts = {name: agent.verdict.outcome for name, agent in scores.agents.items()}
    closes = dict(zip(panel.symbols, panel.marks[-1].tolist(), strict=True))
    return MarketSignals(
        as_of=moment(panel.timestamps[-1]),
        expires=expires,
        closes=closes,
        unquoted=np.array(panel.symbols)[~panel.traded[-1]].tolist(),
        awaited=awaited(panel) if is_live and not ended else [],
        cost=settings.cost,
        simulated=settings.source == "simulated",
        live=is_live and not ended,
        signals={
            name: _signal(strategy, scores.symbols, verdicts.get(name, BASELINE))
            for name, strategy in scores.strategies.items()
            if not strategy.hindsight
        },
        forward=forward,
    )


def awaited(panel: Panel) -> list[str]:
    """The assets that lack the last bar, if they are too many to have been halted."""
    due = panel.listed[-1] & ~panel.closed[-1]
    lacking = due & ~panel.quoted[-1]
    newly = lacking & (panel.quoted[-2] | panel.closed[-2])
    is_late = 2 * lacking.sum() >= due.sum() or newly.sum() > HALTED_AT_ONCE * due.sum()
    return np.array(panel.symbols)[lacking & is_late].tolist()


def _signal(strategy: Performance, symbols: list[str], verdict: str) -> Signal:
    order = strategy.last_decision
    weights = (strategy.holdings if order is None else order).round(DECIMALS) + 0.0
    named = dict(zip(symbols, weights.tolist(), strict=True))
    return Signal(weights=named, holds=order is None, verdict=verdict)
