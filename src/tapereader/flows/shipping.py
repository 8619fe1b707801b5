"""A run's plug-ins and side files, packed for a worker that does not share the study's folder."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tapereader.params.markets import Rules
from tapereader.params.study import Params
from tapereader.plugins.fingerprint import fingerprint, source_files
from tapereader.plugins.loading import is_built_in
from tapereader.plugins.references import Reference


class Shipment(NamedTuple):
    files: dict[str, bytes]
    """By path from the study's folder, which may begin with `..`."""
    fingerprints: dict[str, str]
    """Of each plug-in of the user's that training runs. The worker must find the same."""


def pack(run: str, params: Params) -> Shipment:
    settings = params.agents[params.runs[run].agent]
    features = params.markets[params.runs[run].market].features
    own = [text for text in settings.plugins if not is_built_in(Reference.parse(text))]
    places = [place for text in [*own, *features.functions] for place in _places(text)]
    return Shipment(
        {name.as_posix(): file.read_bytes() for name, file in places},
        {text: fingerprint(text) for text in own},
    )


def as_shipped(rules: Rules) -> Rules:
    """With its files in the worker's folder, wherever they are here."""
    places = {key: f".{key}/{file.name}" for key, file in rules.files_by_key.items()}
    return rules.model_copy(update=places)


def side_files(rules: Rules) -> dict[str, bytes]:
    """Trials make their own tape from these. Training's is in its training set."""
    pairs = zip(as_shipped(rules).side_files, rules.side_files, strict=True)
    return {name.as_posix(): file.read_bytes() for name, file in pairs}


@contextmanager
def unpacked(files: Mapping[str, bytes], within: str) -> Iterator[Path]:
    """A new folder that stands for the study's, deep enough to hold files from above it too."""
    depth = max((Path(name).parts.count("..") for name in files), default=0)
    with TemporaryDirectory(dir=within) as scratch:
        study = Path(scratch, *["study"] * depth).resolve()
        study.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (study / name).parent.mkdir(parents=True, exist_ok=True)
            (study / name).write_bytes(content)
        yield study


def _places(text: str) -> Iterator[tuple[Path, Path]]:
    """Where each file goes. A file named through a link goes there, with its neighbours."""
    named = Reference.parse(text).file
    for file in map(Path.resolve, source_files(text)):
        yield Path(os.path.relpath(file)), file
        if named and not named.is_absolute():
            real = named.resolve()
            if file == real:
                yield named, file
            elif file.is_relative_to(real.parent):
                yield named.parent / file.relative_to(real.parent), file
