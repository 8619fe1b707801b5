"""`tapereader stage`, which `dvc.yaml` calls."""

import gc
from typing import Annotated

import typer


def stage(name: str, item: Annotated[str, typer.Argument()] = "") -> None:
    """Run one stage of dvc.yaml."""
    # Imports make millions of objects that never die; sweeping them would cost a fifth of a stage.
    gc.set_threshold(200_000, 20, 20)
    from tapereader.stages.guard import run_stage

    run_stage(name, item)
    gc.freeze()
