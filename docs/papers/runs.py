"""The papers study's results, found by the names that studies/papers.yaml gives them."""

from collections.abc import Mapping
from dataclasses import dataclass

from tapereader.errors import TapereaderError
from tapereader.evaluation.results import Agent, CartPole, CartPoleAgent, Results, Trading
from tapereader.params.study import Params
from tapereader.report.wording import rate

Q_AGENTS = {"dqn": "DQN", "double_dqn": "Double DQN", "dueling_dqn": "Dueling DQN"}
EXPLORATIONS = {"greedy": "greedy", "epsilon_greedy": "epsilon-greedy", "boltzmann": "Boltzmann"}
ASSETS = {"shanghai": "Shanghai", "amd": "AMD"}
BASKETS = {"bull": "bull", "low_volatility": "low-volatility", "high_volatility": "high-volatility"}
GOOGLES = ("google", "google_20")
COSTS = ("", "_costly")
"""Endings of market names: paper 1's stated cost, and that of the code it follows."""


@dataclass(frozen=True)
class Runs:
    params: Params
    results: Mapping[str, Results]

    def market(self, name: str) -> Trading:
        scores = self._scores(name)
        if not isinstance(scores, Trading):
            raise _missing(f"prices in the market '{name}'")
        return scores

    def trader(self, market: str, agent: str) -> Agent:
        return self._current(market, agent, self.market(market).learners)

    def cartpole_agent(self, algorithm: str, exploration: str) -> CartPoleAgent:
        scores = self._scores("cartpole")
        agents = scores.agents if isinstance(scores, CartPole) else {}
        return self._current("cartpole", f"{algorithm}_{exploration}", agents)

    def cost(self, market: str) -> str:
        return rate(self.params.markets[market].cost)

    def window(self, market: str) -> int:
        return self.params.markets[market].features.window

    def _scores(self, market: str) -> Trading | CartPole:
        if market not in self.results:
            raise _missing(f"the market '{market}'")
        return self.results[market].scores

    def _current[T: (Agent, CartPoleAgent)](
        self, market: str, name: str, agents: Mapping[str, T]
    ) -> T:
        if name not in agents or name not in self.params.agents:
            raise _missing(f"a run of '{name}' on '{market}'")
        if agents[name].settings != self.params.agents[name].model_dump(mode="json"):
            raise TapereaderError(f"'{name}' was trained with other settings. Run `dvc repro`.")
        return agents[name]


def _missing(what: str) -> TapereaderError:
    return TapereaderError(
        f"The page needs {what}, which this study lacks. "
        "Make the study with `tapereader init DIR --study papers`, and run `dvc repro` there."
    )
