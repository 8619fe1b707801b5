from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tapereader.errors import TapereaderError
from tapereader.params.agents import ALGORITHMS, choose_settings, load_algorithm
from tapereader.params.markets import MarketParams
from tapereader.params.study import Params, load_params

ROOT = Path(__file__).parents[2]
STUDY = """
markets:
  amd: {source: skfolio, symbols: [AMD], start: "2009-01-02", cost: 1e-3, fill: close}
agents:
  dqn: {algorithm: dqn, learning_rate: 1e-3}
runs:
  amd-dqn: {market: amd, agent: dqn}
"""


def load(tmp_path, text):
    (tmp_path / "params.yaml").write_text(text)
    return load_params(tmp_path / "params.yaml")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        (
            "learning_rate",
            "learing_rate",
            "agents.dqn: unknown key 'learing_rate'.*'learning_rate'",
        ),
        ("markets:", "market:", "unknown key 'market'. Did you mean 'markets'"),
        ("market: amd", "market: adm", "runs.amd-dqn: unknown market 'adm'. Did you mean 'amd'"),
        ("agent: dqn", "agent: dnq", "unknown agent 'dnq'. Did you mean 'dqn'"),
        ("algorithm: dqn", "algorithm: double-dqn", "Did you mean 'double_dqn'"),
        ("fill: close", "fill: next_opne", "markets.amd.fill.*Did you mean 'next_open'"),
        ("cost: 1e-3", "cost: -1", "markets.amd.cost.*greater than or equal to 0"),
        ("cost: 1e-3", "cost: .nan", "markets.amd.cost"),
        ("rate: 1e-3", "rate: true", "'learning_rate' takes a number"),
        ("cost: 1e-3", "test: 100%", "markets.amd.test.*leaves nothing"),
        ("cost: 1e-3", "test: a year", "not a span"),
        ('"2009-01-02"', "2009-01-02", 'markets.amd.start: put the date in quotes, "2009-01-02"'),
        ("[AMD]", "[000001]", "symbols.0.*Put it in quotes"),
        ("[AMD]", "[AMD, KO]", "dqn trades one asset"),
        ("source: skfolio", "source: cartpole", "needs an agent with `preset: cartpole`"),
        ("learning_rate: 1e-3", "preset: cartpole", "needs an agent without"),
        ("learning_rate: 1e-3", "preset: cartpole, online_steps: 1", "does nothing on CartPole"),
        ("amd-dqn:", "a; rm x:", "use only letters"),
        ("cost: 1e-3", "yardstick: SPY", "unknown key 'yardstick'. Choose from: "),
        ("cost: 1e-3", "window: 5", "'window'. `window` belongs in a market's `features`.$"),
        ("learning_rate: 1e-3", "cost: 0", "`cost` belongs in a market.$"),
        ("learning_rate: 1e-3", "clip: 0.1", "`clip` belongs in a ppo agent.$"),
        ("learning_rate: 1e-3", "seed: 1", "Did you mean 'seeds'. `seed` belongs in a market's"),
        ("markets:", "markets:\n  AMD: {source: arch}", "'AMD' and 'amd' differ only by case"),
        ("agents:", "agents:\n  Dqn: {algorithm: dqn}", "'Dqn' and 'dqn' differ only by case"),
        ("runs:", "runs:\n  AMD-dqn: {market: amd, agent: dqn}", "differ only by case"),
        ("  amd-dqn: {market: amd, agent: dqn}", "", "runs: it is empty.*write {}"),
        ("cost: 1e-3", "cost: 0, cost: 1", "not valid YAML"),
    ],
)
def test_a_fault_is_refused_by_name(tmp_path, right, wrong, message):
    with pytest.raises(TapereaderError, match=message):
        load(tmp_path, STUDY.replace(right, wrong))


def test_yaml_is_read_as_dvc_reads_it(tmp_path):
    market = load(tmp_path, STUDY.replace("[AMD]", "[ON]")).markets["amd"]
    assert (market.symbols, market.cost) == (("ON",), 0.001)


@pytest.mark.parametrize("study", ["params.yaml", "src/tapereader/templates/studies/papers.yaml"])
def test_ready_made_studies_train_ten_seeds(study):
    assert {agent.seeds for agent in load_params(ROOT / study).agents.values()} == {10}


def test_the_default_study_times_every_algorithms_own_defaults():
    agents = load_params(ROOT / "params.yaml").agents
    for name in ALGORITHMS:
        assert agents[name] == choose_settings({"algorithm": name})


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.dates(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


@given(st.sampled_from(sorted(ALGORITHMS)), st.data())
def test_any_value_is_accepted_or_explained(algorithm, data):
    def table(kind):
        return data.draw(
            st.dictionaries(st.sampled_from(sorted(kind.model_fields)), values, max_size=3)
        )

    market = {"source": "simulated"} | table(MarketParams)
    agent = {"algorithm": algorithm} | table(load_algorithm(algorithm).Settings)
    try:
        Params.parse({"markets": {"m": market}, "agents": {"a": agent}, "runs": {}})
    except TapereaderError as error:
        assert str(error).startswith(("markets.m", "agents.a"))
