"""The settings that the Q agents share."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from tapereader.agents.networks.base import options_of
from tapereader.params.agents import AgentParams, NetworkName, SearchSpace, load_network

CARTPOLE_PRESET: dict[str, Any] = {
    "steps": 5000,
    "iterations": 20,
    "lanes": 1,
    "learning_rate": 2e-3,
    "weight_decay": 0.0,
    "sparsity": 0.0,
    "hidden": (64, 64),
    "normalise": True,
    "batch_size": 64,
    "replay": "taken",
    "discount": 0.99,
    "target_rate": 0.3,
    "reward_scale": 0.01,
    "temperature": 0.01,
}
_FOR_PRICES = ("actions", "reward", "online_steps", "replay", "sparsity")


class QParams(AgentParams):
    place = "a Q agent"
    single_asset = True

    network: NetworkName = "mlp"
    steps: int = Field(2600, ge=1, le=100_000_000)
    lanes: int = Field(128, ge=1, le=1024)
    weight_decay: float = Field(0.1, ge=0)
    preset: Literal["trading", "cartpole"] = "trading"
    """Which defaults fill the settings that are not given."""
    hidden: tuple[int, ...] = Field((64, 64), min_length=1, max_length=16)
    """Widths of the hidden layers. Paper 2's four dense layers are three of these."""
    normalise: bool = False
    """RMS-normalise each hidden layer of `mlp`."""
    regime_layer: bool = False
    """Paper 1's sigmoid bullish/bearish/stable layer in `mlp`, from which actions are valued."""
    batch_size: int = Field(512, ge=1, le=65536)
    """Transitions replayed in each step."""
    replay_size: int = Field(200_000, ge=1, le=10_000_000)
    """Transitions that each seed remembers."""
    replay: Literal["all_actions", "taken"] = "all_actions"
    """Learn from all three actions' rewards at each bar (paper 2), or only the one taken."""
    discount: float = Field(0.9, ge=0, lt=1)
    """Gamma."""
    target_every: int = Field(1, ge=1)
    """Steps between updates of the target network."""
    target_rate: float = Field(0.05, gt=0, le=1)
    """How far each of those moves it. 1 is a copy."""
    exploration: Literal["greedy", "epsilon_greedy", "boltzmann"] = "epsilon_greedy"
    """How actions are chosen while training. On prices it matters only with `replay: taken`."""
    epsilon: float = Field(0.3, ge=0, le=1)
    """The chance of a random action. It falls to this from 1 over the first tenth of training."""
    temperature: float = Field(0.05, gt=0)
    """Of Boltzmann exploration, in scaled rewards."""
    reward_scale: float = Field(1.0, gt=0)
    """Multiplies rewards, which on prices are first divided by one bar's volatility."""
    actions: Literal["positions", "orders"] = "positions"
    """Short, flat, long (paper 2), or sell, hold, buy: a rung down or up that ladder (paper 1)."""
    reward: Literal["log_growth", "one_share"] = "log_growth"
    """Log growth of wealth, or paper 2's change in the price of one share. Both pay costs."""
    online_steps: int = Field(0, ge=0, le=10_000)
    """Training steps before each test decision, on the rewards realised by then (paper 2)."""

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: Any) -> Any:
        is_cartpole = isinstance(given, dict) and given.get("preset") == "cartpole"
        return CARTPOLE_PRESET | given if is_cartpole else given

    @model_validator(mode="after")
    def _widths_are_sane(self) -> Self:
        if not all(1 <= width <= 4096 for width in self.hidden):
            raise ValueError(f"each width in `hidden` must be from 1 to 4096, not {self.hidden}.")
        return self

    @property
    def needs_prices(self) -> bool:
        return self.preset == "trading"

    @property
    def environment_actions(self) -> str:
        return self.actions if self.seeds == 1 else "weights"

    def idle(self) -> Iterator[tuple[str, str]]:
        yield from super().idle()
        for key, way in {"epsilon": "epsilon_greedy", "temperature": "boltzmann"}.items():
            if self.exploration != way:
                yield key, f"does nothing without `exploration: {way}`"
        for key in ("normalise", "regime_layer"):
            if key not in options_of(load_network(self.network)):
                yield key, f"does nothing with `network: {self.network}`"
        if not self.needs_prices:
            yield from ((key, "does nothing on CartPole") for key in _FOR_PRICES)

    def defaults(self) -> dict[str, Any]:
        return super().defaults() | ({} if self.needs_prices else CARTPOLE_PRESET)

    def search_space(self) -> SearchSpace:
        return super().search_space() | {
            "batch_size": (32, 64, 128, 256, 512),
            "discount": (0.0, 0.5, 0.8, 0.9, 0.97),
            "hidden": [(width,) * len(self.hidden) for width in (16, 32, 64, 128)],
        }
