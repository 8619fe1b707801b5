"""Orders for books that are short, levered, limited or in futures."""

import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from tapereader.cli import app
from tapereader.errors import TapereaderError
from tapereader.market.mandate import Mandate
from tapereader.market.ops import BATCH
from tapereader.params.limits import Bounds
from tapereader.params.sources import Spelling
from tapereader.pipeline import freshness
from tapereader.signals.holdings import read_holdings
from tapereader.signals.orders import plan_orders
from tapereader.signals.records import Signals
from tapereader.signals.wording import position
from tests.signals.scenes import market, signal

LEVERED = Bounds(-1.5, 1.5, 2.5)
MANDATES = [
    Bounds(0, 0.15, 1),
    Bounds(0, 0.2, 1, 1),
    Bounds(0.05, 0.3, 1),
    Bounds(-0.2, 0.2, 1.2, 0),
    Bounds(-0.1, 0.5, 1.6, 1),
    Bounds(-1, 1, 4),
]


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.sampled_from(MANDATES), st.sampled_from([1e-8, 1, 10]))
def test_no_rounding_breaks_a_limit(seed, limits, lot):
    rng, names = np.random.default_rng(seed), list("ABCDEFGH")

    def named(values):
        return dict(zip(names, values.tolist(), strict=True))

    prices, costs, wealth = rng.uniform(1, 500, 8), rng.uniform(0, 0.01, 8), 300_000
    held = np.round(rng.normal(0, 0.2, 8) * wealth / prices, rng.integers(2))
    wanted, has_drifted = rng.normal(0.1, 0.6, (1, 8)), rng.random() < 0.3
    weights = Mandate(limits).allow(BATCH, wanted)[0] * rng.normal(1, 0.03 * has_drifted, 8)
    assume(weights.any())
    terms = market(closes=named(prices), costs=named(costs), impact=named(costs / 1000))
    wanted, cash = signal(has_drifted, **named(weights)), wealth - held @ prices
    orders = plan_orders(terms, wanted, named(held), cash, lot, limits)

    traded = np.array(list(orders.shares.values())) * prices
    rate = costs * (1 + np.sqrt(abs(traded)) / 1000)
    cash -= np.where(traded > 0, traded / (1 - rate), traded * (1 - rate)).sum()
    values = held * prices + traded
    after = values / (cash + values.sum())
    assert orders.cash == pytest.approx(cash, abs=0.01)
    assert limits.lowest - 1e-9 <= after.min() and after.max() <= limits.highest + 1e-9
    assert abs(after).sum() <= limits.gross + 1e-9
    one_lot = lot * prices.max() / wealth + 3e-4
    assert has_drifted or abs(after - weights).sum() <= 8 * one_lot
    assert limits.net is None or abs(after.sum() - limits.net) <= 4 * one_lot
    if lot > 1e-8:
        lots = np.where(values * held > 0, traded, values) / prices / lot
        assert lots == pytest.approx(lots.round(), abs=1e-6)


def test_a_sale_is_rounded_up_where_rounding_down_would_leave_it_over_its_cap():
    wanted, account = signal(A=0.15, B=0), ({"A": 20}, 8300, 1)
    assert plan_orders(market(), wanted, *account).shares["A"] == -4
    assert plan_orders(market(), wanted, *account, Bounds(0, 0.15, 1)).shares["A"] == -5


def test_lots_are_rounded_up_where_that_keeps_a_book_neutral():
    wanted, account = signal(A=0.29, B=-0.29), ({}, 1000, 1)
    assert plan_orders(market(), wanted, *account, Bounds(-1, 1, 1)).shares == {"A": 2, "B": -9}
    assert plan_orders(market(), wanted, *account, Bounds(-1, 1, 1, 0)).shares == {"A": 3, "B": -10}


def test_lots_too_large_for_the_limits_are_refused():
    with pytest.raises(TapereaderError, match="smaller --lot"):
        plan_orders(market(), signal(A=0.4, B=0.6), {}, 9000, 100, Bounds(0.4, 0.6, 1))


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_text("{markets: {m: {source: arch}}, agents: {}, runs: {}}")

    def run(line, wanted=None, closes=None, **terms):
        own = market({"pg": wanted or signal(A=1.5, B=-0.3)}, closes, **terms)
        stored = Signals.model_validate_json(Signals(markets={"m": own}).model_dump_json())
        monkeypatch.setattr(freshness, "fresh_signals", lambda _: stored)
        shown = CliRunner().invoke(app, f"signal {line}", catch_exceptions=False).output
        return " ".join(shown.split())

    return run


def rows():
    return list(csv.reader(Path("o.csv").read_text().splitlines()))[1:]


def test_a_trade_through_zero_is_two_orders_and_closing_comes_first(command):
    book = signal(**{"=A": 1.5, "B": -0.3}), {"=A": 100, "B": 30}
    Path("held.csv").write_text("Symbol,Side,Qty\n'=A,Short,20\nB,Long,50.5\n")
    shown = command("--holdings held.csv --cash 10485 --orders o.csv", *book, limits=LEVERED)
    assert "=A cover 20, buy 150 " in shown and "B sell 50.5, short 100 " in shown
    assert "2,000.00 is borrowed" in shown and "gross 180.0%, net 120.0%" in shown
    assert Path("o.csv").read_text() == (
        "symbol,side,quantity,price,value,weight_before,weight_after\n"
        "'=A,cover,20,100,2000.00,-0.200000,0.000000\n"
        "B,sell,50.5,30,1515.00,0.151500,0.000000\n"
        "'=A,buy,150,100,15000.00,0.000000,1.500000\n"
        "B,short,100,30,3000.00,0.000000,-0.300000\n"
    )


def test_the_benchmark_is_exempt_from_the_limits(command):
    terms = {"wanted": signal(A=0.6, B=0.4), "limits": Bounds(0, 0.15, 1)}
    assert "A buy 15 " in command("--cash 10000", **terms)
    assert "A buy 60 " in command("--cash 10000", benchmark="pg", **terms)


def test_futures_use_no_cash_and_are_ordered_by_value_or_in_contracts(command):
    terms = {"futures": True, "unquoted": ["B"], "limits": LEVERED}
    shown = command("--holdings A=2000000 --cash 1e6 --orders o.csv", **terms)
    assert "A sell 500,000 150.0% 2,000,000 1,500,000" in shown and "notional" in shown
    assert "1,000,000.00 stays in cash" in shown
    assert [row[:5] for row in rows()] == [
        ["A", "sell", "", "", "500000.00"],
        ["B", "short", "", "", "300000.00"],
    ]
    Path("own.csv").write_text("symbol,contracts,Contract value\nA,8,250000\nB,0,80000\n")
    command("--holdings own.csv --contract-values own.csv --cash 1e6 --orders o.csv", **terms)
    assert [row[:5] for row in rows()] == [
        ["A", "sell", "2", "250000", "500000.00"],
        ["B", "short", "3", "80000", "240000.00"],
    ]


def test_between_rebalancing_days_only_a_new_or_lagging_account_trades(command):
    terms = {"wanted": signal(True, A=0.5, B=0), "rebalance": "monthly", "rebalances": False}
    assert "not a rebalancing day (`rebalance: monthly`). Place no order" in command("", **terms)
    assert "A buy 50 " in command("--cash 10000 --orders o.csv", **terms) and rows()
    account = "--holdings A=10 --cash 9000 --orders o.csv"
    assert "Place no order" in command(account, **terms) and not rows()
    assert "A buy 40 " in command(f"{account} --catch-up", **terms)


def test_weights_from_a_file_are_marked(command):
    sheet = signal(A=1, B=0).model_copy(update={"unchecked": True})
    assert "no evidence, unchecked" in command("", sheet)
    assert "not checked for looking ahead" in command("--cash 1000", sheet)
    assert "checked" not in command("") + command("--cash 1000")


def test_a_long_short_position_shows_both_sides_and_its_exposure():
    weights = {f"S{n}": (0.3 - n / 100) * (-1) ** n for n in range(11)}
    assert position(signal(**weights), futures=True).endswith(
        "S7 -23.0%, 2 other longs 42.0%, 1 other short -21.0%; gross 275.0%, net 25.0%"
    )


@pytest.mark.parametrize(
    ("line", "futures", "message"),
    [
        ("--orders o.csv", False, "give --cash"),
        ("--cash 5 --lot inf", False, "--lot"),
        ("--cash 5 --orders o.xlsx", False, "ends in .csv"),
        ("--cash 5 --holdings held.csv --orders held.csv", False, "not a file of orders"),
        ("--cash 5 --contract-values A=1", False, "futures: true"),
        ("--holdings A=100000", True, "whole value as --cash"),
        ("--holdings A=3,B=-2 --cash 1e6", True, "numbers of contracts"),
        ("--holdings held.csv --cash 1e6", True, "headed notional"),
        ("--cash 1e6 --contract-values A=1", True, "above 0 for B"),
        ("--cash 1e6 --contract-values A=1,A=2", True, "two contract values"),
    ],
)
def test_the_command_names_what_is_wrong(command, line, futures, message):
    Path("held.csv").write_text("symbol,quantity\nA,3\n")
    with pytest.raises(TapereaderError, match=message):
        command(line, futures=futures)


@pytest.mark.parametrize("short", ["-2,", "2,SHORT", "-2,short", "(2),", "\u22122,"])
def test_a_short_as_brokers_write_it(short, tmp_path):
    (path := tmp_path / "held.csv").write_text(f"symbol,shares,side\nA,{short}\nB,1,long\n")
    assert read_holdings(str(path), "AB", Spelling()) == {"A": -2, "B": 1}
