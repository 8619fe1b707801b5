"""The next positions: the backtest's own last decisions, not a second run of the policy."""

import datetime as dt
from typing import Any

import numpy as np

from tapereader.evaluation.results import Trading
from tapereader.market.mandates import Calendar
from tapereader.market.tape import make_tape
from tapereader.params.markets import MarketParams, Rules
from tapereader.prices.findings import moment
from tapereader.prices.panel import Panel
from tapereader.prices.value_traded import last_quotes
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
    return MarketSignals(
        as_of=moment(panel.timestamps[-1]),
        expires=expires,
        closes=last_quotes(panel),
        unquoted=np.array(panel.symbols)[~panel.traded[-1]].tolist(),
        awaited=awaited(panel) if is_live and not ended else [],
        **_terms(panel, settings.part(Rules)),
        benchmark=scores.passive,
        with_benchmark=next_positions(scores, panel.with_benchmark(), settings, Forward())
        if panel.benchmark
        else None,
        simulated=settings.source == "simulated",
        live=is_live and not ended,
        signals={
            name: _signal(scores, name)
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


def _terms(panel: Panel, rules: Rules) -> dict[str, Any]:
    """What the rules say of an order at the last close."""

    def by_symbol(row: np.ndarray) -> dict[str, float]:
        return dict(zip(panel.symbols, row.tolist(), strict=True))

    due = Calendar.of(panel, rules).due
    terms: dict[str, Any] = {
        "cost": rules.cost,
        "futures": rules.futures,
        "limits": rules.bounds(len(panel.symbols)) if rules.limits else None,
        "rebalance": rules.rebalance,
        "rebalances": due is None or bool(due[-1, 0]),
    }
    if rules.instruments is None and rules.capital is None:
        return terms
    bar = make_tape(panel, rules).at(-1)
    terms["costs"] = by_symbol(np.broadcast_to(bar.cost, len(panel.symbols)))
    if rules.capital and bar.impact is not None:
        terms["impact"] = by_symbol(bar.impact / rules.capital**0.5)
    return terms


def _signal(scores: Trading, name: str) -> Signal:
    strategy, agent = scores.strategies[name], scores.agents.get(name)
    order = strategy.last_decision
    weights = (strategy.holdings if order is None else order).round(DECIMALS) + 0.0
    return Signal(
        weights=dict(zip(scores.symbols_of(name), weights.tolist(), strict=True)),
        holds=order is None,
        verdict=agent.verdict.outcome if agent else BASELINE,
        unchecked=bool(agent and agent.unchecked),
    )
