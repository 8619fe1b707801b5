"""A hash of the installed code that a stage runs, found by following its imports."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from tapereader.errors import TapereaderError
from tapereader.pipeline.scripts import PACKAGE, TOP_LEVEL

SETTINGS = PACKAGE / "params"
"""Left out: a stage's fingerprint holds its own settings, defaults included, and no other's."""


def code_hash(modules: Iterable[str], whole_packages: Iterable[str] = ()) -> str:
    """Names are relative to `tapereader`, but a script's is `stages.NAME`.

    Packages that load files by name are taken whole.
    """
    pending = []
    for module in modules:
        if not (file := _file_of(module, TOP_LEVEL if module.startswith("stages.") else PACKAGE)):
            raise TapereaderError(f"Tapereader has no module '{module}'.")
        pending.append(file)
    for package in whole_packages:
        pending += [file for file in (PACKAGE / package).rglob("*.*") if _is_source(file)]
    contents: dict[Path, bytes] = {}
    while pending:
        file = pending.pop()
        if file not in contents and SETTINGS not in file.parents:
            contents[file] = file.read_bytes().replace(b"\r\n", b"\n")
            pending += _imports(contents[file]) if file.suffix == ".py" else ()
    digest = hashlib.sha256()
    for name, content in sorted((_name(file), content) for file, content in contents.items()):
        digest.update(name.encode() + b"\0" + content)
    return digest.hexdigest()


def _name(file: Path) -> str:
    """The same in a checkout and in an installed wheel."""
    root = TOP_LEVEL if file.is_relative_to(TOP_LEVEL / "stages") else PACKAGE
    return file.relative_to(root).as_posix()


@cache
def _imports(source: bytes) -> tuple[Path, ...]:
    names = []
    for node in _statements(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            names += [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    own = [name.removeprefix("tapereader.") for name in names if name.startswith("tapereader.")]
    return tuple(file for name in own if (file := _file_of(name)))


def _statements(node: ast.AST) -> Iterable[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


def _file_of(module: str, root: Path = PACKAGE) -> Path | None:
    if not module.islower():  # a class, which a file system that ignores case would match
        return None
    path = root.joinpath(*module.split("."))
    return next((f for f in (path.with_suffix(".py"), path / "__init__.py") if f.is_file()), None)


def _is_source(file: Path) -> bool:
    return file.is_file() and file.suffix != ".pyc" and not file.name.startswith(".")
