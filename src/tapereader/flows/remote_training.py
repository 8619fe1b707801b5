"""Stale runs train on a cluster, and DVC records each model as if it had run the stage."""

from collections.abc import Callable
from functools import cache
from io import BytesIO
from pathlib import Path

from ruamel.yaml import YAML

from tapereader.errors import TapereaderError, about
from tapereader.flows import pipeline, users_dvc, worker
from tapereader.flows.cluster import open_cluster
from tapereader.flows.processes import Say
from tapereader.flows.shipping import pack
from tapereader.params.document import read_values
from tapereader.params.study import PARAMS_FILE, Params
from tapereader.pipeline import paths
from tapereader.pipeline.inputs import inputs_of
from tapereader.storage import write_bytes


def train_on_cluster(runs: list[str], params: Params, say: Say) -> None:
    """Keeps every model that arrives, even if another run fails."""
    read, faults = cache(Path.read_bytes), []
    jobs = [_job(run, params, read) for run in runs]
    with open_cluster(params.schedule) as cluster:
        pending = {cluster.submit(f"train {job.run}", worker.train, job): job for job in jobs}
        while pending:
            trained = []
            for future in cluster.wait(pending):
                job = pending.pop(future)
                try:
                    trained.append((job, cluster.result(future)))
                    say(f"{job.run} was trained on Dask.")
                except TapereaderError as error:
                    faults.append(f"runs.{job.run}: {error}")
            _record(trained, params, say)
    if faults:
        raise TapereaderError("\n".join(faults))


def _job(run: str, params: Params, read: Callable[[Path], bytes]) -> worker.Training:
    """The stage itself refuses params or code that do not match the fingerprint sent with them."""
    with about(f"runs.{run}"):
        shipment = pack(run, params)
    shipment.files.update({path.as_posix(): read(path) for path in _inputs(run, params)})
    shipment.files[PARAMS_FILE.name] = _params_of(run, params)
    return worker.Training(run, shipment, paths.model(params.runs[run]).as_posix())


def _inputs(run: str, params: Params) -> list[Path]:
    inputs = inputs_of("train", run, params)
    return [inputs.path, *inputs.upstream]


def _params_of(run: str, params: Params) -> bytes:
    """A worker has no other run's plug-ins, and no use for the webhook's secret address."""
    values, own, text = read_values(PARAMS_FILE), params.runs[run], BytesIO()
    names = {"markets": own.market, "agents": own.agent, "runs": run}
    kept = {
        table: {key: entry for key, entry in values[table].items() if key == name}
        for table, name in names.items()
    }
    YAML().dump(kept, text)
    return text.getvalue()


def _record(trained: list[tuple[worker.Training, bytes]], params: Params, say: Say) -> None:
    """`dvc commit` takes the inputs as it finds them, so a model of other inputs is dropped.

    Only DVC changes them. After a mere edit to params or a plug-in, the next `dvc repro` does.
    """

    def is_current(job: worker.Training) -> bool:
        return all(
            path.is_file() and path.read_bytes() == job.shipment.files[path.as_posix()]
            for path in _inputs(job.run, params)
        )

    while trained:
        users_dvc.wait(say)
        trained = [(job, model) for job, model in trained if is_current(job)]
        for job, model in trained:
            write_bytes(Path(job.model), model)
        stages = [f"train@{job.run}" for job, _ in trained]
        if stages and pipeline.attempt("commit", "--force", *stages, say=say):
            return
