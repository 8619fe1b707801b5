"""A setting that cannot apply is refused, dropped by an upgrade, and left out of the report."""

import re
from pathlib import Path

import pytest

from tapereader.errors import TapereaderError
from tapereader.evaluation.results import Trading
from tapereader.params.idle import drop_idle, in_force, refuse_idle
from tapereader.params.markets import MarketParams, Rules
from tapereader.params.study import load_params
from tapereader.report.sections import provenance
from tapereader.report.study import Scored, Study

ROOT = Path(__file__).parents[2]
FILE, PAIR = "source: file, path: a.csv", "source: yahoo, symbols: [A, B]"
IDLE = [
    ("markets", PAIR, "shorts: true"),
    ("markets", PAIR, "borrow_rate: 0.01"),
    ("markets", "source: simulated, simulation: {assets: 2}", "shorts: true"),
    ("markets", f"{FILE}, shorts: false", "borrow_rate: 0.01"),
    ("markets", FILE, "interval: minute"),
    ("markets", FILE, "simulation: {phi: 0}"),
    ("markets", FILE, "history: rolling"),
    ("markets", PAIR, "path: prices"),
    ("markets", PAIR, "returns: percent"),
    ("markets", "source: simulated", "encoding: gbk"),
    ("markets", "source: simulated", "columns: {close: Wert}"),
    ("markets", "source: cartpole", "cost: 0.01"),
    ("markets", "source: cartpole", "shorts: false"),
    ("agents", "algorithm: dqn", "temperature: 2"),
    ("agents", "algorithm: dqn, exploration: greedy", "epsilon: 0.1"),
    ("agents", "algorithm: dqn, preset: cartpole", "sparsity: 0.2"),
    ("agents", "algorithm: ppo", "target_kl: 0.1"),
    ("agents", "algorithm: ppo, objective: adaptive_kl", "clip: 0.1"),
    ("agents", "algorithm: pg, noise_sigma: 0", "noise_theta: 1"),
    ("agents", "algorithm: tilt, bound: 1", "anchor: inverse_volatility"),
]


def study(section, entry):
    entries = {"markets": "source: arch", "agents": "algorithm: pg"} | {section: entry}
    return "".join(f"{name}:\n  x: {{{own}}}\n" for name, own in entries.items()) + "runs: {}\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "params.yaml"


@pytest.mark.parametrize(("section", "rest", "setting"), IDLE)
def test_an_idle_setting_is_refused_and_can_be_dropped(path, section, rest, setting):
    key = setting.partition(":")[0]
    path.write_text(study(section, f"{rest}, {setting}"))
    with pytest.raises(TapereaderError, match=rf"{section}.x: `{key}` does nothing"):
        load_params(path)
    assert drop_idle(path) == [f"{section}.x.{key}"]
    assert path.read_text() == study(section, rest)
    assert key not in in_force(getattr(load_params(path), section)["x"])


@pytest.mark.parametrize(
    ("section", "entry"),
    [
        ("markets", f"{PAIR}, shorts: false, borrow_rate: 0, history: expanding, columns: {{}}"),
        ("markets", f"{FILE}, interval: daily, borrow_rate: 0.01, folds: 2, history: rolling"),
        ("markets", "source: cartpole, cost: 0.00025, test: 1y, shorts: true"),
        ("agents", "algorithm: dqn, preset: cartpole, temperature: 0.01, sparsity: 0"),
    ],
)
def test_defaults_and_settings_in_force_pass(path, section, entry):
    path.write_text(study(section, entry))
    assert load_params(path) and drop_idle(path) == []


def test_a_portfolio_known_only_from_its_prices_refuses_shorts_too(path):
    path.write_text(study("markets", f"{FILE}, shorts: true, borrow_rate: 0.01"))
    rules = load_params(path).markets["x"].part(Rules)
    refuse_idle(rules, assets=1)
    with pytest.raises(TapereaderError, match=r"(?s)`shorts`.*long-only.*`borrow_rate`"):
        refuse_idle(rules, assets=3)
    refuse_idle(MarketParams.parse({"source": "arch"}).part(Rules), assets=3)
    assert drop_idle(path) == ["markets.x.shorts"]
    assert drop_idle(path, {"x": 3}) == ["markets.x.borrow_rate"]


def test_dropping_keeps_every_comment(path):
    path.write_text(
        """# top
markets:
  first:
    path: old # where they were
    # the vendor
    source: yahoo
    symbols: ["000001"] # quoted
    simulation:
      phi: 0.1 # small

  # the second
  second:
    source: arch
    symbols:
    - SP500
    history: rolling
# the agents
agents: {}
runs: {}
"""
    )
    assert len(drop_idle(path)) == 3
    assert (
        path.read_text()
        == """# top
markets:
  first:
              # where they were
    # the vendor
    source: yahoo
    symbols: ["000001"] # quoted
               # small

  # the second
  second:
    source: arch
    symbols:
    - SP500
# the agents
agents: {}
runs: {}
"""
    )


def test_a_merged_setting_stays_where_it_applies(path):
    path.write_text(
        """markets:
  pair: &pair {source: yahoo, symbols: [A, B], borrow_rate: 0.02}
  one: &one {<<: *pair, symbols: [A], shorts: true}
  twin: *one
  three: {<<: *one, symbols: [A, B, C]}
agents: {}
runs: {}
"""
    )
    drop_idle(path)
    markets = load_params(path).markets
    assert [own.borrow_rate for own in markets.values()] == [0, 0.02, 0.02, 0]
    assert markets["one"].shorts and len(markets["three"].symbols) == 3
    assert drop_idle(path) == []


@pytest.mark.parametrize("name", ["default", "papers"])
def test_the_ready_made_studies_have_nothing_to_drop(path, name):
    text = (ROOT / f"src/tapereader/templates/studies/{name}.yaml").read_text()
    path.write_text(text)
    assert drop_idle(path) == [] and path.read_text() == text


def test_the_report_lists_only_what_is_in_force(path):
    path.write_text(study("markets", FILE))
    params = load_params(path)
    scores = Trading.model_construct(symbols=["A", "B"])
    section = provenance.params(
        Study(params, [Scored("x", params.markets["x"], scores, [], {})], [])
    )
    assert "cost: 0.00025" in section.listing
    assert not re.search("shorts|borrow_rate|interval|simulation|algorithm", section.listing)
