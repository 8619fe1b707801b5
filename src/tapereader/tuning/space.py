"""The values that a search may give each setting. Each algorithm's settings say which."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from tapereader.agents.building import running_plugins
from tapereader.errors import TapereaderError, about
from tapereader.params.agents import AgentParams
from tapereader.params.idle import idle_keys


def search_space(settings: AgentParams) -> dict[str, list[Any]]:
    """Each setting's values in rising order, with the present one, however far out it is."""
    idle = idle_keys(settings)
    with running_plugins(settings):
        offered = dict(settings.search_space())
    with about(f"The search space of {settings.algorithm}"):
        return {key: _ladder(settings, key, own) for key, own in offered.items() if key not in idle}


def _ladder(settings: AgentParams, key: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TapereaderError(f"give `{key}` a list of values, not {values!r}.")
    present = settings.model_dump()
    every = [getattr(settings.parse(present | {key: value}), key) for value in values]
    every.append(getattr(settings, key, None))
    distinct = [value for place, value in enumerate(every) if value not in every[:place]]
    with suppress(TypeError):  # Some have no order, such as None beside numbers.
        distinct = sorted(distinct)
    return distinct
