"""The values that a search may give each setting."""

from typing import Any

from tapereader.params.agents import AgentParams, QParams
from tapereader.params.idle import idle_keys

Ladders = dict[str, list[Any]]
"""Each setting's values, in rising order. Round ones read well in params.yaml, and may be zero."""

SHARED = {
    "learning_rate": (1e-4, 3e-4, 1e-3, 3e-3, 1e-2),
    "weight_decay": (0.0, 0.03, 0.1, 0.3, 1.0, 3.0),
    "sparsity": (0.0, 0.03, 0.1, 0.2, 0.3, 0.5),
    "batch_size": (32, 64, 128, 256, 512),
    "width": (8, 16, 32, 64),
    "discount": (0.0, 0.25, 0.5, 0.75, 0.9),
    "clip": (0.1, 0.2, 0.3),
}
"""An algorithm searches those that it has."""
Q_DISCOUNTS = (0.0, 0.5, 0.8, 0.9, 0.97)
Q_WIDTHS = (16, 32, 64, 128)
STEP_FACTORS = (0.25, 0.5, 2)


def search_space(settings: AgentParams) -> Ladders:
    """Every ladder has a rung for the present value, however far out it is."""
    idle = idle_keys(settings)
    values: dict[str, Any] = {
        name: rungs
        for name, rungs in SHARED.items()
        if hasattr(settings, name) and name not in idle
    }
    values["steps"] = [max(1, round(settings.steps * factor)) for factor in STEP_FACTORS]
    if isinstance(settings, QParams):
        values["discount"] = Q_DISCOUNTS
        values["hidden"] = [(width,) * len(settings.hidden) for width in Q_WIDTHS]
    return {name: sorted({getattr(settings, name), *rungs}) for name, rungs in values.items()}
