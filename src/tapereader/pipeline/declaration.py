"""How a script in `stages/` says what its stage reads and writes.

A script has a `STAGE`, from which `dvc.yaml` is written, and two functions of the params:
`fingerprinted`, and `run`. Under `foreach`, both also take the name of a market or a run.
`prepare` loads every script, so whatever is slow to import is imported inside `run`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tapereader.params.study import RunParams

MARKET = "${key}"
"""Stands for each market, under `foreach="markets"`."""
RUN = RunParams.model_construct(market="${item.market}", agent="${item.agent}")
"""Stands for each run, under `foreach="runs"`."""


class Output(NamedTuple):
    """A file, or without a suffix a folder."""

    path: Path
    persist: bool = False
    """DVC leaves it in place while the stage runs, and so if the stage fails."""
    cache: bool = True
    """DVC clears a folder that it caches, so one that users keep files in must not be."""
    is_metrics: bool = False


class Stage(NamedTuple):
    """What DVC sees."""

    writes: Sequence[Output]
    reads: Sequence[Path] = ()
    """Earlier stages' outputs."""
    foreach: Literal["markets", "runs"] | None = None
    params: Sequence[str] = ()
    """Keys of `params.yaml` for `dvc.lock` to record."""


class Fingerprinted(NamedTuple):
    """What else decides the result. `prepare` hashes it, with the code that the script imports."""

    settings: Any
    files: Sequence[Path] = ()
    """Those that no stage writes."""
    plugins: Sequence[str] = ()
    """References to code that the settings name, whether the user's or built in."""
    packages: Sequence[str] = ()
    """Our own, which load their files by name and so are hashed whole."""
    libraries: Sequence[str] = ()
    """Those whose version matters."""
