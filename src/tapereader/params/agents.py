"""Each algorithm's settings, and the table that registers it."""

from typing import Any, Literal

from pydantic import Field

from tapereader.errors import suggest
from tapereader.params.base import Settings


class AgentParams(Settings):
    algorithm: str
    seeds: int = Field(10, ge=1, le=1000)
    steps: int = Field(2000, ge=1)
    learning_rate: float = Field(1e-3, gt=0)


class QParams(AgentParams):
    exploration: Literal["greedy", "epsilon_greedy", "boltzmann"] = "epsilon_greedy"


ALGORITHMS: dict[str, type[AgentParams]] = {
    "dqn": QParams,
    "double_dqn": QParams,
    "dueling_dqn": QParams,
    **dict.fromkeys(["pg", "ddpg", "ppo", "a2c", "eiie", "tilt"], AgentParams),
}


def choose_settings(given: Any) -> AgentParams:
    """Check an entry of `agents` against the settings of the algorithm that it names."""
    if not isinstance(given, dict):
        return AgentParams.model_validate(given)
    name = given.get("algorithm")
    if not isinstance(name, str) or name not in ALGORITHMS:
        fault = f"algorithm '{name}' is not known." if name else "the key 'algorithm' is required."
        raise ValueError(f"{fault} {suggest(name, ALGORITHMS)}")
    return ALGORITHMS[name].model_validate(given)
