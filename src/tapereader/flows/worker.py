"""What runs on a Dask worker. A worker outlives edits, and may serve several studies."""

import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from distributed import get_worker

from tapereader.errors import TapereaderError
from tapereader.flows import processes
from tapereader.flows.shipping import Shipment, unpacked
from tapereader.params.strategies import choose_strategy
from tapereader.pipeline.code import code_hash
from tapereader.plugins.blame import is_installed, own_lines
from tapereader.plugins.fingerprint import fingerprint, source_files

_ONE_STUDY = Lock()
"""A process has one current folder and one set of modules, however many threads it has."""
_installed_fingerprint = cache(fingerprint)
"""A package stays as it was imported, even once a newer one is installed."""


class Training(NamedTuple):
    run: str
    shipment: Shipment
    """With all that the stage reads."""
    model: str


@cache
def installation() -> str:
    """Equal wherever training gives equal results. Read once, as the code itself is."""
    code = code_hash(["stages.train", "tuning.trial"], ["agents"])[:8]
    return f"training code {code}, TensorFlow {version('tensorflow')}"


def run_if_same(expected: str, function: Callable[[Any], Any], argument: Any) -> Any:
    if (found := installation()) != expected:
        raise TapereaderError(
            f"The worker at {get_worker().address} has {found}, and this machine has {expected}. "
            "Install the same Tapereader on both, and restart the worker."
        )
    try:
        return function(argument)
    except TapereaderError as error:
        message = str(error)
    raise TapereaderError(message)  # Without its cause, whose class may exist only on this worker.


def train(job: Training) -> bytes:
    """Run the very stage that `dvc repro` would, in a folder that holds only its inputs."""
    with unpacked(job.shipment.files, get_worker().local_directory) as study:
        if job.shipment.fingerprints:
            with _entered(study):
                _refuse_other_code(job.shipment)
        stage = "tapereader.cli:main", "stage", "train", job.run
        processes.run(*stage, say=lambda line: None, cwd=study)
        return (study / job.model).read_bytes()


def score(trial: Callable[[Any], Any], shipment: Shipment, settings: dict[str, Any]) -> Any:
    """In the worker's own process, which then imports TensorFlow once for a whole search."""
    if not (shipment.fingerprints or shipment.files):
        return trial(choose_strategy(settings))
    with unpacked(shipment.files, get_worker().local_directory) as study, _entered(study):
        _refuse_other_code(shipment)
        with _forgetting_users_modules(), own_lines(" and ".join(shipment.fingerprints)):
            return trial(choose_strategy(settings))


@contextmanager
def _entered(study: Path) -> Iterator[None]:
    with _ONE_STUDY, chdir(study):
        yield


def _refuse_other_code(shipment: Shipment) -> None:
    for text, expected in shipment.fingerprints.items():
        try:
            found = fingerprint(text) if source_files(text) else _installed_fingerprint(text)
        except TapereaderError:
            found = None
        if found != expected:
            raise TapereaderError(
                f"The worker at {get_worker().address} cannot run {text} as it is here. It needs "
                "the same versions of the packages that it imports, and the same files at any "
                "absolute path. Install them there, and restart the worker."
            )


@contextmanager
def _forgetting_users_modules() -> Iterator[None]:
    """The next trial may be another study's, or follow an edit."""
    before = set(sys.modules)
    try:
        yield
    finally:
        new = sys.modules.keys() - before
        for name in [name for name in new if _is_users(sys.modules[name])]:
            del sys.modules[name]


def _is_users(module: object) -> bool:
    if not (spec := getattr(module, "__spec__", None)):
        return False
    places = [spec.origin] if spec.has_location else spec.submodule_search_locations or []
    return any(not is_installed(Path(place)) for place in places)
