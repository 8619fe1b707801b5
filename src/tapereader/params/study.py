"""The whole of `params.yaml`, and the only code that reads or rewrites it."""

from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator
from ruamel.yaml import YAML, YAMLError

from tapereader.errors import TapereaderError, suggest
from tapereader.params.agents import AgentParams, QParams, choose_settings
from tapereader.params.base import Name, Settings
from tapereader.params.markets import BaselineName, MarketParams
from tapereader.params.schedule import ScheduleParams
from tapereader.storage import write_text

PARAMS_FILE = Path("params.yaml")
MAX_BYTES = 1_000_000


class RunParams(Settings):
    market: Name
    agent: Name


class Params(Settings):
    markets: dict[Name, MarketParams] = Field(min_length=1)
    agents: dict[Name, Annotated[SerializeAsAny[AgentParams], BeforeValidator(choose_settings)]]
    runs: dict[Name, RunParams]
    schedule: ScheduleParams = Field(default_factory=ScheduleParams)

    def runs_on(self, market: str) -> dict[str, RunParams]:
        return {name: run for name, run in self.runs.items() if run.market == market}

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        faults = [
            f"agents.{name}: that name belongs to a baseline. Choose another."
            for name in self.agents
            if name in get_args(BaselineName)
        ]
        first_run: dict[RunParams, str] = {}
        for name, run in self.runs.items():
            if fault := self._mismatch(run):
                faults.append(f"runs.{name}: {fault}")
            elif first_run.setdefault(run, name) != name:
                faults.append(f"runs.{name}: repeats runs.{first_run[run]}.")
        if faults:
            raise ValueError("\n".join(faults))
        return self

    def _mismatch(self, run: RunParams) -> str | None:
        if run.market not in self.markets:
            return f"unknown market '{run.market}'. {suggest(run.market, self.markets)}"
        if run.agent not in self.agents:
            return f"unknown agent '{run.agent}'. {suggest(run.agent, self.agents)}"
        market, agent = self.markets[run.market], self.agents[run.agent]
        if not market.has_prices and not isinstance(agent, QParams):
            return f"{agent.algorithm} trades portfolios; CartPole needs a Q agent such as dqn."
        if isinstance(agent, QParams) and market.has_prices == (agent.preset == "cartpole"):
            having = "without" if market.has_prices else "with"
            return f"'{run.market}' needs an agent {having} `preset: cartpole`."
        if len(market.symbols) > 1 and isinstance(agent, QParams):
            return f"{agent.algorithm} trades one asset, and '{run.market}' has several."
        return None


def load_params(path: Path = PARAMS_FILE) -> Params:
    document = _load(path, YAML(typ="safe", pure=True))
    try:
        return Params.parse(document)
    except TapereaderError as error:
        raise TapereaderError(f"{path} was refused:\n{error}") from None


def load_document(path: Path = PARAMS_FILE) -> Any:
    """The file with its comments and quotes, to edit and hand to `save_document`."""
    return _load(path, _round_trip())


def save_document(document: Any, path: Path = PARAMS_FILE) -> None:
    Params.parse(document)
    text = StringIO()
    _round_trip().dump(document, text)
    write_text(path, text.getvalue())


def _round_trip() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 200
    return yaml


def _load(path: Path, yaml: YAML) -> Any:
    if not path.is_file():
        raise TapereaderError(f"There is no {path} here. `tapereader init` makes a study.")
    if path.stat().st_size > MAX_BYTES:
        raise TapereaderError(f"{path} is over the limit of {MAX_BYTES:,} bytes.")
    try:
        return yaml.load(path)
    except (YAMLError, RecursionError, ValueError) as error:
        raise TapereaderError(f"{path} is not valid YAML: {error}") from None
