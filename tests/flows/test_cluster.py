"""Work on a real Dask scheduler and workers that share no folder with the study."""

import shutil
import subprocess
from contextlib import nullcontext
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from tapereader.errors import TapereaderError
from tapereader.flows import pipeline, remote_training
from tapereader.flows.cluster import open_cluster
from tapereader.flows.locks import study_lock
from tapereader.flows.remote_tuning import executor_on_cluster
from tapereader.params.schedule import ScheduleParams
from tapereader.params.study import Params, load_params
from tapereader.pipeline import paths
from tapereader.plugins.loading import load
from tapereader.storage import write_text
from tests.flows import world
from tests.markets import market_of, panel_of, planted_closes


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with world.dask_cluster(tmp_path_factory.mktemp("dask")) as found:
        yield found


def test_map_keeps_its_order_and_a_worker_with_other_code_is_refused(cluster):
    with open_cluster(ScheduleParams(scheduler=cluster[0])) as dask:
        assert list(dask.map(abs, [-3, 1, -2])) == [3, 1, 2]
        dask._installation = "another"
        with pytest.raises(TapereaderError, match="Install the same Tapereader"):
            list(dask.map(abs, [1]))


def call_on_workers(address, reference, meanwhile=lambda: None):
    """What a plug-in returns in a batch of trials. A rule stands in, as it trains nothing."""
    params = Params.parse(
        {
            "markets": {"toy": {"source": "simulated"}},
            "agents": {"mine": {"rule": reference}},
            "runs": {"run": {"market": "toy", "agent": "mine"}},
            "schedule": {"scheduler": address},
        }
    )
    with executor_on_cluster("run", params) as execute:
        meanwhile()
        return set(execute(lambda settings: load(settings.rule)(), [params.agents["mine"]] * 4))


def test_a_trial_has_the_side_files_as_they_were_when_the_search_began(cluster, tmp_path):
    (file := tmp_path / "costs.csv").write_text("symbol,cost\nS00,0.004\n")
    params = Params.parse(
        {
            "markets": {"toy": {"source": "simulated", "instruments": file}},
            "agents": {"mine": {"rule": "ucrp"}},
            "runs": {"run": {"market": "toy", "agent": "mine"}},
            "schedule": {"scheduler": cluster[0]},
        }
    )
    market = market_of(panel_of(planted_closes(300)), "50", instruments=file)
    trial = partial(lambda market, settings: market.tape.cost.max(), market)
    with executor_on_cluster("run", params) as execute:
        file.unlink()
        assert list(execute(trial, [params.agents["mine"]])) == [0.004]


def write(files):
    for name, text in files.items():
        write_text(Path(name), text)


@pytest.mark.parametrize(
    ("reference", "place"),
    [("rules.py:rule", "."), ("../shared/rules.py:rule", "../shared"), ("rules:rule", ".")],
)
def test_workers_run_each_studys_own_code_as_it_is_now(
    cluster, tmp_path, monkeypatch, reference, place
):
    rule = "def rule():\n    from tools import level\n    return level.read()\n"
    level = "def read():\n    return {} + int(open('extra.txt').read())\n"
    for study, number in (("a", 1), ("b", 2), ("a", 3)):
        (folder := tmp_path / study / "study").mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(folder)
        write({f"{place}/rules.py": rule, f"{place}/tools/level.py": level.format(number)})
        write({"extra.txt": "10"})
        edit = lambda: write({f"{place}/tools/level.py": level.format(9)})  # noqa: E731
        assert call_on_workers(cluster[0], reference, meanwhile=edit) == {number + 10}


def test_a_linked_file_comes_with_its_neighbours(cluster, tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    monkeypatch.chdir(tmp_path / "study")
    write({"../lib/mine.py": "from helper import rule", "../lib/helper.py": "rule = lambda: 7"})
    Path("rules.py").symlink_to("../lib/mine.py")
    assert call_on_workers(cluster[0], "rules.py:rule") == {7}


def test_a_failure_on_a_worker_shows_the_users_own_line(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"rules.py": "class Mine(Exception): ...\ndef rule():\n    raise Mine('no luck')\n"})
    with pytest.raises(TapereaderError, match=r'"rules.py", line 3, in rule\n +raise Mine\('):
        call_on_workers(cluster[0], "rules.py:rule")


def test_a_worker_with_other_files_at_an_absolute_path_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"rules.py": "rule = lambda: 1"})
    with pytest.raises(TapereaderError, match=r"cannot run .*rules\.py:rule as it is here"):
        call_on_workers(cluster[0], f"{tmp_path}/rules.py:rule", Path("rules.py").unlink)


CAUTIOUS = """\
from tapereader.agents.algorithms.eiie import EIIE
from tapereader.agents.runtime import tf

from losses import shortfall


class Cautious(EIIE):
    class Settings(EIIE.Settings):
        aversion: float = 0.5

    def loss(self, rewards):
        return self.settings.aversion * shortfall(tf, rewards) - rewards
"""
SHORTFALL = "def shortfall(tf, rewards):\n    return tf.square(tf.minimum(rewards, 0.0))\n"


@pytest.mark.skipif(not find_spec("tapereader.agents.algorithms"), reason="no own algorithms yet")
def test_an_own_algorithm_is_trained_and_tuned_on_workers(study, quick, cluster):
    write({"rules.py": CAUTIOUS, "losses.py": SHORTFALL})
    world.edit_params(study, "agents", "one", algorithm="rules.py:Cautious", aversion=1.0)
    world.edit_params(study, "schedule", scheduler=cluster[0])
    output = world.run(study, "tapereader", "refresh", "--no-fetch")
    assert "first was trained on Dask" in output and "train@first" not in world.stages_run(output)
    assert "Trial 0: Sharpe" in world.run(study, "tapereader", "tune", "first", "--trials", "1")

    write({"losses.py": SHORTFALL.replace("square", "sqare")})
    failed = world.attempt(study, "tapereader", "refresh", "--no-fetch").stdout
    assert 'File "losses.py", line 2, in shortfall' in failed and "Traceback" not in failed


def forget_training(study):
    shutil.rmtree(study / "models")
    lock = study / "dvc.lock"
    lock.write_text(lock.read_text().replace("train@", "forgotten@"))


def test_a_model_in_dvcs_cache_needs_no_training(study, quick):
    models = world.contents(study, "models")
    forget_training(study)
    with study_lock(print):
        pipeline.remove_stale_models(print)
    assert world.contents(study, "models") == models


def test_a_model_is_dropped_if_the_users_dvc_changed_its_inputs_meanwhile(study, monkeypatch):
    def result(future):
        paths.training_set("pair").write_bytes(b"of other settings")
        return b"a model"

    stand_in = SimpleNamespace(submit=lambda *work: "future", wait=list, result=result)
    monkeypatch.setattr(remote_training, "open_cluster", lambda _: nullcontext(stand_in))
    before = world.contents(study, "models"), Path("dvc.lock").read_bytes()
    with study_lock(print):
        remote_training.train_on_cluster(["first"], load_params(), print)
    assert (world.contents(study, "models"), Path("dvc.lock").read_bytes()) == before


def test_workers_give_the_bytes_of_dvc_repro_though_one_is_killed(study, quick, finished, cluster):
    address, workers = cluster
    world.edit_params(study, "schedule", scheduler=address)
    forget_training(study)
    shutil.rmtree(study / ".dvc/cache/runs")
    with world.background(study, "tapereader", "refresh", stdout=subprocess.PIPE) as refresh:
        started = world.kill_a_busy_worker(workers)
        output = refresh.stdout.read()
        assert refresh.wait() == 0
    assert started and world.all_ended(started)
    assert output.count("was trained on Dask") == 1
    assert set(world.stages_run(output)) == {"prepare"}
    assert world.results(study) | {"forward": []} == world.results(finished)
