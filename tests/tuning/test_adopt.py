from pathlib import Path

import pytest

from tapereader.params.study import load_params
from tapereader.tuning.adopt import adopt
from tapereader.tuning.logbook import Logbook
from tapereader.tuning.search import Trial
from tapereader.tuning.trial import Score
from tapereader.tuning.tried import searches_on

PARAMS = """\
markets:
  a: {source: simulated, start: "2009-01-02"} # one
  b: {source: simulated}

agents: # two
  alone: {algorithm: dqn, learning_rate: 1.0e-3} # three
  shared: {algorithm: dqn, seeds: 3}
  shared_a: {algorithm: dqn}
  parent: &parent
    algorithm: dqn
    seeds: 4 # four
  child:
    <<: *parent
    algorithm: double_dqn
  block:
    algorithm: dqn
    learning_rate: 0.5 # five

# six
runs:
  a-alone: {market: a, agent: alone}
  a-shared: &run {market: a, agent: shared}
  b-shared: {<<: *run, market: b}
  a-parent: {market: a, agent: parent}
  a-child: {market: a, agent: child}
  a-block: {market: a, agent: block}
"""
WINNER = {"learning_rate": 3e-05, "hidden": [16, 16]}


@pytest.mark.parametrize(
    ("run", "agent"),
    [
        ("a-alone", "alone"),
        ("a-block", "block"),
        ("a-child", "child"),
        ("a-shared", "shared_a_2"),
        ("b-shared", "shared_b"),
        ("a-parent", "parent_a"),
    ],
)
def test_only_the_tuned_run_changes_and_comments_stay(tmp_path, monkeypatch, run, agent):
    monkeypatch.chdir(tmp_path)
    Path("params.yaml").write_text(PARAMS)
    before = load_params()
    logbook = Logbook(Path("tuning"), before.runs[run].agent)
    logbook.save("key", [Trial(before.agents[logbook.agent], Score(1.5, []))])

    assert adopt(run, WINNER, logbook) == agent

    after, text = load_params(), Path("params.yaml").read_text()
    for name, old in before.runs.items():
        tuned = {"learning_rate": 3e-05, "hidden": (16, 16)} if name == run else {}
        expected = before.agents[old.agent].model_copy(update=tuned)
        assert after.agents[after.runs[name].agent] == expected
    assert all(f"# {word}" in text for word in ("one", "two", "three", "four", "five"))
    assert "# six\nruns:" in text
    assert '"2009-01-02"' in text
    assert Logbook(logbook.folder, agent).load("key") == logbook.load("key") != []
    searches = searches_on(logbook.folder).values()
    assert [sharpe for search in searches for sharpe in search.validation_sharpes] == [1.5]
