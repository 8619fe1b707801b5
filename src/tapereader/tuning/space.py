"""The values that a search may give each setting. Each algorithm's settings say which."""

from typing import Any

from tapereader.errors import about
from tapereader.params.agents import AgentParams
from tapereader.params.idle import idle_keys


def search_space(settings: AgentParams) -> dict[str, list[Any]]:
    """Each setting's values in rising order, with the present one, however far out it is."""
    idle, present = idle_keys(settings), settings.model_dump()

    def checked(key: str, value: Any) -> Any:
        with about(f"The search space of {settings.algorithm}"):
            return getattr(settings.parse(present | {key: value}), key)

    return {
        key: sorted({*(checked(key, value) for value in values), getattr(settings, key)})
        for key, values in settings.search_space().items()
        if key not in idle
    }
