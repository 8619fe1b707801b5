"""Check params, restore records, download missing prices, and write the stages' fingerprints."""

from pathlib import Path

from tapereader.errors import TapereaderError
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.inputs import STAGES, encoded, inputs_of, items_of, summary
from tapereader.records import keeping, names


def run(params: Params, item: str) -> None:
    keeping.settle(params, print)
    for line in names.unclaimed(params.markets):
        print(line)
    untrained = [name for name in params.markets if not params.runs_on(name)]
    for folder in map(paths.models, untrained):
        _keep(folder)
    with keeping.adding():
        _write_fingerprints(params)


def _write_fingerprints(params: Params) -> None:
    fingerprints = {}
    for stage in STAGES:
        for name in items_of(stage, params):
            inputs = inputs_of(stage, name, params)
            _refuse_among_outputs(inputs.outside)
            inputs.path.parent.mkdir(parents=True, exist_ok=True)
            fingerprints[inputs.name] = inputs.fingerprint()
            inputs.path.write_bytes(encoded(fingerprints[inputs.name]))
    paths.ALL_INPUTS.write_bytes(summary(fingerprints))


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
