"""Whether the results on disk come from the present params, prices and code.

It compares with `dvc.lock` itself, since `dvc status` takes seconds and sees only what `prepare`
last saw.
"""

from typing import Any

from tapereader.errors import TapereaderError
from tapereader.params.study import Params
from tapereader.pipeline import manifests, paths
from tapereader.pipeline.inputs import encoded, inputs_of, summary
from tapereader.pipeline.lock import LOCK, locked_stages, records, records_folder
from tapereader.pipeline.scripts import items_of
from tapereader.signals.records import Signals

_UPSTREAM = ("validate", "features", "split", "train", "ingest", "evaluate")
"""`ingest` comes late, since it would download a symbol that was just added to params."""


def fresh_signals(params: Params) -> Signals:
    if not paths.SIGNALS.is_file():
        raise TapereaderError("There are no signals here yet. Run `dvc repro` in a study.")
    if cause := _why_signals_are_stale(params, locked_stages()):
        raise TapereaderError(f"The signals are out of date: {cause}. Run `dvc repro` first.")
    return Signals.load(paths.SIGNALS)


def why_stale(params: Params) -> str | None:
    """A clause on why the signals, results, decisions or bars cannot be trusted, if they cannot.

    A file that params name and that is missing raises, as it does in `prepare`.
    """
    if not (LOCK.is_file() and paths.SIGNALS.is_file()):
        return "the pipeline has not run to its end"
    locked = locked_stages()
    if cause := _why_signals_are_stale(params, locked):
        return cause
    for name in params.markets:
        stage = locked[f"evaluate@{name}"]
        if not records(stage, paths.manifest(name), manifests.of_present_files(name)):
            return f"the data of '{name}' is not what was evaluated"
        # DVC does not cache the decisions, so a checkout leaves another revision's in place.
        for folder in (paths.results(name), paths.decisions(name)):
            if not records_folder(stage, folder):
                return f"{folder} has changed, or is another revision's"
    return None


def _why_signals_are_stale(params: Params, locked: dict[str, Any]) -> str | None:
    fingerprints = {}
    for stage in _UPSTREAM:
        for item in items_of(stage, params):
            inputs, name = inputs_of(stage, item, params), f"{stage}@{item}".rstrip("@")
            fingerprints[inputs.path] = inputs.fingerprint()
            if not records(locked.get(name), inputs.path, encoded(fingerprints[inputs.path])):
                return f"params, prices, trials, weights or code have changed since `{name}` ran"
    signals = inputs_of("signals", "", params)
    fingerprints[signals.path] = signals.fingerprint()
    if not records(locked.get("signals"), paths.ALL_INPUTS, summary(fingerprints)):
        return "the last run stopped before `signals`, or its code has changed"
    if not records(locked["signals"], paths.SIGNALS, paths.SIGNALS.read_bytes()):
        return f"{paths.SIGNALS} is damaged, or is another revision's"
    return None
