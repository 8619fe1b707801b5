"""Each algorithm's settings, and the table that registers it."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from tapereader.errors import suggest
from tapereader.params.base import StrategyParams


class AgentParams(StrategyParams):
    place = "an agent"
    learns = True

    algorithm: str
    """The learning algorithm."""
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


class QParams(AgentParams):
    place = "a Q agent"

    steps: int = Field(2600, ge=1, le=100_000_000)
    lanes: int = Field(128, ge=1, le=1024)
    weight_decay: float = Field(0.1, ge=0)
    preset: Literal["trading", "cartpole"] = "trading"
    """Which defaults fill the settings that are not given."""
    hidden: tuple[int, ...] = Field((64, 64), min_length=1, max_length=16)
    """Widths of the hidden layers. Paper 2's four dense layers are three of these."""
    normalise: bool = False
    """RMS-normalise each hidden layer."""
    regime_layer: bool = False
    """Paper 1's sigmoid bullish/bearish/stable layer, from which actions are then valued."""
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


CARTPOLE_PRESET = {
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


class PortfolioParams(AgentParams):
    place = "a portfolio agent"

    width: int = Field(32, ge=1, le=1024)
    """Channels of the residual network."""
    blocks: int = Field(1, ge=0, le=16)
    """Its residual blocks."""
    own_terms: bool = True
    """Give each asset a linear term of its own, beside the network that all share."""
    entropy: float = Field(0.2, ge=0.01, le=10)
    """Reward for spreading wealth while training, so that every asset teaches at every bar."""
    sharpness: float = Field(20.0, gt=0, le=100)
    """Multiplies the logits of real decisions. 1 trades as diffusely as training did."""


class TrajectoryParams(PortfolioParams):
    horizon: int = Field(16, ge=1, le=256)
    """Bars in each trajectory."""


class NoiseParams(PortfolioParams):
    noise_on: Literal["actions", "observations"] = "actions"
    """Where Ornstein-Uhlenbeck noise goes: paper 1's pseudocode, or its text."""
    noise_theta: float = Field(0.15, ge=0)
    """Its pull toward zero."""
    noise_sigma: float = Field(0.3, ge=0)
    """Its volatility."""
    noise_dt: float = Field(0.01, gt=0, le=1)
    """Its time step for one bar."""

    @model_validator(mode="after")
    def _noise_is_stable(self) -> Self:
        if self.noise_theta * self.noise_dt > 1:
            raise ValueError("`noise_theta` times `noise_dt` must be at most 1.")
        return self


class SamplingParams(TrajectoryParams):
    samples: int = Field(8, ge=2, le=256, multiple_of=2)
    """Trajectories drawn over the same bars. Each is judged against the others."""
    spread: float = Field(1.0, gt=0)
    """Standard deviation of the Gaussian policy's logits."""
    discount: float = Field(0.5, ge=0, le=1)
    """Gamma. An action reaches later rewards only through costs, so a low one loses little."""


class PGParams(NoiseParams, SamplingParams):
    place = "a pg agent"


class A2CParams(SamplingParams):
    place = "an a2c or ppo agent"

    gae_lambda: float = Field(0.9, ge=0, le=1)
    """Lambda of generalised advantage estimation."""
    value_weight: float = Field(0.1, ge=0)
    """Weight of the critic's loss."""


class PPOParams(A2CParams):
    place = "a ppo agent"

    steps: int = Field(320, ge=1, le=100_000_000)
    epochs: int = Field(4, ge=1, le=100)
    """Updates on each step's trajectories."""
    objective: Literal["clipped", "adaptive_kl"] = "clipped"
    """Which of PPO's two objectives keeps the policy near the one that acted."""
    clip: float = Field(0.2, gt=0, lt=1)
    """Epsilon of the clipped objective."""
    target_kl: float = Field(0.02, gt=0)
    """The divergence at which the adaptive penalty aims."""


class DDPGParams(NoiseParams):
    place = "a ddpg agent"

    lanes: int = Field(32, ge=1, le=1024)
    critic_blocks: int = Field(5, ge=0, le=16)
    """Residual blocks of the critic."""
    batch_size: int = Field(64, ge=1, le=65536)
    """Transitions replayed in each step."""
    replay_size: int = Field(20_000, ge=1, le=10_000_000)
    """Transitions that each seed remembers."""
    alternatives: int = Field(7, ge=0, le=256)
    """Random portfolios that the ledger also prices at each replayed bar, to teach the critic."""
    discount: float = Field(0.5, ge=0, lt=1)
    """Gamma."""
    target_rate: float = Field(0.05, gt=0, le=1)
    """Tau of the soft target update."""


class EIIEParams(TrajectoryParams):
    place = "an eiie or tilt agent"

    # Exact gradients need few bars, and would soon overfit on many.
    lanes: int = Field(16, ge=1, le=1024)
    horizon: int = Field(4, ge=1, le=256)
    weight_decay: float = Field(2.5, ge=0)


class TiltParams(EIIEParams):
    place = "a tilt agent"

    anchor: Literal["equal", "inverse_volatility"] = "equal"
    """The conventional portfolio: `ucrp`'s weights, or inverse to the last 60 bars' volatility."""
    bound: float = Field(0.5, gt=0, le=1)
    """The share of wealth that may depart from it. 1 is the widest."""


ALGORITHMS: dict[str, type[AgentParams]] = {
    "dqn": QParams,
    "double_dqn": QParams,
    "dueling_dqn": QParams,
    "pg": PGParams,
    "ddpg": DDPGParams,
    "ppo": PPOParams,
    "a2c": A2CParams,
    "eiie": EIIEParams,
    "tilt": TiltParams,
}
"""Each name is also that of a module in `tapereader.agents` that defines `LEARNER`."""


def choose_settings(given: Any) -> AgentParams:
    """Check an entry of `agents` against the settings of the algorithm that it names."""
    if not isinstance(given, dict):
        return AgentParams.model_validate(given)
    name = given.get("algorithm")
    if not isinstance(name, str) or name not in ALGORITHMS:
        fault = f"algorithm '{name}' is not known." if name else "the key 'algorithm' is required."
        raise ValueError(f"{fault} {suggest(name, ALGORITHMS)}")
    return ALGORITHMS[name].model_validate(given)
