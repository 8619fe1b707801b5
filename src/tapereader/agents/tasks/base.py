"""What the loop needs of a task, and what Q-learning needs of a world."""

from typing import NamedTuple, Protocol

from tapereader.agents.backend import Array, Parameters

EPISODE_BARS = 256
"""The mean length of a trading episode, after which it starts afresh in cash at a random bar."""
START_DRAWS = 4
"""Uniform numbers that `DiscreteWorld.starts` and `is_over` take for each lane."""

type Measures = dict[str, Array]


class World(Protocol):
    """A named tuple of the arrays that the compiled loop reads. All seeds share it."""

    @property
    def bars(self) -> Array | None:
        """How many there are to learn from, or None if experience is without limit."""


class Task(Protocol):
    @property
    def world(self) -> World: ...

    @property
    def reward_unit(self) -> float:
        """Training's rewards are multiplied by this to be reported."""

    def validate(self, parameters: Parameters) -> Measures:
        """Of each seed's greedy policy. The checkpoint with the highest `validation` is kept."""


class Transition(NamedTuple):
    state: Array
    reward: Array
    terminal: Array | float
    """1 where nothing follows, so the next state has no value."""


class DiscreteWorld(World, Protocol):
    """A world with a few actions, whose state is a few floats on axis 1.

    It is deterministic given a state and an action. So replay stores only those, and works out the
    reward and the next state when it samples.
    """

    @property
    def reveals_all_actions(self) -> bool:
        """Whether one visit tells what every action would have earned."""

    def starts(self, uniform: Array) -> Array:
        """First states of episodes."""

    def observe(self, state: Array) -> Array:
        """The network's inputs."""

    def known_values(self, state: Array) -> Array | float:
        """The part of each action's value that need not be learnt."""

    def advance(self, state: Array, action: Array) -> Transition: ...

    def is_over(self, transition: Transition, uniform: Array) -> Array:
        """Whether the episode ends here, by failure or not."""

    def tally(self, transition: Transition, over: Array) -> Array:
        """A sum of rewards and a count, on axis 1. Their ratio is reported as `train_reward`."""
