"""How a plug-in is named."""

import re
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tapereader.errors import TapereaderError, suggest
from tapereader.storage import typed_path

FORMS = "`file.py:object` or `package.module:object`"
_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_PATTERN = re.compile(rf"(?:(?P<file>.+\.py)|(?P<module>{_DOTTED})):(?P<name>{_DOTTED})(?:#\d+)?")

GIVEN: dict[str, Any] = {}
"""Objects that a Python caller gave in place of a name. Settings hold only text."""


class Reference(NamedTuple):
    file: Path | None
    module: str | None
    name: str

    @classmethod
    def parse(cls, text: str) -> Reference:
        if not (found := _PATTERN.fullmatch(text)):
            raise TapereaderError(f"'{text}' names no code. Write {FORMS}.")
        file = typed_path(found["file"]) if found["file"] else None
        return cls(file, found["module"], found["name"])


def is_reference(text: str) -> bool:
    """Whether it names code by its place, and not a built-in by its name."""
    return ":" in text


def label(text: str) -> str:
    """For messages. A function that was given in Python goes by its own name."""
    return Reference.parse(text).name if text in GIVEN else text


def resolve(name: str, built_in: Mapping[str, str], kind: str) -> str:
    """The reference that `name` is, or stands for in a table of built-ins."""
    if is_reference(name):
        Reference.parse(name)
        return name
    if name not in built_in:
        hint = f"Name your own as {FORMS}."
        raise TapereaderError(f"{kind} '{name}' is not known. {suggest(name, built_in)} {hint}")
    return built_in[name]


def as_reference(given: Any) -> Any:
    """A function or a class becomes text that `load` turns back into it. The rest is left alone.

    A lambda, or a notebook's second function of one name, gets a number that is this process's
    own. So a model that used it never finds another function in its place.
    """
    if not callable(given):
        return given
    for reference, known in GIVEN.items():
        if known is given:
            return reference
    named = given if hasattr(given, "__name__") else type(given)
    module = named.__module__ if re.fullmatch(_DOTTED, named.__module__ or "") else "__main__"
    name = re.sub(r"\W", "", named.__name__)  # A lambda's is in angle brackets.
    reference = f"{module}:{name}"
    if reference in GIVEN or getattr(sys.modules.get(module), name, None) is not given:
        reference += f"#{time.time_ns()}{len(GIVEN)}"
    GIVEN[reference] = given
    return reference


def anchored(text: str) -> str:
    """A reference whose file is found from any folder. Other names are left alone."""
    if not is_reference(text) or (reference := Reference.parse(text)).file is None:
        return text
    return f"{reference.file.resolve()}:{reference.name}"
