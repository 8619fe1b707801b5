"""What a follower of the forward log would have earned.

A signal is traded at the first bar that began after it was published. So one that was published
late, or about old prices, earns nothing from a move that was already known.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tapereader.baselines import registry
from tapereader.evaluation.metrics import measure
from tapereader.market.market import Market
from tapereader.params.markets import Rules
from tapereader.prices.findings import moment
from tapereader.prices.panel import Panel
from tapereader.signals.log import Entry
from tapereader.signals.records import Forward, ForwardScore
from tapereader.signals.timing import DAY, beginnings, spacing


@dataclass
class _Follower:
    orders: dict[int, np.ndarray] = field(default_factory=dict)
    """By the last bar before the fill. A later publication replaces an earlier one."""
    on_time: int = 0
    late: int = 0


def score_log(entries: Iterable[Entry], panel: Panel, rules: Rules) -> Forward:
    """`entries` are in order of publication."""
    times, begins = panel.timestamps, beginnings(panel.timestamps)
    followers: dict[str, _Follower] = defaultdict(_Follower)
    unscorable, known, is_daily = 0, set(panel.symbols), spacing(times) >= DAY
    for entry in entries:
        published = pd.Timestamp(entry.published.replace(tzinfo=None))
        if is_daily:
            published -= pd.Timedelta(hours=entry.opens.hour, minutes=entry.opens.minute)
        own_fill = int(times.searchsorted(pd.Timestamp(entry.as_of), side="right"))
        fill = max(own_fill, int(begins.searchsorted(published, side="right")))
        if not 0 < fill < len(times):
            continue
        for name, signal in entry.signals.items():
            if any(weight and symbol not in known for symbol, weight in signal.weights.items()):
                unscorable += 1
                continue
            follower = followers[name]
            follower.orders[fill - 1] = np.array([signal.weights.get(s, 0) for s in panel.symbols])
            follower.on_time += fill == own_fill
            follower.late += fill > own_fill
    if not followers:
        return Forward(unscorable=unscorable)
    # Nobody can trade at a close after reading a signal that was made from it.
    rules = rules.model_copy(update={"fill": "next_open"}) if rules.fill == "close" else rules
    market = Market.untrained(panel, rules)
    scores = {name: _score(follower, market) for name, follower in followers.items()}
    return Forward(scores=scores, unscorable=unscorable)


def _score(follower: _Follower, market: Market) -> ForwardScore:
    first = min(follower.orders)
    market = replace(market, start=first)
    decisions = np.full((len(market.test), len(market.panel.symbols)), np.nan)
    decisions[np.array(list(follower.orders)) - first] = list(follower.orders.values())
    passive = market.simulate(registry.decide(registry.passive(market), market))
    return ForwardScore(
        on_time=follower.on_time,
        late=follower.late,
        since=moment(market.panel.timestamps[first + 1]),
        bars=len(market.test) - 1,
        metrics=measure(market.simulate(decisions), market, passive),
        passive_metrics=measure(passive, market, passive),
    )
