"""Put a search's winner into params.yaml, for its own run and no other."""

from itertools import count
from typing import Any

from ruamel.yaml.comments import CommentedMap

from tapereader.params.study import load_document, save_document
from tapereader.tuning.logbook import Logbook


def adopt(run: str, changes: dict[str, Any], logbook: Logbook) -> str:
    """Returns the name of the agent that the run then uses.

    An agent that anything else uses is copied. One market's validation bars may be another's test
    period, and nobody asked for the other runs to change.
    """
    document = load_document()
    agents, runs = document["agents"], document["runs"]
    name = runs[run]["agent"]
    users = [other for other in runs if runs[other]["agent"] == name]
    if users == [run] and not _is_aliased(agents[name]):
        _update(agents[name], changes)
        save_document(document)
        return name

    stem = f"{name}_{runs[run]['market']}"[:60]
    names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    own = next(n for n in names if n not in agents and not (logbook.folder / n).exists())
    # Before the original, because the comment that follows an entry belongs to the next.
    agents.insert(list(agents).index(name), own, _one_line({**agents[name], **changes}))
    if _is_aliased(runs[run]):
        runs[run] = _one_line(runs[run])
    runs[run]["agent"] = own
    save_document(document)
    logbook.copy_to(own)
    return own


def _is_aliased(entry: CommentedMap) -> bool:
    return entry.yaml_anchor() is not None and entry.anchor.value is not None


def _update(entry: CommentedMap, changes: dict[str, Any]) -> None:
    last = list(dict(entry.non_merged_items()))[-1:]
    entry.update(_one_line(changes))
    if not entry.fa.flow_style():  # The last key carries the comments that follow the entry.
        for key in last:
            entry.move_to_end(key)


def _one_line(values: dict[str, Any]) -> CommentedMap:
    entry = CommentedMap(values.items())
    entry.fa.set_flow_style()
    return entry
