"""The settings that every algorithm has, and the tables that name algorithms and networks."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field, PydanticUndefinedAnnotation, PydanticUserError
from pydantic_core import PydanticSerializationError

from tapereader.errors import TapereaderError, suggest
from tapereader.params.base import Plugin, Settings, StrategyParams
from tapereader.plugins.blame import own_lines
from tapereader.plugins.loading import load
from tapereader.plugins.references import as_reference, label, resolve

ALGORITHMS = {
    "dqn": "tapereader.agents.algorithms.dqn:DQN",
    "double_dqn": "tapereader.agents.algorithms.double_dqn:DoubleDQN",
    "dueling_dqn": "tapereader.agents.algorithms.dueling_dqn:DuelingDQN",
    "pg": "tapereader.agents.algorithms.pg:PG",
    "ddpg": "tapereader.agents.algorithms.ddpg:DDPG",
    "ppo": "tapereader.agents.algorithms.ppo:PPO",
    "a2c": "tapereader.agents.algorithms.a2c:A2C",
    "eiie": "tapereader.agents.algorithms.eiie:EIIE",
    "tilt": "tapereader.agents.algorithms.tilt:Tilt",
}
NETWORKS = {
    "mlp": "tapereader.agents.networks.mlp:MLP",
    "residual": "tapereader.agents.networks.residual:Residual",
    "gru": "tapereader.agents.networks.gru:GRU",
}

type SearchSpace = dict[str, Sequence[Any]]


def load_algorithm(name: str) -> Any:
    """The subclass of `Algorithm` that a name or a reference stands for."""
    reference = resolve(name, ALGORITHMS, "algorithm")
    kind = _load_subclass(reference, "tapereader.agents.algorithms.base:Algorithm")
    settings = getattr(kind, "Settings", None)
    inherited = [getattr(base, "Settings", AgentParams) for base in kind.__bases__]
    if not (inspect.isclass(settings) and all(issubclass(settings, one) for one in inherited)):
        raise TapereaderError(f"{name} needs `Settings` that subclass those of its base class.")
    if not callable(getattr(kind, "Policy", None)):
        raise TapereaderError(f"{name} needs a class as its `Policy`.")
    return kind


def load_network(name: str) -> Any:
    """The subclass of `Network` that a name or a reference stands for."""
    reference = resolve(name, NETWORKS, "network")
    return _load_subclass(reference, "tapereader.agents.networks.base:Network")


def _load_subclass(reference: str, base: str) -> type:
    kind = load(reference)
    if not (inspect.isclass(kind) and issubclass(kind, load(base))):
        raise TapereaderError(f"{reference} is not a subclass of {base.replace(':', '.')}.")
    if missing := sorted(getattr(kind, "__abstractmethods__", ())):
        raise TapereaderError(f"{reference} must define `{'`, `'.join(missing)}`.")
    return kind


def _names_a_network(name: str) -> str:
    load_network(name)
    return name


NetworkName = Annotated[Plugin, AfterValidator(_names_a_network)]


class AgentParams(StrategyParams):
    """Each algorithm's `Settings` subclass these, in the algorithm's own file."""

    place = "an agent"
    learns = True
    single_asset: ClassVar[bool] = False
    """Whether it trades one asset, and not a portfolio."""

    algorithm: Plugin
    """The learning algorithm: a built-in's name, or your own `file.py:Class`."""
    network: NetworkName
    """`mlp`, `residual`, `gru`, or your own `file.py:Class`."""
    seeds: int = Field(10, ge=1, le=1000)
    """How many independent agents to train. Their weights are averaged to trade."""
    first_seed: int = Field(0, ge=0)
    """The number of the first of them."""
    steps: int = Field(800, ge=1, le=100_000_000)
    """Training steps for each seed. In a step every lane moves on and the network learns."""
    iterations: int = Field(10, ge=1, le=1000)
    """How many times training stops to be measured on validation data. The best one is kept."""
    lanes: int = Field(8, ge=1, le=1024)
    """Episodes that each seed plays side by side."""
    learning_rate: float = Field(3e-3, gt=0)
    """Adam's step size."""
    schedule: Literal["linear", "constant"] = "linear"
    """Whether that warms up and then falls to zero, or stays."""
    weight_decay: float = Field(1.0, ge=0)
    """Decoupled weight decay."""
    sparsity: float = Field(0.2, ge=0, le=1)
    """Lasso shrinkage, which drops inputs that say nothing. It is stronger on few bars."""

    @property
    def plugins(self) -> list[str]:
        return [
            resolve(self.algorithm, ALGORITHMS, "algorithm"),
            resolve(self.network, NETWORKS, "network"),
        ]

    @property
    def needs_prices(self) -> bool:
        return True

    @property
    def environment_actions(self) -> str:
        """The `actions` of an environment in which its seeds' average can be played."""
        return "weights"

    def idle(self) -> Iterator[tuple[str, str]]:
        """Each key that would change nothing, given the others, and the reason."""
        yield from ()

    def defaults(self) -> dict[str, Any]:
        """What each key would be if it were left out."""
        fields = type(self).model_fields.items()
        optional = {key: field for key, field in fields if not field.is_required()}
        return {
            key: field.get_default(call_default_factory=True) for key, field in optional.items()
        }

    def search_space(self) -> SearchSpace:
        """The values that tuning may try. Round ones read well in params.yaml."""
        return {
            "learning_rate": (1e-4, 3e-4, 1e-3, 3e-3, 1e-2),
            "weight_decay": (0.0, 0.03, 0.1, 0.3, 1.0, 3.0),
            "sparsity": (0.0, 0.03, 0.1, 0.2, 0.3, 0.5),
            "steps": [max(1, round(self.steps * factor)) for factor in (0.25, 0.5, 2)],
        }

    @classmethod
    def variants(cls) -> Sequence[type[Settings]]:
        for name in ALGORITHMS:  # Their settings exist only once their files are imported.
            load_algorithm(name)
        return sorted(cls.__subclasses__(), key=lambda kind: kind.__name__)

    def __reduce__(self) -> tuple[Any, ...]:
        """Dask sends settings as values, because a worker cannot import a user's class by name."""
        return choose_settings, (self.model_dump(exclude_unset=True),)


def choose_settings(given: Any) -> AgentParams:
    """Check an entry of `agents` against the settings of the algorithm that it names."""
    if not isinstance(given, Mapping):
        return AgentParams.model_validate(given)
    if not (name := as_reference(given.get("algorithm"))):
        raise TapereaderError(f"the key 'algorithm' is required. {suggest(name, ALGORITHMS)}")
    kind, subject = load_algorithm(str(name)).Settings, label(str(name))
    try:
        with own_lines(subject):
            kind.model_rebuild()
            settings = kind.model_validate(dict(given))
            settings.model_dump(mode="json")  # Or a model would train, and then fail to be saved.
    except (PydanticUndefinedAnnotation, PydanticUserError, PydanticSerializationError) as error:
        raise TapereaderError(
            f"{subject}: each setting needs a type that params.yaml can hold, imported outside "
            f"`if TYPE_CHECKING`. {str(error).splitlines()[0]}"
        ) from None
    return settings
