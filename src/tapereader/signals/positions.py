"""The next positions: the backtest's own last decisions, not a second run of the policy."""

import datetime as dt

import numpy as np

from tapereader.evaluation.decisions import DECIMALS
from tapereader.evaluation.results import Strategy, Trading
from tapereader.params.markets import MarketParams
from tapereader.prices.findings import moment
from tapereader.prices.panel import Panel
from tapereader.signals.records import BASELINE, Forward, MarketSignals, Signal
from tapereader.signals.timing import end_of_next_bar

LIVE_SOURCES = ("file", "yahoo", "tiingo")


def next_positions(
    scores: Trading, panel: Panel, settings: MarketParams, forward: Forward
) -> MarketSignals:
    expires = end_of_next_bar(panel.timestamps)
    # `end` is kept whole, so the market is over once the next bar would end after that day.
    ended = settings.end and dt.datetime.fromisoformat(settings.end) + dt.timedelta(1) < expires
    verdicts = {name: agent.verdict.outcome for name, agent in scores.agents.items()}
    closes = dict(zip(panel.symbols, panel.marks[-1].tolist(), strict=True))
    return MarketSignals(
        as_of=moment(panel.timestamps[-1]),
        expires=expires,
        closes=closes,
        unquoted=np.array(panel.symbols)[~panel.quoted[-1]].tolist(),
        cost=settings.cost,
        simulated=settings.source == "simulated",
        live=settings.source in LIVE_SOURCES and not ended,
        signals={
            name: _signal(strategy, scores.symbols, verdicts.get(name, BASELINE))
            for name, strategy in scores.strategies.items()
            if not strategy.hindsight
        },
        forward=forward,
    )


def _signal(strategy: Strategy, symbols: list[str], verdict: str) -> Signal:
    order = strategy.last_decision
    weights = (strategy.holdings if order is None else order).round(DECIMALS) + 0.0
    named = dict(zip(symbols, weights.tolist(), strict=True))
    return Signal(weights=named, holds=order is None, verdict=verdict)
