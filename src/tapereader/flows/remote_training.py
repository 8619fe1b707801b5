"""Stale runs train on a cluster, and DVC records each model as if it had run the stage."""

from functools import cache
from io import BytesIO
from pathlib import Path

from ruamel.yaml import YAML

from tapereader.errors import TapereaderError
from tapereader.flows import pipeline, worker
from tapereader.flows.cluster import open_cluster
from tapereader.flows.processes import Say
from tapereader.params.schedule import ScheduleParams
from tapereader.params.study import PARAMS_FILE, Params, load_document, load_params
from tapereader.pipeline import paths
from tapereader.pipeline.inputs import inputs_of
from tapereader.storage import write_bytes


def train_on_cluster(runs: list[str], schedule: ScheduleParams, say: Say) -> None:
    """Keeps every model that arrives, even if another run fails."""
    jobs, faults = _jobs(runs, load_params()), []
    with open_cluster(schedule) as cluster:
        pending = {cluster.submit(f"train {job.run}", worker.train, job): job for job in jobs}
        while pending:
            trained = []
            for future in cluster.wait(pending):
                job = pending.pop(future)
                try:
                    model = cluster.result(future)
                except TapereaderError as error:
                    faults.append(f"runs.{job.run}: {error}")
                    continue
                write_bytes(Path(job.model), model)
                trained.append(job.run)
                say(f"{job.run} was trained on Dask.")
            if trained:
                pipeline.record_trained(trained, say)
    if faults:
        raise TapereaderError("\n".join(faults))


def _jobs(runs: list[str], params: Params) -> list[worker.Training]:
    """The stage itself refuses params that do not match the fingerprint sent with them."""
    document, text, read = load_document(), BytesIO(), cache(Path.read_bytes)
    document.pop("schedule", None)  # Workers have no use for the webhook's secret address.
    YAML().dump(document, text)
    jobs = []
    for run in runs:
        inputs = inputs_of("train", run, params)
        files = {path.as_posix(): read(path) for path in [inputs.path, *inputs.upstream]}
        files[PARAMS_FILE.name] = text.getvalue()
        jobs.append(worker.Training(run, files, paths.model(params.runs[run]).as_posix()))
    return jobs
