"""What a follower of the forward log would have earned.

A signal is traded at the first bar that began after it was published. So one that was published
late, or about old prices, earns nothing from a move that was already known.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from tapereader.baselines import benchmark
from tapereader.evaluation.metrics import measure
from tapereader.market.mandates import Calendar
from tapereader.market.market import Market
from tapereader.market.simulate import Account
from tapereader.params.markets import FeatureParams, Rules
from tapereader.prices.exchanges import zone_of
from tapereader.prices.findings import moment
from tapereader.prices.intervals import DAY
from tapereader.prices.panel import Panel
from tapereader.signals.log import Entry
from tapereader.signals.records import Forward, ForwardScore
from tapereader.signals.timing import beginnings, calendars, openings, spacing

EARLIEST_MIDNIGHT = pd.Timedelta(hours=14)


@dataclass
class _Follower:
    orders: dict[int, np.ndarray] = field(default_factory=dict)
    """By the last bar before the fill. A later publication replaces an earlier one."""
    on_time: int = 0
    late: int = 0
    in_step_since: int = -1
    """The rebalancing bar whose holdings it last traded to."""


class _Beginnings:
    """When a market's bars began, by every clock that says. The earliest counts."""

    def __init__(self, panel: Panel) -> None:
        self.panel, self.is_daily = panel, spacing(panel.instants) >= DAY
        self.times = beginnings(panel.instants)

    def by(self, entry: Entry) -> int:
        """How many bars had begun when the entry was published."""
        panel, published = self.panel, pd.Timestamp(entry.published)
        wall, utc = published.tz_localize(None), published.tz_convert(None)
        if panel.utc is not None:
            return _count(self.times, utc)
        if not self.is_daily:
            zones = map(zone_of, filter(None, set(panel.exchanges)))
            clocks = [wall, *(published.tz_convert(zone).tz_localize(None) for zone in zones)]
            return _count(self.times, max(clocks))
        opens = pd.Timedelta(hours=entry.opens.hour, minutes=entry.opens.minute)
        by_schedule = _count(self.times, wall - opens)
        if leads := panel.clock.utc_leads:
            by_stamps = _count(self.times, utc - pd.Timedelta(seconds=min(leads)))
            by_schedule = by_schedule if opens and min(leads) > 0 else max(by_schedule, by_stamps)
        if self.sessions is None:
            return by_schedule
        is_settled = None not in panel.exchanges and not opens
        return max(_count(self.sessions, utc), 0 if is_settled else by_schedule)

    @cached_property
    def sessions(self) -> pd.DatetimeIndex | None:
        if not (codes := calendars(self.panel)):
            return None
        # A bar on a day that no calendar has is taken to begin with that day's first hour anywhere.
        opens = openings(self.times, codes).to_numpy()
        opens = np.where(np.isnat(opens), self.times - EARLIEST_MIDNIGHT, opens)
        return pd.DatetimeIndex(np.minimum.accumulate(opens[::-1])[::-1])


def _count(beginnings: pd.DatetimeIndex, until: pd.Timestamp) -> int:
    return int(beginnings.searchsorted(until, side="right"))


def score_log(
    entries: Iterable[Entry], panel: Panel, rules: Rules, features: FeatureParams | None = None
) -> Forward:
    """`entries` are in order of publication. `features` are for a benchmark that needs them.

    What was published is traded as it stands: it was under the mandate of its day.
    """
    times, begun = panel.timestamps, _Beginnings(panel)
    followers: dict[str, _Follower] = defaultdict(_Follower)
    panel = panel.with_benchmark()  # Its signals are published too.
    unscorable, known = 0, set(panel.symbols)
    due = Calendar.of(panel, rules).due
    rebalanced = np.arange(len(panel))
    if due is not None:
        rebalanced = np.maximum.accumulate(np.where(due[:, 0], rebalanced, 0))
    for entry in entries:
        own_fill = int(times.searchsorted(pd.Timestamp(entry.as_of), side="right"))
        fill = max(own_fill, begun.by(entry))
        if not 0 < fill < len(times):
            continue
        for name, signal in entry.signals.items():
            if any(weight and symbol not in known for symbol, weight in signal.weights.items()):
                unscorable += 1
                continue
            follower = followers[name]
            # Between rebalancing days, only a follower who is new or missed one has to trade.
            period = int(rebalanced[max(own_fill - 1, 0)])
            rests = due is not None and signal.holds and follower.in_step_since == period
            if not rests or fill - 1 in follower.orders:
                weights = [signal.weights.get(symbol, 0) for symbol in panel.symbols]
                follower.orders[fill - 1], follower.in_step_since = np.array(weights), period
            follower.on_time += fill == own_fill
            follower.late += fill > own_fill
    if not followers:
        return Forward(unscorable=unscorable)
    # Nobody can trade at a close after reading a signal that was made from it.
    rules = rules.model_copy(update={"fill": "next_open"}) if rules.fill == "close" else rules
    market = Market.untrained(
        panel, rules, features if rules.benchmark and not panel.untraded else None
    )
    firsts = {name: min(follower.orders) for name, follower in followers.items()}
    passive = {bar: _benchmark(market, bar, rebalanced[bar]) for bar in set(firsts.values())}
    scores = {name: _score(own, market, passive[firsts[name]]) for name, own in followers.items()}
    return Forward(scores=scores, unscorable=unscorable)


def _benchmark(market: Market, first: int, rebalanced: int) -> Account:
    """From the bar `first`. Like a follower, it opens with what it has held since `rebalanced`."""
    earlier = replace(market, start=int(rebalanced))
    decisions = benchmark.decisions(earlier)
    if waited := first - rebalanced:
        decisions[waited] = earlier.simulate(decisions).weights[waited]
    return replace(market, start=first).simulate(decisions[waited:])


def _score(follower: _Follower, market: Market, passive: Account) -> ForwardScore:
    first = min(follower.orders)
    market = replace(market, start=first)
    decisions = np.full((len(market.test), len(market.panel.symbols)), np.nan)
    decisions[np.array(list(follower.orders)) - first] = list(follower.orders.values())
    return ForwardScore(
        on_time=follower.on_time,
        late=follower.late,
        since=moment(market.panel.timestamps[first + 1]),
        bars=len(market.test) - 1,
        metrics=measure(market.simulate(decisions), market, passive),
        passive_metrics=measure(passive, market, passive),
    )
