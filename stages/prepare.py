"""Check params, restore records, download missing prices, and write the stages' fingerprints."""

from tapereader.params.study import Params
from tapereader.pipeline import experiments, paths, scripts
from tapereader.pipeline.declaration import Output, Stage
from tapereader.pipeline.inputs import write_fingerprints

STAGE = Stage(writes=[Output(paths.FINGERPRINTS)])


def run(params: Params) -> None:
    from tapereader.records import keeping, names

    experiments.note_params()
    keeping.settle(params, print)
    for line in names.unclaimed(params.markets):
        print(line)
    for name in params.markets:
        if not params.runs_on(name):
            scripts.keep(paths.models(name))
    with keeping.adding():
        write_fingerprints(params)
