"""A search's trials, each batch of them run at once on a cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from tapereader.flows import worker
from tapereader.flows.cluster import open_cluster
from tapereader.flows.shipping import pack
from tapereader.params.study import Params
from tapereader.tuning.search import Executor


@contextmanager
def executor_on_cluster(run: str, params: Params) -> Iterator[Executor]:
    """Every trial runs the plug-ins as they are now, whatever is edited during the search."""
    shipment = pack(run, params)

    def execute(trial: Callable[[Any], Any], batch: list[Any]) -> Iterator[Any]:
        # As plain values, since their class may be in a file that the worker has yet to get.
        values = [settings.model_dump() for settings in batch]
        return cluster.map(partial(worker.score, trial, shipment), values)

    with open_cluster(params.schedule) as cluster:
        yield execute
