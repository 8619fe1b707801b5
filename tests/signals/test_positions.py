import datetime as dt
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tapereader.baselines import benchmark
from tapereader.evaluation.assess import assess_trading
from tapereader.evaluation.results import Results
from tapereader.params.markets import MarketParams
from tapereader.params.study import Params
from tapereader.prices.api import to_bars
from tapereader.prices.closures import STALE_BARS
from tapereader.prices.panel import Panel
from tapereader.report.sections import signals as sections
from tapereader.report.study import Study
from tapereader.signals.forward import score_log
from tapereader.signals.log import Entry
from tapereader.signals.positions import next_positions
from tapereader.signals.records import Forward, Signals, staleness
from tapereader.signals.timing import end_of_next_bar
from tapereader.strategies.strategy import Entrant
from tests.evaluation.scripted import assess, trend_follower
from tests.market.scenes import frame_of
from tests.markets import market_of, panel_of, planted_closes
from tests.signals import scenes

OWN = {"source": "file", "path": "prices.csv"}


@pytest.fixture(scope="module")
def scored():
    market = market_of(replace(panel_of(planted_closes(200, 2)), symbols=("=1+1", "B")), "40")
    return assess(market, {"trend": trend_follower(market)}, ["buy_and_hold", "bcrp"]), market


def positions(scored, forward=None, **settings):
    scores, market = scored
    return next_positions(
        scores, market.panel, MarketParams(**OWN | settings), forward or Forward()
    )


def test_a_strategy_that_holds_signals_its_drifted_weights_and_hindsight_has_no_signal(scored):
    found, panel = positions(scored), scored[1].panel
    growth = panel.marks[-1] / panel.marks[-39]
    held = found.signals["buy_and_hold"]
    assert held.holds and list(held.weights.values()) == pytest.approx(growth / growth.sum())
    assert "bcrp" not in found.signals and found.agents == ["trend"]
    header, row, *_ = Signals(markets={"m": found}).to_csv().splitlines()
    assert header == "as_of,market,strategy,symbol,weight,verdict"
    assert row.startswith("2000-10-06,m,trend,'=1+1,")
    assert row.endswith(scored[0].agents["trend"].verdict.outcome)


@pytest.mark.parametrize(("missing", "weights"), [(1, [0.5, 0.5]), (STALE_BARS, [0, 0.5])])
def test_an_asset_on_holiday_is_still_held_and_one_long_gone_is_not(missing, weights):
    closes = np.ones((200, 2))
    closes[-missing:, 0] = np.nan
    market = market_of(panel_of(closes), "40", cost=0)
    held = positions((assess(market, {}, ["buy_and_hold"]), market)).signals["buy_and_hold"]
    assert held.holds and list(held.weights.values()) == weights


def test_only_a_source_that_can_bring_new_bars_is_live(scored):
    assert positions(scored).live and positions(scored, end="2030-01-01").live
    assert not positions(scored, end="2000-10-07").live
    assert not positions(scored, source="skfolio").live


def test_the_report_shows_the_positions_and_the_record_of_a_dropped_strategy(scored):
    scores, market = scored
    old = {"old": scenes.signal(B=1)}
    entry = Entry(
        format=1, published="2000-10-02T20:00Z", opens="00:00", as_of="2000-10-02", signals=old
    )
    signals = positions(scored, score_log([entry], market.panel, market.rules))
    params = Params.parse(
        {
            "markets": {"m": OWN},
            "agents": {"trend": {"algorithm": "pg"}},
            "runs": {"r": {"market": "m", "agent": "trend"}},
        }
    )
    [shown] = Study.of(params, {"m": Results(scores=scores)}, {"m": signals}).markets
    assert sections.next_positions(shown).table.cells[0][0].text == "trend"
    [[name, since, bars, _, wealth, *_]] = sections.forward_record(shown).table.cells
    assert (name.text, name.aside, since.text, bars.text) == ("old", "dropped", "2000-10-03", "4")
    closes = market.panel.marks[:, 1]
    assert wealth.text == f"{10_000 * (1 - 0.00025) * closes[-1] / closes[-4]:,.0f}"


def sessions(last):
    days = pd.bdate_range("2024-02-01", "2024-03-01").to_numpy()[:, None]
    times = pd.DatetimeIndex((days + np.arange(570, 960).astype("timedelta64[m]")).ravel())
    return times[times <= last]


@pytest.mark.parametrize(
    ("times", "over"),
    [
        (pd.bdate_range(end="2024-02-29", periods=30), "2024-03-02"),
        (pd.bdate_range(end="2024-03-01", periods=30), "2024-03-05"),
        (pd.date_range(end="2024-03-01", periods=30), "2024-03-03"),
        (pd.date_range(end="2024-03-01", periods=30, freq="W-FRI"), "2024-03-09"),
        (sessions("2024-03-01 11:00"), "2024-03-01 11:02"),
        (sessions("2024-03-01 16:00"), "2024-03-04 09:31"),
    ],
)
def test_a_signal_is_stale_once_the_next_bar_should_be_over(times, over):
    over, second = dt.datetime.fromisoformat(over), dt.timedelta(seconds=1)
    panel = replace(panel_of(np.ones(len(times))), timestamps=times)
    market = scenes.market(as_of=times[-1].isoformat(), expires=end_of_next_bar(panel, []))
    assert staleness(market, over - second) is None
    assert staleness(market, over + second).startswith("Stale")


@pytest.mark.parametrize(("bars", "is_monday"), [(201, True), (200, False)])
def test_signals_carry_the_mandate_and_the_costs_of_the_last_bar(bars, is_monday, tmp_path):
    (path := tmp_path / "own.csv").write_text("symbol,cost\nS01,0.002\n")
    rules = {"instruments": str(path), "capital": 1e6, "rebalance": "weekly", "benchmark": "S00"}
    rules["limits"] = {"min_weight": -1, "gross": 2}
    closes = np.exp(np.arange(bars)[:, None] % 2 * [0.01, 0.02])
    market = market_of(panel_of(closes, volume=1e8 / closes), "40", **rules)
    orders = market.orders(np.tile([1.5, -0.5], (len(market.test), 1))).decisions
    held = Entrant(benchmark.decisions(market))
    scores = assess_trading(market, {"S00": held}, {"sheet": Entrant(orders, unchecked=True)}, {})
    found = positions((scores, market), **rules)
    sheet = found.signals["sheet"]
    assert (found.rebalances, sheet.holds, sheet.unchecked) == (is_monday, not is_monday, True)
    assert found.costs == {"S00": 0.00025, "S01": 0.002}
    assert found.impact == pytest.approx({"S00": 0.01 / 1e4, "S01": 0.02 / 1e4})
    assert (found.limits_on("sheet"), found.limits_on("S00")) == ((-1, 2, 2, None), None)
    header, _, short, *_ = Signals(markets={"m": found}).to_csv().splitlines()
    assert header.endswith(",order") and short.endswith(",yes" if is_monday else ",no")
    assert float(short.split(",")[4]) == pytest.approx(-0.5, abs=0 if is_monday else 0.05)


def test_orders_are_priced_at_the_quote_and_not_at_the_adjusted_close(scored, tmp_path):
    scores, market = scored
    bars = frame_of(market.panel).assign(adj_close=lambda own: 0.8 * own["close"])
    to_bars(bars).to_parquet(tmp_path / "clean.parquet")
    panel = Panel.from_bars(pd.read_parquet(tmp_path / "clean.parquet"))
    assert panel.marks[-1] == pytest.approx(0.8 * market.panel.marks[-1])
    closes = next_positions(scores, panel, MarketParams(**OWN), Forward()).closes
    assert list(closes.values()) == pytest.approx(market.panel.marks[-1])
