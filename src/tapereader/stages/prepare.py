"""Check params, download missing prices, and write every other stage's fingerprint."""

import json

from tapereader.params.study import Params
from tapereader.stages import paths
from tapereader.stages.inputs import STAGES, inputs_of, items_of


def run(params: Params, item: str) -> None:
    for folder in [paths.STORE, *map(paths.models, params.markets)]:
        folder.mkdir(parents=True, exist_ok=True)
    for stage in STAGES:
        for name in items_of(stage, params):
            inputs = inputs_of(stage, name, params)
            inputs.path.parent.mkdir(parents=True, exist_ok=True)
            inputs.path.write_bytes(json.dumps(inputs.fingerprint()).encode())
