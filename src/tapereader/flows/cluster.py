"""Work sent to Dask through Prefect's task runner. Workers see none of the study's files."""

import logging
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from distributed import Client, Future, KilledWorker
from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.settings import get_current_settings
from prefect.states import State
from prefect_dask import DaskTaskRunner

from tapereader.errors import TapereaderError
from tapereader.flows.worker import installation, run_if_same
from tapereader.params.schedule import ScheduleParams

LOOPBACK = "127.0.0.1"
_HERE = (LOOPBACK, "localhost", "::1", None)
POLL_SECONDS = 0.25
NO_WORKER_SECONDS = 300
"""How long to wait on a scheduler that has no worker, since the study is locked meanwhile."""


class Cluster:
    def __init__(self, runner: DaskTaskRunner) -> None:
        self._runner = runner
        self._installation = installation()
        self._reports = FlowRunContext.get() is not None and _can_reach_prefect(runner.client)

    def submit(self, name: str, function: Callable[[Any], Any], argument: Any) -> Future:
        work = partial(run_if_same, self._installation, function, argument)
        if not self._reports:
            return self._runner.client.submit(work, pure=False)
        own = Task(_call, name=name, cache_policy=NO_CACHE, persist_result=False)
        return self._runner.submit(own, {"work": work}).wrapped_future

    def wait(self, futures: Iterable[Future]) -> list[Future]:
        """Those that have ended, once any has. Dask gives a dead worker's tasks to another."""
        staffed = time.monotonic()
        while not (ended := [future for future in futures if future.done()]):
            if self._runner.client.nthreads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > NO_WORKER_SECONDS:
                raise TapereaderError(f"Dask has had no worker for {NO_WORKER_SECONDS} seconds.")
            time.sleep(POLL_SECONDS)
        return ended

    def result(self, future: Future) -> Any:
        self.wait([future])
        try:
            outcome = future.result()
        except KilledWorker:
            raise TapereaderError("Every worker that tried it died. Is memory short?") from None
        except CancelledError:
            raise TapereaderError("Dask dropped the work. Is its scheduler running?") from None
        return outcome.result() if isinstance(outcome, State) else outcome

    def map(self, function: Callable[[Any], Any], arguments: Iterable[Any]) -> Iterator[Any]:
        """Like the built-in `map`, with all the calls running at once."""
        return map(self.result, [self.submit("trial", function, one) for one in arguments])


@contextmanager
def open_cluster(schedule: ScheduleParams) -> Iterator[Cluster]:
    """Connect to the schedule's `scheduler`, or run its `workers` here for the block."""
    local = {
        "n_workers": schedule.workers,
        "threads_per_worker": 1,
        "host": LOOPBACK,
        "dashboard_address": f"{LOOPBACK}:0",
        "scheduler_kwargs": {"dashboard": False},
        "memory_limit": 0,
        "silence_logs": logging.ERROR,
    }
    where: dict[str, Any] = (
        {"address": schedule.scheduler} if schedule.scheduler else {"cluster_kwargs": local}
    )
    runner = DaskTaskRunner(**where)
    runner.logger.setLevel(logging.WARNING)
    with runner:
        try:
            runner.client.nthreads()
        except OSError:
            raise TapereaderError(
                f"No Dask scheduler answers at {schedule.scheduler}. Start it, or remove "
                "`scheduler` from `schedule` to train here."
            ) from None
        yield Cluster(runner)


def _call(work: Callable[[], Any]) -> Any:
    return work()


def _can_reach_prefect(client: Client) -> bool:
    """Workers on other machines cannot report to a Prefect server on this one's loopback."""
    if urlsplit(get_current_settings().api.url or "").hostname not in _HERE:
        return True
    return set(client.run(socket.gethostname).values()) == {socket.gethostname()}
