"""Training on a real Dask scheduler and workers that share no folder with the study."""

import shutil
import subprocess

import pytest

from tapereader.errors import TapereaderError
from tapereader.flows.cluster import open_cluster
from tapereader.params.schedule import ScheduleParams
from tests.flows import world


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


def test_workers_give_the_bytes_of_dvc_repro_though_one_is_killed(study, finished, cluster):
    address, workers = cluster
    world.edit_params(study, "schedule", scheduler=address)
    for place in ("models", ".dvc/cache/runs"):
        shutil.rmtree(study / place)
    lock = study / "dvc.lock"
    lock.write_text(lock.read_text().replace("train@", "forgotten@"))
    with world.background(study, "tapereader", "refresh", stdout=subprocess.PIPE) as refresh:
        started = world.kill_a_busy_worker(workers)
        output = refresh.stdout.read()
        assert refresh.wait() == 0
    assert started and world.all_ended(started)
    assert output.count("was trained on Dask") == 1
    assert set(world.stages_run(output)) == {"prepare"}
    assert world.results(study) | {"forward": []} == world.results(finished)
