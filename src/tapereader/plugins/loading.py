"""Import a plug-in as it is on disk now, even in a process that imported it before an edit."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from importlib import import_module, invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from tapereader.errors import TapereaderError, suggest
from tapereader.plugins.blame import LOADED_FILES, own_lines
from tapereader.plugins.references import GIVEN, Reference, label

_LOCK = RLock()


def load(text: str) -> Any:
    """The object that a reference names. A file is found from the current folder."""
    if text in GIVEN:
        return GIVEN[text]
    reference = Reference.parse(text)
    if is_built_in(reference):
        return _attribute(import_module(str(reference.module)), reference)
    with _LOCK, running(text):
        module = _from_file(reference.file) if reference.file else _by_name(str(reference.module))
    return _attribute(module, reference)


def is_built_in(reference: Reference) -> bool:
    return (reference.module or "").partition(".")[0] == "tapereader"


def _search_folders(reference: Reference) -> list[Path]:
    """Where the plug-in's own imports are looked for, after the installed packages."""
    beside = [reference.file.resolve().parent] if reference.file else []
    return list(dict.fromkeys([*beside, Path.cwd().resolve()]))


@contextmanager
def running(text: str) -> Iterator[None]:
    """Call a plug-in inside this. It may import its neighbours, and errors show its own lines."""
    with own_lines(label(text)):
        if text in GIVEN:
            yield
            return
        with _LOCK:  # Not held while it runs, because training's threads may load another.
            _NEIGHBOURS.look_in(_search_folders(Reference.parse(text)))
        # Python trusts its bytecode for an edit made within the second that keeps the file's size.
        before, was_off, sys.dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode, True
        try:
            yield
        finally:
            sys.dont_write_bytecode = was_off
            with _LOCK:
                _NEIGHBOURS.note(set(sys.modules) - before)


class _Neighbours:
    """The user's modules that plug-ins have imported, and the folders that they came from."""

    def __init__(self) -> None:
        self.folders: list[Path] = []
        self.added: list[str] = []
        self.sources: dict[str, tuple[Path, bytes]] = {}
        self.namespaces: set[str] = set()

    def look_in(self, folders: list[Path]) -> None:
        """After an edit, or in another study, all are forgotten: any may hold another's objects."""
        is_edited = any(
            not file.is_file() or file.read_bytes() != source
            for file, source in self.sources.values()
        )
        if is_edited or folders != self.folders:
            for name in (*self.sources, *self.namespaces):
                sys.modules.pop(name, None)
            self.sources, self.namespaces = {}, set()
        others = [entry for entry in sys.path if entry not in self.added]
        self.folders = folders
        self.added = [str(folder) for folder in folders if str(folder) not in others]
        sys.path[:] = others + self.added
        invalidate_caches()

    def note(self, names: set[str]) -> None:
        for name in names & sys.modules.keys():
            places = [folder.joinpath(*name.split(".")) for folder in self.folders]
            spec = getattr(sys.modules[name], "__spec__", None)
            if spec is None:
                continue
            if spec.origin is None:
                if any(str(place) in (spec.submodule_search_locations or ()) for place in places):
                    self.namespaces.add(name)
                continue
            file = Path(spec.origin)
            is_neighbour = any(file in (p.with_suffix(".py"), p / "__init__.py") for p in places)
            if is_neighbour or spec.origin in LOADED_FILES:
                self.sources[name] = file, file.read_bytes()


_NEIGHBOURS = _Neighbours()


def refuse_missing(path: Path) -> None:
    if not path.is_file():
        near = suggest(path.name, (file.name for file in sorted(path.parent.glob("*.py"))))
        raise TapereaderError(f"There is no file {path}. {near}")


def _from_file(path: Path) -> ModuleType:
    refuse_missing(path)
    path = path.resolve()
    # A name of its own, so that a file called signal.py or features.py displaces no module.
    name = f"{path.stem.replace('.', '_')}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, path)
        assert spec is not None
        LOADED_FILES.add(str(path))
        sys.modules[name] = module = module_from_spec(spec)
        try:
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _by_name(name: str) -> ModuleType:
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise TapereaderError(
            f"There is no module '{name}', installed or in this folder. "
            "A file is named with its ending, as in rules.py:momentum."
        ) from None
    LOADED_FILES.add(str(getattr(module, "__file__", "")))
    return module


def _attribute(module: ModuleType, reference: Reference) -> Any:
    try:
        return reduce(getattr, reference.name.split("."), module)
    except AttributeError:
        if reference.module == "__main__":
            raise TapereaderError(
                f"'{reference.name}' was defined in a notebook or a script. Define it here first."
            ) from None
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        raise TapereaderError(
            f"{reference.file or reference.module} has no '{reference.name}'. "
            f"{suggest(reference.name, own)}"
        ) from None
