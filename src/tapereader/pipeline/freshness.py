"""Whether the signals on disk come from the present params, prices and code.

It compares with `dvc.lock` itself, since `dvc status` takes seconds and sees only what `prepare`
last saw.
"""

import hashlib
from pathlib import Path
from typing import Any

from tapereader.errors import TapereaderError
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.inputs import encoded, inputs_of, items_of, summary
from tapereader.pipeline.lock import locked_stages
from tapereader.signals.records import Signals

_UPSTREAM = ("validate", "features", "split", "train", "ingest", "evaluate")
"""`ingest` comes late, since it would download a symbol that was just added to params."""


def fresh_signals(params: Params) -> Signals:
    if not paths.SIGNALS.is_file():
        raise TapereaderError("There are no signals here yet. Run `dvc repro` in a study.")
    if cause := _staleness(params):
        raise TapereaderError(f"The signals are out of date: {cause}. Run `dvc repro` first.")
    return Signals.load(paths.SIGNALS)


def _staleness(params: Params) -> str | None:
    locked, fingerprints = locked_stages(), {}
    for stage in _UPSTREAM:
        for item in items_of(stage, params):
            inputs, name = inputs_of(stage, item, params), f"{stage}@{item}".rstrip("@")
            fingerprints[inputs.name] = inputs.fingerprint()
            if not _was_recorded(locked.get(name), inputs.path, encoded(fingerprints[inputs.name])):
                return f"params, prices, trials or code have changed since `{name}` ran"
    fingerprints["signals"] = inputs_of("signals", "", params).fingerprint()
    if not _was_recorded(locked.get("signals"), paths.ALL_INPUTS, summary(fingerprints)):
        return "the last run stopped before `signals`, or its code has changed"
    if not _was_recorded(locked["signals"], paths.SIGNALS, paths.SIGNALS.read_bytes()):
        return f"{paths.SIGNALS} is damaged, or is another revision's"
    return None


def _was_recorded(stage: Any, path: Path, content: bytes) -> bool:
    files = [*stage.get("deps", ()), *stage.get("outs", ())] if stage else []
    digest = hashlib.md5(content, usedforsecurity=False).hexdigest()
    return any((file["path"], file.get("md5")) == (path.as_posix(), digest) for file in files)
