from pathlib import Path

import numpy as np
import pytest

from tapereader.commands.tune import tune_run
from tapereader.errors import TapereaderError
from tapereader.evaluation.assess import Search
from tapereader.params.study import load_params
from tapereader.scaffold.choices import Choices
from tapereader.scaffold.folder import create_study
from tapereader.storage import read_json
from tapereader.tuning.overfitting import block_sums
from tapereader.tuning.trial import Score

PARAMS = """\
markets:
  toy: {source: simulated, simulation: {bars: 800}, test: 10%}
  pole: {source: cartpole}
agents:
  dqn: {algorithm: dqn}
  balancer: {algorithm: dqn, preset: cartpole}
runs:
  toy-dqn: {market: toy, agent: dqn}
  pole-dqn: {market: pole, agent: balancer}
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_fresh_study_is_tuned_and_the_winner_written(capsys):
    def later_is_better(_, due):
        for settings in due:
            tried.append(settings)
            returns = np.random.default_rng(len(tried)).standard_normal(64)
            yield Score(len(tried), block_sums(returns).tolist())

    tried = []
    create_study(Path(), Choices())
    Path("params.yaml").write_text(
        "".join(line for line in PARAMS.splitlines(True) if "pole" not in line)
    )
    tune_run("toy-dqn", 5, 0, True, later_is_better)

    assert load_params().agents["dqn"] == tried[4]
    summary = Search.model_validate(read_json(Path("tuning/toy/dqn.json")))
    assert summary.validation_sharpes == [1, 2, 3, 4, 5]
    assert "Best: trial 4" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("run", "message"), [("toy-dnq", "Did you mean 'toy-dqn'"), ("pole-dqn", "has no prices")]
)
def test_runs_that_cannot_be_tuned_are_refused(run, message):
    Path("params.yaml").write_text(PARAMS)
    with pytest.raises(TapereaderError, match=message):
        tune_run(run, 4, 0, False)
