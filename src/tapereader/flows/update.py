"""One run: fetch, validate, rerun what is stale, publish. The same with Prefect and without."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tapereader.flows import incoming, pipeline, publishing
from tapereader.flows.locks import study_lock
from tapereader.flows.state import STATE
from tapereader.params.schedule import ScheduleParams
from tapereader.params.study import load_params
from tapereader.pipeline import experiments, paths, pipeline_format
from tapereader.records import keeping
from tapereader.storage import write_text

UNFINISHED = STATE / "unfinished"
"""Names the run in progress. If it is there when a run starts, the one before was killed."""


class Host:
    """Runs each step once, in the terminal. Prefect's subclass adds retries and a record."""

    run_id = ""

    def say(self, line: str) -> None:
        print(line, flush=True)

    def step[T](self, name: str, work: Callable[[], T], schedule: ScheduleParams) -> T:
        return work()

    def report_success(self, diff: list[dict[str, Any]]) -> None:
        self.say(f"The study is up to date. Metrics that changed: {len(diff):,}.")

    def mark_killed(self, run_id: str) -> None:
        """Record that an earlier run never finished."""


def update(host: Host, refresh: bool) -> None:
    """With `refresh`, ask the vendors for new prices first."""
    with study_lock(host.say):
        try:
            report_kill(host)
            write_text(UNFINISHED, host.run_id)
            _run_steps(host, refresh)
        except Exception as error:
            publishing.notify(str(error), host.say)
            raise
        finally:
            UNFINISHED.unlink(missing_ok=True)


def report_kill(host: Host) -> None:
    if UNFINISHED.is_file():
        message = "A run was killed before it finished. The next one carries on from there."
        host.say(message)
        host.mark_killed(UNFINISHED.read_text())
        publishing.notify(message, host.say)
        UNFINISHED.unlink()


def _run_steps(host: Host, refresh: bool) -> None:
    pipeline_format.require_current()
    params, before = load_params(), publishing.read_metrics()
    keeping.settle(params, host.say)
    step = partial(host.step, schedule=params.schedule)
    step("fetch", lambda: incoming.fetch(params, refresh))
    step("validate", lambda: incoming.validate(params, host.say))
    if params.schedule.uses_dask:
        step("train", lambda: _train_on_dask(host))
    step("reproduce", lambda: pipeline.reproduce(host.say))
    if experiments.is_experiment():
        host.say(publishing.EXPERIMENT)
    elif step("publish", lambda: publishing.publish(host.say)):
        # The log is an input of the `signals` stage. Settling that now leaves nothing stale.
        step("settle", lambda: pipeline.reproduce(lambda line: None))
    host.report_success(publishing.metrics_diff(before, publishing.read_metrics()))


def _train_on_dask(host: Host) -> None:
    params = load_params()
    runs = {name: run for name, run in params.runs.items() if params.agents[run.agent].learns}
    if not runs:
        return
    pipeline.remove_stale_models(host.say)
    if stale := [name for name, run in runs.items() if not paths.model(run).is_file()]:
        from tapereader.flows.remote_training import train_on_cluster

        train_on_cluster(stale, params, host.say)
