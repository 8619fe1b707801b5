"""What runs on a Dask worker."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from distributed import get_worker

from tapereader.errors import TapereaderError
from tapereader.flows import processes
from tapereader.pipeline.code import code_hash


class Training(NamedTuple):
    run: str
    files: dict[str, bytes]
    """All that the stage reads, by path within a study."""
    model: str


def installation() -> str:
    """Equal wherever training gives equal results."""
    code = code_hash(["stages.train", "tuning.trial"], ["agents"])[:8]
    return f"training code {code}, TensorFlow {version('tensorflow')}"


def run_if_same(expected: str, function: Callable[[Any], Any], argument: Any) -> Any:
    if (found := installation()) != expected:
        raise TapereaderError(
            f"The worker at {get_worker().address} has {found}, and this machine has {expected}. "
            "Install the same Tapereader on both."
        )
    return function(argument)


def train(job: Training) -> bytes:
    """Run the very stage that `dvc repro` would, in a folder that holds only its inputs."""
    with TemporaryDirectory(dir=get_worker().local_directory) as scratch:
        for name, content in job.files.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(content)
        stage = "tapereader.cli:main", "stage", "train", job.run
        processes.run(*stage, say=lambda line: None, folder=Path(scratch))
        return Path(scratch, job.model).read_bytes()
