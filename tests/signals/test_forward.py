"""The forward log, and its scoring."""

import datetime as dt
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tapereader.errors import TapereaderError
from tapereader.params.markets import Rules
from tapereader.signals import log
from tapereader.signals.forward import score_log
from tests.markets import panel_of, planted_closes
from tests.signals.scenes import market, signal

NOW = dt.datetime.fromisoformat("2024-03-01T18:30:00-05:00")
# Monday 3 January 2000 to Friday the 7th.
WEEK = panel_of([100, 110, 132, 66, 99], open=[100, 105, 120, 60, 90])
FREE = Rules(cost=0, fill="next_open")


def entry(as_of, published, weight=1, opens="00:00", symbol="S00"):
    signals = {"pg": signal(**{symbol: weight})}
    return log.Entry(format=1, as_of=as_of, published=published, opens=opens, signals=signals)


def test_entries_are_added_and_never_rewritten(tmp_path):
    first = log.append(tmp_path, market(), NOW, "09:30")
    written = first.read_bytes()
    assert log.append(tmp_path, market(), NOW + dt.timedelta(1), "09:30") is None
    revised = market({"pg": signal(A=1, B=0)})
    second = log.append(tmp_path, revised, NOW - dt.timedelta(9), "09:30")  # a clock set back
    assert log.entry_files(tmp_path) == [first, second] and first.read_bytes() == written
    assert log.read_entry(second).published > log.read_entry(first).published == NOW


def test_a_market_that_can_have_no_future_is_not_logged(tmp_path):
    assert log.append(tmp_path, market(live=False), NOW, "00:00") is None
    assert not list(tmp_path.iterdir())


def test_the_first_format_still_opens_and_others_are_named(tmp_path):
    stored = Path(__file__).with_name("entry-format-1.json")
    assert log.read_entry(stored).signals == market().signals
    assert log.read_entry(stored).published == NOW
    for text, message in {'{"format": 2}': "newer", stored.read_text()[:50]: "whole"}.items():
        (path := tmp_path / "1.json").write_text(text)
        with pytest.raises(TapereaderError, match=message):
            log.read_entry(path)


@pytest.mark.parametrize(
    ("published", "opens", "bought_at", "late"),
    [
        ("2000-01-03T18:30-05:00", "00:00", 105, 0),
        ("2000-01-04T08:00-05:00", "09:30", 105, 0),
        ("2000-01-04T08:00-05:00", "00:00", 120, 1),
        ("2000-01-04T09:30-05:00", "09:30", 120, 1),
        ("2000-01-06T23:00+08:00", "09:30", 90, 1),
    ],
)
def test_a_signal_trades_at_the_first_bar_that_began_after_it(published, opens, bought_at, late):
    score = score_log([entry("2000-01-03", published, opens=opens)], WEEK, FREE).scores["pg"]
    assert score.metrics["final_wealth"] == pytest.approx(10_000 * 99 / bought_at, abs=0.01)
    assert (score.on_time, score.late) == (1 - late, late)


def test_signals_published_after_the_prices_are_no_record():
    assert not score_log([entry("2000-01-03", "2024-01-01T00:00Z")], WEEK, FREE).scores


def test_a_revision_counts_only_before_its_bar_and_no_fill_is_at_a_close_already_seen():
    entries = [
        entry("2000-01-03", "2000-01-03T18:00Z", -1),
        entry("2000-01-03", "2000-01-03T19:00Z", 1),
        entry("2000-01-05", "2000-01-06T12:00Z", 0),  # Too late to escape Thursday's fall.
        entry("2000-01-05", "2000-01-05T20:00Z", 1, symbol="GONE"),
    ]
    found = score_log(entries, WEEK, Rules(cost=0.01, fill="close"))
    wealth = found.scores["pg"].metrics["final_wealth"]
    assert wealth == pytest.approx(10_000 * 0.99**2 * 90 / 105, abs=0.01)
    assert found.unscorable == 1


@given(st.integers(0, 999), st.sampled_from(["min", "h", "D", "B", "W-FRI"]), st.booleans())
def test_knowing_every_bar_that_has_begun_gains_nothing(seed, freq, dated_by_end):
    """A cheat publishes the direction of each bar just after it has begun."""
    closes = planted_closes(60, phi=0, seed=seed)[:, 0]
    panel = panel_of(closes, freq, open=np.append(closes[0], closes[:-1]))
    times = panel.timestamps
    begun = times[1:]
    if dated_by_end and freq not in "DB":
        begun = times[:-1] + dt.timedelta(days=3 * (freq == "W-FRI"))
    rises = np.diff(closes) > 0
    entries = [
        entry(str(times[bar]), f"{begun[bar] + dt.timedelta(seconds=1)}Z", int(rose))
        for bar, rose in enumerate(rises)
    ]
    score = score_log(entries, panel, FREE).scores["pg"]
    foreseen = 10_000 * np.prod(np.maximum(closes[1:] / closes[:-1], 1))
    assert score.on_time == 0 and score.metrics["final_wealth"] < 0.99 * foreseen


def published(panel, bar, holds=False, **weights):
    day, signals = f"{panel.timestamps[bar]:%Y-%m-%d}", {"pg": signal(holds, **weights)}
    return log.Entry(format=1, as_of=day, published=f"{day}T22:00Z", opens="00:00", signals=signals)


def test_a_levered_short_is_scored_as_published_with_the_markets_costs_and_benchmark(tmp_path):
    (path := tmp_path / "own.csv").write_text("symbol,cost\nS00,0.01\nS01,0.02\n")
    panel = panel_of([[1, 1], [1, 1], [1, 1], [1.2, 1.1]])
    mandate = {"limits": {"max_weight": 0.1}, "target_volatility": 0.1, "rebalance": "monthly"}
    rules = Rules(instruments=str(path), benchmark="S01", **mandate)
    score = score_log([published(panel, 1, S00=2, S01=-1)], panel, rules).scores["pg"]
    after_costs = 10_000 / (1 + 2 * 0.01 / 0.99 + 0.02)
    assert score.metrics["final_wealth"] == pytest.approx(after_costs * 1.3, abs=0.01)
    # Though it is not a rebalancing day, the benchmark opens with the follower.
    assert score.passive_metrics["final_wealth"] == pytest.approx(10_000 * 0.98 * 1.1)


@pytest.mark.parametrize(("bars", "traded"), [([0, 1, 2], 1), ([1, 2], 1), ([0, 6, 7], 2)])
def test_between_rebalancing_days_a_follower_trades_only_to_catch_up(bars, traded):
    panel, rules = panel_of(np.ones(10)), Rules(cost=0.01, rebalance="weekly")
    entries = [published(panel, bar, bar > 0, S00=1 - n % 2) for n, bar in enumerate(bars)]
    score = score_log(entries, panel, rules).scores["pg"]
    assert score.metrics["final_wealth"] == pytest.approx(10_000 * 0.99**traded)
    assert score.on_time == len(bars)
