"""`tapereader stage`, which `dvc.yaml` calls."""

import atexit
import gc
from typing import Annotated

import typer


def stage(name: str, item: Annotated[str, typer.Argument()] = "") -> None:
    """Run one stage of dvc.yaml."""
    spare_the_collector()
    from tapereader.pipeline.guard import run_stage

    run_stage(name, item)


def spare_the_collector() -> None:
    """Imports make millions of objects that never die. Sweeping them costs a fifth of a stage."""
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
