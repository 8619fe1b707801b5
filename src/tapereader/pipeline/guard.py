"""Run a stage, and fail it if its inputs changed meanwhile.

DVC hashes a stage's inputs after it ends, so an edit made during it would be recorded as done.
"""

from typing import Any

from tapereader.errors import TapereaderError
from tapereader.params.study import load_params
from tapereader.pipeline import experiments, scripts, spans
from tapereader.pipeline.inputs import Inputs, inputs_of
from tapereader.storage import read_json


@experiments.naming_untracked()
def run_stage(stage: str, item: str = "") -> None:
    params = load_params()
    if stage == scripts.PREPARE:  # It always runs, so nothing stale can be recorded for it.
        scripts.run(stage, params)
        return
    inputs = inputs_of(stage, item, params)
    before = _snapshot(inputs)
    prepared = read_json(inputs.path) if inputs.path.is_file() else {}
    _refuse_change(stage, before, before | prepared)
    scripts.run(stage, params, item)
    _refuse_change(stage, before, _snapshot(inputs_of(stage, item, load_params())))
    if stage == "signals":
        spans.note(params)


def _snapshot(inputs: Inputs) -> dict[str, Any]:
    files = [file for path in inputs.upstream for file in [path, *path.rglob("*")]]
    stamps = {
        file: (file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()
    }
    return inputs.fingerprint() | {"data": stamps}


def _refuse_change(stage: str, before: dict[str, Any], after: dict[str, Any]) -> None:
    if changed := [part for part in before if before[part] != after[part]]:
        raise TapereaderError(
            f"The inputs of `{stage}` changed while the pipeline ran: its {' and '.join(changed)}. "
            "Nothing was recorded. Run `dvc repro` again."
        )
