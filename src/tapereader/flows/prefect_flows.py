"""The Prefect flows, `refresh` and `rerun`. Each takes the folder of a study."""

import csv
import logging
import re
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import Task, flow, get_client, get_run_logger, runtime
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from tapereader.errors import TapereaderError
from tapereader.flows.update import UNFINISHED, Host, report_kill, update
from tapereader.params.schedule import ScheduleParams
from tapereader.pipeline import paths

MAX_ROWS = 2000
"""Of an artifact. The server refuses large ones, and the files have every row."""


class PrefectHost(Host):
    def __init__(self) -> None:
        self.run_id = runtime.flow_run.id
        for name in ("prefect.task_runs", "prefect.flow_runs"):
            logging.getLogger(name).addFilter(_drop_needless_traceback)

    def say(self, line: str) -> None:
        get_run_logger().info("%s", line)

    def step[T](self, name: str, work: Callable[[], T], schedule: ScheduleParams) -> T:
        return Task(
            work,
            name=name,
            # Checking the same prices again would find the same faults.
            retries=0 if name == "validate" else schedule.retries,
            retry_delay_seconds=schedule.retry_seconds,
            cache_policy=NO_CACHE,
            persist_result=False,
        )()

    def report_success(self, diff: list[dict[str, Any]]) -> None:
        super().report_success(diff)
        with (paths.REPORTS / "signals.csv").open(encoding="utf-8", newline="") as file:
            signals = list(csv.DictReader(file))
        study = re.sub(r"[^a-z0-9]+", "-", Path.cwd().name.lower())
        for name, rows in {"metrics-diff": diff, "signals": signals}.items():
            shown = f"{min(len(rows), MAX_ROWS):,} of {len(rows):,} rows."
            create_table_artifact(rows[:MAX_ROWS], f"{name}-{study}", shown)

    def mark_killed(self, run_id: str) -> None:
        with get_client(sync_client=True) as client, suppress(ObjectNotFound, ValueError):
            state = client.read_flow_run(UUID(run_id)).state
            if state and not state.is_final():
                client.set_flow_run_state(run_id, Crashed(message="It was killed."), force=True)


def _drop_needless_traceback(record: logging.LogRecord) -> bool:
    """The message of a `TapereaderError` says all that the user needs."""
    if record.exc_info and isinstance(record.exc_info[1], TapereaderError):
        record.exc_info = None
    return True


def _report_crash(flow: object, flow_run: FlowRun, state: object) -> None:
    """Prefect calls this if it outlives a killed run. Otherwise the next run tells of the kill."""
    with chdir(flow_run.parameters["study"]), suppress(FileNotFoundError):
        if UNFINISHED.read_text() == str(flow_run.id):
            report_kill(Host())


@flow(on_crashed=[_report_crash])
def refresh(study: str = ".") -> None:
    """Fetch new prices, validate them, rerun what is stale, and publish the signals."""
    with chdir(study):
        update(PrefectHost(), refresh=True)


@flow(on_crashed=[_report_crash])
def rerun(study: str = ".") -> None:
    """After an edit to params.yaml or a file that it names: `refresh`, but with no new prices."""
    with chdir(study):
        update(PrefectHost(), refresh=False)
