"""What the portfolio agents share: their settings, their policy and their task."""

from typing import TYPE_CHECKING

from pydantic import Field

from tapereader.agents.algorithms.base import Algorithm, State
from tapereader.agents.backend import Array
from tapereader.agents.policies.allocation import Allocation
from tapereader.agents.runtime import TF, tf
from tapereader.agents.tasks.portfolio import PortfolioTask, PortfolioWorld
from tapereader.params.agents import AgentParams, NetworkName, SearchSpace

if TYPE_CHECKING:
    from tapereader.agents.training_set import TrainingSet
    from tapereader.features.folds import Fold

DISCOUNTS = (0.0, 0.25, 0.5, 0.75, 0.9)
"""What tuning tries, for the algorithms that have a discount."""


class PortfolioParams(AgentParams):
    place = "a portfolio agent"

    network: NetworkName = "residual"
    width: int = Field(32, ge=1, le=1024)
    """Of the network's hidden layers."""
    blocks: int = Field(1, ge=0, le=16)
    """Its residual blocks. `mlp` and `gru` get a dense layer for each."""
    own_terms: bool = True
    """Give each asset a linear term of its own, beside the network that all share."""
    entropy: float = Field(0.2, ge=0.01, le=10)
    """Reward for spreading wealth while training, so that every asset teaches at every bar."""
    sharpness: float = Field(20.0, gt=0, le=100)
    """Multiplies the logits of real decisions. 1 trades as diffusely as training did."""

    def search_space(self) -> SearchSpace:
        return super().search_space() | {"width": (8, 16, 32, 64)}


class PortfolioAlgorithm[S: State](Algorithm[S, PortfolioWorld]):
    Settings = PortfolioParams
    Policy = Allocation
    settings: PortfolioParams
    policy: Allocation

    def task(self, prices: TrainingSet, fold: Fold) -> PortfolioTask:
        return PortfolioTask(self.policy, prices, fold)

    def entropy_bonus(self, logits: Array) -> Array:
        """For spreading wealth. With it, the best logits are expected rewards over `entropy`."""
        logits = logits - TF.largest(logits)
        odds = tf.exp(logits)
        total = TF.total(odds)
        return self.settings.entropy * (tf.math.log(total) - TF.total(odds * logits) / total)


def tally_of(reward: Array) -> Array:
    """What `step` reports, from each seed's mean reward in it."""
    return tf.stack([reward, tf.ones_like(reward)], axis=-1)
