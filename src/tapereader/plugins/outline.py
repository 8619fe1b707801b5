"""A module's top-level statements: the names that each defines, and those that it uses."""

import ast
import symtable
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import resolve_name

Dotted = tuple[str, ...]
"""`helpers.rank` as `("helpers", "rank")`."""

_BY_TEXT = {"globals", "vars", "eval", "exec", "__import__", "import_module", "__subclasses__"}
_MUTATORS = {"setdefault", "pop", "popitem", "register", "update", "append", "seed"}
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class Statement:
    code: str
    """Without comments or layout."""
    defines: frozenset[str]
    """Empty if it does more than define names, and so may matter to anything in the module."""
    uses: frozenset[Dotted]
    """The module's names that it reads, with their attributes."""
    imports: tuple[tuple[str, Dotted], ...]
    """Each name that it binds by importing, and to what. `*` stands for all of a module."""
    modules: tuple[Dotted, ...]
    """Those that its imports run."""
    calls: frozenset[Dotted]
    """The names that it calls while the module loads."""
    changes_state: bool
    """Whether it, or a function in it, may alter a name of the module or an argument."""
    changes_state_on_load: bool
    texts: frozenset[str]
    looks_up_by_text: bool
    is_import: bool


@lru_cache(maxsize=256)
def outline(source: bytes, filename: str, package: str) -> tuple[Statement, ...]:
    """`package` is what relative imports start from. An import has a statement for each name."""
    nodes = (one for node in ast.parse(source, filename).body for one in _singly(node))
    return tuple(_statement(node, package) for node in nodes if not _is_idle(node))


def _singly(node: ast.stmt) -> Iterator[ast.stmt]:
    if isinstance(node, ast.Import):
        yield from (ast.Import([alias]) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (ast.ImportFrom(node.module, [alias], node.level) for alias in node.names)
    else:
        yield node


def _is_idle(node: ast.stmt) -> bool:
    """A docstring, or what runs only as a script."""
    if isinstance(node, ast.If):
        return ast.unparse(node.test) == "__name__ == '__main__'" and not node.orelse
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _statement(node: ast.stmt, package: str) -> Statement:
    code, imports = ast.unparse(node), list(_imports(node, package))
    bound = {name for name, *_ in imports}
    outer = set(_global_names(symtable.symtable(code, "", "exec"))) | bound
    chains = set(_chains(node))
    calls = frozenset(chain for called in _called(node) for chain in _chains(called))
    arguments = {one.arg for one in ast.walk(node) if isinstance(one, ast.arg)} - {"self"}
    is_import = isinstance(node, ast.Import | ast.ImportFrom)
    return Statement(
        code=code,
        defines=frozenset(bound - {"*"} if is_import else _defined(node)),
        uses=frozenset(chain for chain in chains if chain[0] in outer),
        imports=tuple((name, target) for name, target, _ in imports),
        modules=tuple(module for *_, module in imports),
        calls=calls,
        changes_state=any(_changes_state(one, outer | arguments) for one in ast.walk(node)),
        changes_state_on_load=any(len(chain) > 1 and chain[-1] in _MUTATORS for chain in calls),
        texts=frozenset(
            one.value
            for one in ast.walk(node)
            if isinstance(one, ast.Constant) and isinstance(one.value, str)
        ),
        looks_up_by_text=any(
            _BY_TEXT.intersection(chain) or chain == ("sys", "modules") for chain in chains
        ),
        is_import=is_import,
    )


def _defined(node: ast.stmt) -> list[str]:
    if isinstance(node, _DEFINITIONS):
        return [node.name]
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return []
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    parts = [part for one in targets for part in getattr(one, "elts", [one])]
    names = [part.id for part in parts if isinstance(part, ast.Name)]
    return names if len(names) == len(parts) else []


def _changes_state(node: ast.AST, shared: set[str]) -> bool:
    match node:
        case ast.Global() | ast.Nonlocal():
            return True
        case (
            ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del())
        ):
            changed = node.value
        case ast.Expr(ast.Call(changed)):  # Its result is dropped, so it is called for its effect.
            pass
        case ast.Call(ast.Attribute(changed, method)) if method in _MUTATORS:
            pass
        case _:
            return False
    return any(chain[0] in shared for chain in _chains(changed))


def _called(node: ast.AST) -> Iterator[ast.expr]:
    """A function's body does not run when it is defined. Its decorators do."""
    yield from getattr(node, "decorator_list", ())
    if isinstance(node, ast.Call):
        yield node.func
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from _called(child)


def _chains(node: ast.AST) -> Iterator[Dotted]:
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield node.id, *attributes
    for child in ast.iter_child_nodes(node):
        yield from _chains(child)


def _global_names(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (symbol.get_name() for symbol in table.get_symbols() if symbol.is_global())
    for child in table.get_children():
        yield from _global_names(child)


def _imports(node: ast.AST, package: str) -> Iterator[tuple[str, Dotted, Dotted]]:
    """The name bound, what it stands for, and the longest name that may be a module."""
    for one in ast.walk(node):
        if isinstance(one, ast.Import):
            for alias in one.names:
                module = tuple(alias.name.split("."))
                yield alias.asname or module[0], module if alias.asname else module[:1], module
        elif isinstance(one, ast.ImportFrom) and (package or not one.level):
            module = tuple(resolve_name("." * one.level + (one.module or ""), package).split("."))
            for alias in one.names:
                target = module if alias.name == "*" else (*module, alias.name)
                yield alias.asname or alias.name, target, target
