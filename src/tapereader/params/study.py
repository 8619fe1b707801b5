"""The whole of `params.yaml`."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, field_validator, model_validator

from tapereader.errors import TapereaderError, suggest
from tapereader.params.agents import AgentParams
from tapereader.params.base import Name, Settings, StrategyParams
from tapereader.params.baselines import RESERVED
from tapereader.params.document import as_text, read_document, read_values
from tapereader.params.idle import refusals
from tapereader.params.markets import MarketParams
from tapereader.params.schedule import ScheduleParams
from tapereader.params.strategies import choose_strategy
from tapereader.storage import write_text

PARAMS_FILE = Path("params.yaml")


class RunParams(Settings):
    place = "a run"

    market: Name
    agent: Name


class Params(Settings):
    place = "the top level"

    markets: dict[Name, MarketParams] = Field(min_length=1)
    agents: dict[Name, Annotated[SerializeAsAny[StrategyParams], BeforeValidator(choose_strategy)]]
    runs: dict[Name, RunParams]
    schedule: ScheduleParams = Field(default_factory=ScheduleParams)

    @classmethod
    def of(
        cls, markets: dict[str, MarketParams], entries: dict[str, dict[str, StrategyParams]]
    ) -> Params:
        """From checked settings, with each market's strategies by name. Any text may be a name."""
        pairs = [(market, name) for market, own in entries.items() for name in own]
        runs = {f"{m}-{name}": RunParams.model_construct(market=m, agent=name) for m, name in pairs}
        agents = {name: entries[market][name] for market, name in pairs}
        return cls.model_construct(markets=markets, agents=agents, runs=runs)

    @property
    def learners(self) -> dict[str, AgentParams]:
        """The entries of `agents` that have a model to train."""
        return {name: own for name, own in self.agents.items() if isinstance(own, AgentParams)}

    def runs_on(self, market: str) -> dict[str, RunParams]:
        return {name: run for name, run in self.runs.items() if run.market == market}

    def agents_on(self, market: str) -> dict[str, StrategyParams]:
        return {run.agent: self.agents[run.agent] for run in self.runs_on(market).values()}

    def learners_on(self, market: str) -> list[AgentParams]:
        return [self.learners[name] for name, own in self.agents_on(market).items() if own.learns]

    @property
    def price_markets(self) -> dict[str, MarketParams]:
        """All but CartPole."""
        return {name: market for name, market in self.markets.items() if market.has_prices}

    @field_validator("agents", "runs", mode="before")
    @classmethod
    def _is_a_table(cls, given: Any) -> Any:
        if given is None:
            raise ValueError("it is empty, which DVC cannot read. For none, write {} after it.")
        return given

    @field_validator("markets", "agents", "runs")
    @classmethod
    def _differ_by_more_than_case(cls, table: dict[str, Any]) -> dict[str, Any]:
        first: dict[str, str] = {}
        for name in table:
            if (twin := first.setdefault(name.lower(), name)) != name:
                raise ValueError(
                    f"'{twin}' and '{name}' differ only by case, so they would share files on "
                    "macOS and Windows. Rename one."
                )
        return table

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        tables: dict[str, Settings] = {"schedule": self.schedule}
        tables |= {f"markets.{name}": market for name, market in self.markets.items()}
        tables |= {f"agents.{name}": agent for name, agent in self.agents.items()}
        faults = [f"{where}: {fault}" for where, own in tables.items() for fault in refusals(own)]
        faults += [
            f"agents.{name}: that name belongs to a baseline. Choose another."
            for name, own in self.agents.items()
            if name.lower() in RESERVED and own.model_dump() != {"rule": name}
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
        market, agent = self.markets[run.market], self.learners.get(run.agent)
        if agent is None:
            return None if market.has_prices else f"'{run.market}' has no prices to trade."
        if agent.needs_prices and not market.has_prices:
            return f"'{run.market}' needs an agent with `preset: cartpole`: a Q agent such as dqn."
        if market.has_prices and not agent.needs_prices:
            return f"'{run.market}' needs an agent without `preset: cartpole`."
        if agent.single_asset and len(market.symbols) > 1:
            return f"{agent.algorithm} trades one asset, and '{run.market}' has several."
        return None


def load_params(path: Path = PARAMS_FILE) -> Params:
    document = read_values(path)
    try:
        return Params.parse(document)
    except TapereaderError as error:
        raise TapereaderError(f"{path} was refused:\n{error}") from None


def load_document(path: Path = PARAMS_FILE) -> Any:
    """The file with its comments and quotes, to edit and hand to `save_document`."""
    return read_document(path)


def save_document(document: Any, path: Path = PARAMS_FILE) -> None:
    Params.parse(document)
    write_text(path, as_text(document))
