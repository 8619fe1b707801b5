"""A search's trials, each batch of them run at once on a cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from tapereader.flows import worker
from tapereader.flows.cluster import open_cluster
from tapereader.flows.shipping import as_shipped, pack, side_files
from tapereader.params.study import Params
from tapereader.tuning.search import Executor


@contextmanager
def executor_on_cluster(run: str, params: Params) -> Iterator[Executor]:
    """Every trial has the plug-ins and side files as they are now, whatever is edited later."""
    shipment = pack(run, params)
    shipment.files.update(side_files(params.markets[params.runs[run].market]))

    def execute(trial: Callable[[Any], Any], batch: list[Any]) -> Iterator[Any]:
        # As plain values, since their class may be in a file that the worker has yet to get.
        values = [settings.model_dump() for settings in batch]
        return cluster.map(partial(worker.score, _for_worker(trial), shipment), values)

    with open_cluster(params.schedule) as cluster:
        yield execute


def _for_worker(trial: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A search binds its market to the trial, and its rules name files on this machine."""
    if not isinstance(trial, partial):
        return trial
    (market,) = trial.args
    return partial(trial.func, replace(market, rules=as_shipped(market.rules)))
