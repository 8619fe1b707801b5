"""`params.yaml` as a file: read as DVC reads it, and edited with its comments kept."""

from contextlib import suppress
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark
from ruamel.yaml.tokens import CommentToken

from tapereader.errors import TapereaderError

MAX_BYTES = 1_000_000
# Where ruamel.yaml keeps a comment, in the list that it has for each key or item.
_AFTER_ITEM, _BEFORE_KEY, _AFTER_VALUE = 0, 1, 2


def read_values(path: Path) -> Any:
    return _read(path, YAML(typ="safe", pure=True))


def read_document(path: Path) -> Any:
    return _read(path, _round_trip())


def as_text(document: Any) -> str:
    text = StringIO()
    _round_trip().dump(document, text)
    return text.getvalue()


def reread(document: Any) -> Any:
    """A copy in which edits to an anchor have reached the tables that merge it."""
    return _round_trip().load(as_text(document))


def remove_key(table: CommentedMap, key: str) -> None:
    """Comments hang on the value before them, so those of this key move to a neighbour."""
    keys = [own for own, _ in table.non_merged_items()]
    at, comments = keys.index(key), _comments(table, key)
    # Having deleted it, ruamel.yaml may fail to update the tables that merge this one.
    with suppress(KeyError):
        del table[key]
    if not comments or table.fa.flow_style():
        return
    if later := keys[at + 1 :]:
        slots = table.ca.items.setdefault(later[0], [None] * 4)
        slots[_BEFORE_KEY] = [CommentToken(comments, CommentMark(0)), *(slots[_BEFORE_KEY] or [])]
    elif at:
        slots, slot = _last_slots(table, keys[at - 1])
        slots[slot] = slots[slot] or CommentToken("\n", CommentMark(0))
        slots[slot].value += comments


def _comments(parent: CommentedMap | CommentedSeq, key: Any) -> str:
    """All on, within and after one value, as whole lines."""
    slots, value = parent.ca.items.get(key, []), parent[key]
    tokens = [
        token for slot in slots if slot for token in (slot if isinstance(slot, list) else [slot])
    ]
    # A token that starts with a line break only ends the value's own line with it.
    lines = [
        token.value[1:] if token.value.startswith("\n") else " " * token.column + token.value
        for token in tokens
    ]
    return "".join([*lines, *(_comments(value, own) for own in _block_keys(value))])


def _last_slots(parent: CommentedMap | CommentedSeq, key: Any) -> tuple[list[Any], int]:
    if keys := _block_keys(parent[key]):
        return _last_slots(parent[key], keys[-1])
    slot = _AFTER_VALUE if isinstance(parent, CommentedMap) else _AFTER_ITEM
    return parent.ca.items.setdefault(key, [None] * 4), slot


def _block_keys(value: Any) -> list[Any]:
    if not isinstance(value, CommentedMap | CommentedSeq) or value.fa.flow_style():
        return []
    return list(value if isinstance(value, CommentedMap) else range(len(value)))


def _round_trip() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 200
    return yaml


def _read(path: Path, yaml: YAML) -> Any:
    if not path.is_file():
        raise TapereaderError(f"There is no {path} here. `tapereader init` makes a study.")
    if path.stat().st_size > MAX_BYTES:
        raise TapereaderError(f"{path} is over the limit of {MAX_BYTES:,} bytes.")
    try:
        return yaml.load(path)
    except (YAMLError, RecursionError, ValueError) as error:
        raise TapereaderError(f"{path} is not valid YAML: {error}") from None
