"""What a plug-in's result depends on, found without running it.

That is each statement that its object can reach, in its own file and in those that it imports. So
a rule and a network may share a file, and an edit to one leaves the other's results standing.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from tapereader.plugins.blame import PACKAGE, is_installed
from tapereader.plugins.loading import is_built_in, refuse_missing, running
from tapereader.plugins.outline import Dotted, Statement, outline
from tapereader.plugins.references import GIVEN, Reference
from tapereader.storage import typed_path

MOST_FOLDERS = 2


def fingerprint(text: str) -> str:
    """It changes when code or a data file that the object reaches does. Built-ins have none."""
    reach = _reach(text, whole_file=False)
    code = [
        [name, [one.code for one in module.statements if one in module.reached]]
        for name, module in sorted(reach.modules.items())
        if module.reached
    ]
    libraries = [[name, _version(name)] for name in sorted(reach.libraries)]
    digest = hashlib.sha256(json.dumps([code, libraries]).encode())
    for path in reach.data_files():
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def source_files(text: str) -> list[Path]:
    """The user's files that must be present for the plug-in to load and run."""
    reach = _reach(text, whole_file=True)
    files = [*(module.file for module in reach.modules.values()), *reach.data_files()]
    here = Path.cwd().resolve()
    own = (file.resolve() for file in files if not is_installed(file))
    return sorted({file.relative_to(here) if file.is_relative_to(here) else file for file in own})


def files_named(values: Iterable[object], folders: Iterable[Path] = (Path(),)) -> list[Path]:
    """The files that texts among `values` name, alone or within a folder that another names."""
    names = [typed_path(text) for text in sorted(set(_texts(values))) if text.strip("./")]
    folders = list(folders)
    for _ in range(MOST_FOLDERS):
        within = (folder / name for folder in folders for name in names)
        folders = list(dict.fromkeys([*folders, *filter(os.path.isdir, within)]))
    paths = (folder / name for folder in folders for name in names)
    return list(dict.fromkeys(filter(os.path.isfile, paths)))


def _texts(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list | tuple):
            yield from _texts(value.values() if isinstance(value, dict) else value)


@dataclass
class _Module:
    file: Path
    statements: tuple[Statement, ...]
    reached: set[Statement] = field(default_factory=set)
    followed: set[Dotted] = field(default_factory=set)


class _Reach:
    def __init__(self, reference: Reference) -> None:
        self.own_package = (reference.module or "").partition(".")[0]
        self.modules: dict[Dotted, _Module] = {}
        self.libraries: set[str] = set()

    def data_files(self) -> list[Path]:
        return [
            file
            for _, module in sorted(self.modules.items())
            for file in files_named(
                (text for one in module.reached for text in one.texts),
                (Path.cwd().resolve(), module.file.parent),
            )
        ]

    def open(self, name: Dotted, file: Path) -> _Module:
        """Loading a module runs whatever in it does more than define a name."""
        if name in self.modules:
            return self.modules[name]
        package = ".".join(name if file.name == "__init__.py" else name[:-1])
        statements = outline(file.read_bytes(), str(file), package)
        self.modules[name] = module = _Module(file, statements)
        for one in statements:
            if not one.defines or self._has_effects(module, one):
                self.include(module, one)
            elif one.is_import:
                self.load(one.modules[0])
        return module

    def _has_effects(self, module: _Module, statement: Statement) -> bool:
        """Whether what a definition calls as the module loads may change any other object."""
        if not statement.calls:
            return False
        if statement.changes_state_on_load:
            return True
        pending, seen = [(module, name) for name in statement.calls], set()
        while pending:
            module, name = pending.pop()
            if (module.file, name) in seen:
                continue
            seen.add((module.file, name))
            for one in module.statements:
                if name and one.defines and name[0] not in one.defines:
                    continue
                if one.defines and (one.changes_state or one.looks_up_by_text):
                    return True
                pending += [(module, used) for used in one.uses if one.defines]
                for bound, target in one.imports:
                    rest = name if bound == "*" else name[1:] if name[:1] == (bound,) else ()
                    other, inner = self.load(target + rest)
                    pending += [(other, inner)] if other else []
        return False

    def load(self, name: Dotted) -> tuple[_Module | None, Dotted]:
        """The last of the user's modules along a dotted name, and the rest of the name."""
        found: tuple[_Module | None, Dotted] = None, name
        for length in range(1, len(name) + 1):
            places = (root.joinpath(*name[:length]) for root in self._roots(name[0]))
            files = (f for place in places for f in (place / "__init__.py", Path(f"{place}.py")))
            if file := next(filter(Path.is_file, files), None):
                found = self.open(name[:length], file), name[length:]
        return found

    def follow_import(self, target: Dotted) -> None:
        module, rest = self.load(target)
        if module:
            self.follow(module, rest)
        elif target[0] not in sys.stdlib_module_names:
            self.libraries.add(target[0])

    def follow(self, module: _Module, name: Dotted) -> None:
        """All that defines a name of the module. No name stands for the whole module."""
        if name in module.followed:
            return
        module.followed.add(name)
        for one in module.statements:
            if not name or name[0] in one.defines:
                self.include(module, one)
            if not one.is_import and one.defines:
                continue  # What a function imports is its own.
            for bound, target in one.imports:
                if not name or bound == name[0]:
                    self.follow_import(target + name[1:])
                elif bound == "*":
                    self.follow_import(target + name[:1])

    def include(self, module: _Module, statement: Statement) -> None:
        if statement in module.reached:
            return
        module.reached.add(statement)
        for name in statement.modules:
            self.load(name)
        for used in statement.uses:
            self.follow(module, used)
            for bound, target in statement.imports:
                if bound == used[0]:
                    self.follow_import(target + used[1:])
        if statement.looks_up_by_text:
            self.follow(module, ())
            for text in statement.texts:
                parts = tuple(text.split("."))
                if all(map(str.isidentifier, parts)) and self._roots(parts[0]):
                    self.follow_import(parts)

    def _roots(self, package: str) -> list[Path]:
        """The folders in which a top-level name is the user's code. None for a library."""
        if package == PACKAGE.name or package in sys.stdlib_module_names or package == "__main__":
            return []
        if (spec := find_spec(package)) is None:
            return []
        places = map(Path, spec.submodule_search_locations or [str(spec.origin)])
        return [
            one.parent for one in places if package == self.own_package or not is_installed(one)
        ]


def _reach(text: str, whole_file: bool) -> _Reach:
    reference = Reference.parse(text)
    reach = _Reach(reference)
    if text in GIVEN or is_built_in(reference):
        return reach
    name = () if whole_file else tuple(reference.name.split("."))
    with running(text):
        if reference.file:
            refuse_missing(reference.file)
            reach.follow(reach.open(("",), reference.file.resolve()), name)
        else:
            reach.follow_import((*str(reference.module).split("."), *name))
    return reach


@cache
def _version(package: str) -> str:
    if package == PACKAGE.name:  # A checkout changes without changing its number.
        files = (file for file in sorted(PACKAGE.rglob("*.py")) if "top_level" not in file.parts)
        sources = map(Path.read_bytes, files)  # A wheel's copy of stages/ is no plug-in's code.
        return hashlib.sha256(b"".join(sources).replace(b"\r\n", b"\n")).hexdigest()
    names = [one.name for one in metadata.distributions(name=package)]
    names = names or metadata.packages_distributions().get(package, [])
    return " ".join(map(metadata.version, sorted(set(names))))
