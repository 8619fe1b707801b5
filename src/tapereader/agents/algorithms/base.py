"""An algorithm: its settings, its policy and a step of learning. See docs/algorithms.md."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

from tapereader.agents.backend import Array, Parameters
from tapereader.agents.loop.draws import Draw, Drawn
from tapereader.agents.loop.optimiser import Adam, TrainState
from tapereader.agents.networks.base import Spaces
from tapereader.agents.policies import base as policies
from tapereader.agents.tasks.base import Task, World
from tapereader.params.agents import AgentParams

if TYPE_CHECKING:  # They import pandas, which reading params does without.
    from tapereader.agents.training_set import TrainingSet
    from tapereader.features.folds import Fold


class State(Protocol):
    """A named tuple of all that changes in training. Every array has the seeds on axis 0."""

    @property
    def policy(self) -> TrainState:
        """Its parameters are those that are validated and saved."""


class Algorithm[S: State, W: World](ABC):
    Settings: ClassVar[type[AgentParams]]
    Policy: ClassVar[type[policies.Policy]]

    def __init__(self, settings: AgentParams, spaces: Spaces) -> None:
        self.settings, self.spaces = settings, spaces
        self.policy = self.Policy(settings, spaces)
        self.optimiser = Adam(self.policy.parameters(assets=1))

    @abstractmethod
    def task(self, prices: TrainingSet, fold: Fold) -> Task:
        """The world to learn in, and the validation of checkpoints."""

    @abstractmethod
    def start(self, rng: np.random.Generator, world: W) -> S:
        """One seed's state before training, in NumPy and with no axis of seeds."""

    @abstractmethod
    def draws(self, world: W) -> dict[str, Draw]:
        """The random numbers that one seed uses in one step."""

    @abstractmethod
    def step(self, state: S, world: W, drawn: Drawn, step: Array) -> tuple[S, Array]:
        """Act, store, sample and update. Also gives (seeds, 2): a sum of rewards, and a count."""

    def working_memory(self, assets: int) -> int:
        """About how many numbers one seed holds in training, besides the policy's train state."""
        return 0

    def unsuited_to(self, prices: TrainingSet) -> str | None:
        """Why it cannot learn from these prices, in words that follow its name."""
        return None

    @property
    def learns_while_trading(self) -> bool:
        """Whether `test_scores` departs from the saved parameters."""
        return False

    def test_scores(
        self, parameters: Parameters, prices: TrainingSet, fold: Fold, bars: range
    ) -> Array:
        """The policy's scores for one fold's test bars."""
        return self.policy.scores(parameters, prices.windows(fold.scaler, bars))
