import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML
from typer.testing import CliRunner

from tapereader.cli import app
from tapereader.errors import TapereaderError
from tapereader.params.schedule import ScheduleParams
from tapereader.params.sources import Spelling
from tapereader.pipeline import freshness, paths
from tapereader.signals.holdings import read_holdings
from tapereader.signals.log import entry_files
from tapereader.signals.orders import plan_orders
from tapereader.signals.records import Signals
from tapereader.storage import write_text
from tests.signals.scenes import market, signal


@pytest.mark.parametrize(
    ("weights", "held", "cash", "lot", "orders", "left"),
    [
        ((0.5, 0.25), {}, 10_000, 1, (50, 83), 2510),
        ((0.5, 0.25), {"A": 100}, 0, 1, (-50, 83), 2510),
        ((0.5, 0.25), {}, 10_000, 20, (40, 80), 3600),
        ((0, 0), {"A": 2.5}, 0, 1, (-2.5, 0), 250),
        ((-1, 0), {"A": 100}, 0, 1, (-200, 0), 20_000),
        ((1 / 3, 0), {"A": 10}, 2000, 1, (0, 0), 2000),
        # Half a share of A cannot be sold, so there is no cash for B.
        ((0.5, 0.5), {"A": 1}, 0, 1, (0, 0), 0),
    ],
)
def test_worked_orders(weights, held, cash, lot, orders, left):
    wanted = signal(A=round(weights[0], 12), B=weights[1])
    found = plan_orders(market(), wanted, held, cash, lot)
    assert (tuple(found.shares.values()), found.cash) == (orders, left)


def test_costs_are_set_aside_and_an_asset_with_no_price_is_not_traded():
    found = plan_orders(market(cost=0.01), signal(A=1, B=0), {}, 10_000, 1)
    assert (found.shares["A"], found.cash) == (99, 0)
    found = plan_orders(market(unquoted=["B"]), signal(A=1, B=0), {"B": 100}, 1000, 1)
    assert found.shares == {"A": 10, "B": 0}


@given(st.integers(0, 10_000), st.sampled_from([0.001, 1, 100]), st.sampled_from([0, 0.0025]))
def test_orders_are_whole_lots_near_the_target_and_never_borrow(seed, lot, cost):
    random, names = np.random.default_rng(seed), list("ABCDE")
    prices, weights = random.uniform(1, 500, 5), random.dirichlet(np.ones(5))
    held = random.integers(0, 50, 5) * 100.0
    closes, holdings = dict(zip(names, prices, strict=True)), dict(zip(names, held, strict=True))
    wanted = signal(**dict(zip(names, weights, strict=True)))
    found = plan_orders(market(closes=closes, cost=cost), wanted, holdings, 1000, lot)
    orders = np.array(list(found.shares.values()))
    assert orders / lot == pytest.approx(np.round(orders / lot))
    assert (held + orders >= 0).all() and orders @ prices <= 1000.01 and found.cash >= 0
    error = np.abs((held + orders) * prices - weights * found.wealth)
    assert error.max() <= 2 * lot * prices.sum() + 2.1 * cost * found.wealth


@pytest.mark.parametrize(
    "text",
    [
        "symbol,shares\nA,1000\nB,2.5\nTotal,1002.5\n",
        "\ufeffMy account\r\n\r\nQuantity;Name;Ticker\r\n600;x;a\r\n;;\r\n2,5;y;B\r\n400;x;A\r\n",
        'SYMBOL,QTY\nA,"1,000"\nB,2.5',
    ],
)
def test_holdings_files_as_people_save_them(text, tmp_path):
    (path := tmp_path / "held.csv").write_bytes(text.encode())
    typed = read_holdings("a = 1000, B=2.5", "AB", Spelling())
    assert read_holdings(str(path), "AB", Spelling()) == typed == {"A": 1000, "B": 2.5}


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text("{markets: {m: {source: arch}}, agents: {}, runs: {}}")
    both = {"pg": signal(A=0.5, B=0.25), "ucrp": signal(True, "baseline", A=0.5, B=0.5)}
    signals = Signals(markets={"one": market(both), "two": market(simulated=True)})
    write_text(paths.SIGNALS, signals.model_dump_json())
    monkeypatch.setattr(freshness, "fresh_signals", lambda _: Signals.load(paths.SIGNALS))
    return lambda line: CliRunner().invoke(app, f"signal {line}", catch_exceptions=False).output


def test_the_command_shows_positions_verdicts_staleness_and_orders(command):
    shown = command("")
    assert re.search(r"pg +no evidence +A 50.0%, B 25.0%, cash 25.0%", shown)
    assert "(no new order)" in shown and "simulated" in shown
    assert "Stale: the last bar is 2024-03-01" in shown
    shown = command("--market one --holdings A=100")
    assert re.search(r"A +sell 50 .*\n +B +buy 83 ", shown) and "no evidence that pg" in shown


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--cash 5", "Give --market: one, two"),
        ("--market on", "Did you mean 'one'"),
        ("--strategy ucpr", "Did you mean 'ucrp'"),
        ("--market one --cash -5", "nothing to invest"),
        ("--market one --cash nan", "nothing to invest"),
        ("--market one --holdings AA=1", "does not trade"),
        ("--market one --holdings A=1,000", "'000' is not a holding"),
        ("--market one --holdings missing.csv", "no file"),
        ("--market one --holdings params.yaml", "params.yaml"),
    ],
)
def test_the_command_names_what_is_wrong(command, line, message):
    with pytest.raises(TapereaderError, match=message):
        command(line)


def test_the_commands_and_schedules_in_the_docs_work(command):
    docs = Path(__file__).parents[2] / "docs"
    text = "".join(
        (docs / f"{page}.md").read_text() for page in ("signals", "scheduling", "scaling")
    )
    bull = market({"pg": signal(AAPL=0.5, MSFT=0.5)}, {"AAPL": 100, "MSFT": 30})
    futures = market({"pg": signal(GOLD=1, SP500=-1)}, {"GOLD": 1, "SP500": 1}, futures=True)
    write_text(paths.SIGNALS, Signals(markets={"bull": bull, "futures": futures}).model_dump_json())
    Path("values.csv").write_text("symbol,contract_value\nGOLD,200000\nSP500,250000\n")
    Path("dvc.yaml").touch()
    lines = re.findall(r"(?m)^tapereader signal(.*)", text)
    assert len(lines) > 3 and all("as of the close" in command(line) for line in lines)
    assert len(entry_files(paths.forward_log("bull"))) == 1
    assert f"```csv\n{Path('orders.csv').read_text()}```" in text
    schedules = re.findall(r"(?m)^schedule: (.*)", text)
    assert len({ScheduleParams.parse(YAML(typ="safe").load(one)) for one in schedules}) == 3
