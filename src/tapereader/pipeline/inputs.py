"""Everything that decides a stage's result, and its fingerprint."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tapereader.errors import TapereaderError
from tapereader.params.study import Params
from tapereader.pipeline import paths, scripts
from tapereader.pipeline.code import code_hash
from tapereader.pipeline.declaration import Fingerprinted
from tapereader.plugins.fingerprint import fingerprint, source_files
from tapereader.plugins.loading import is_built_in
from tapereader.plugins.references import Reference
from tapereader.storage import file_digest

Fingerprint = dict[str, str]


@dataclass(frozen=True)
class Inputs:
    path: Path
    """Of the fingerprint file."""
    script: str
    declared: Fingerprinted
    upstream: list[Path]
    """Earlier stages' outputs, which DVC hashes."""

    @property
    def code(self) -> str:
        """Our own: the script, the built-ins that the settings name, and all that they import."""
        references = map(Reference.parse, self.declared.plugins)
        built_in = [str(one.module) for one in references if is_built_in(one)]
        modules = [name.removeprefix("tapereader.") for name in built_in]
        return code_hash([f"stages.{self.script}", *modules], self.declared.packages)

    def fingerprint(self) -> Fingerprint:
        own = self.declared
        return {
            "code": self.code,
            "settings": digest([own.settings, *map(version, own.libraries)]),
            "files": digest_files(own.files),
            "plug-ins": digest(list(map(fingerprint, own.plugins))),
        }


def inputs_of(stage: str, item: str, params: Params) -> Inputs:
    script = scripts.script_for(stage, item, params)
    declared = scripts.load(script).fingerprinted(params, *filter(None, [item]))
    reads = [scripts.filled_in(path, stage, item, params) for path in scripts.declared(stage).reads]
    return Inputs(paths.fingerprint(stage, item), script, declared, reads)


def write_fingerprints(params: Params) -> None:
    fingerprints, outputs = {}, {place.resolve(): place for place in scripts.output_places()}
    for stage in scripts.STAGES:
        for item in scripts.items_of(stage, params):
            inputs = inputs_of(stage, item, params)
            sources = [file for one in inputs.declared.plugins for file in source_files(one)]
            code = [file for file in sources if file.suffix == ".py"]
            _refuse_among(outputs, [*inputs.declared.files, *code])
            fingerprints[inputs.path] = inputs.fingerprint()
            inputs.path.parent.mkdir(parents=True, exist_ok=True)
            inputs.path.write_bytes(encoded(fingerprints[inputs.path]))
    paths.ALL_INPUTS.write_bytes(summary(fingerprints))


def encoded(fingerprint: Fingerprint) -> bytes:
    return json.dumps(fingerprint).encode()


def summary(fingerprints: dict[Path, Fingerprint]) -> bytes:
    """Of all that decides the next positions. The forward log and the report do not."""
    deciding = {path.as_posix(): own for path, own in fingerprints.items()}
    deciding.pop(paths.fingerprint("report").as_posix(), None)
    signals = paths.fingerprint("signals").as_posix()
    deciding[signals] = deciding[signals] | {"files": ""}
    return encoded({"all": digest(sorted(deciding.items()))})


def digest(settings: Any) -> str:
    def plain(value: Any) -> Any:
        return value.model_dump() if isinstance(value, BaseModel) else str(value)

    return hashlib.sha256(json.dumps(settings, default=plain).encode()).hexdigest()


def digest_files(files: Iterable[Path]) -> str:
    try:
        return digest([[path.name, file_digest(path)] for path in files])
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        raise TapereaderError(
            f"There is no file {error.filename}, which params.yaml names."
        ) from None


def _refuse_among(outputs: dict[Path, Path], files: list[Path]) -> None:
    for file in files:
        for folder in file.resolve().parents:
            if folder in outputs:
                raise TapereaderError(
                    f"{file} is in {outputs[folder]}, where `dvc repro` deletes and replaces "
                    "files. Move it elsewhere, and give its new place in params.yaml."
                )
