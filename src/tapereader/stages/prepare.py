"""Check params, download missing prices, and write every other stage's fingerprint."""

import json
from pathlib import Path

from tapereader.errors import TapereaderError
from tapereader.params.study import Params
from tapereader.stages import paths
from tapereader.stages.inputs import STAGES, inputs_of, items_of


def run(params: Params, item: str) -> None:
    untrained = [name for name in params.markets if not params.runs_on(name)]
    for folder in [paths.STORE, *map(paths.models, untrained)]:
        _keep(folder)
    for stage in STAGES:
        for name in items_of(stage, params):
            inputs = inputs_of(stage, name, params)
            _refuse_among_outputs(inputs.outside)
            inputs.path.parent.mkdir(parents=True, exist_ok=True)
            inputs.path.write_bytes(json.dumps(inputs.fingerprint()).encode())


def _keep(folder: Path) -> None:
    """DVC needs the folder, and warns on every run if it is empty."""
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        (folder / ".keep").touch()


def _refuse_among_outputs(files: list[Path]) -> None:
    outputs = {place.resolve(): place for place in paths.OUTPUTS}
    for file in files:
        for folder in file.resolve().parents:
            if folder in outputs:
                raise TapereaderError(
                    f"{file} is in {outputs[folder]}, where `dvc repro` deletes and replaces "
                    "files. Move it elsewhere, and change the market's `path`."
                )
