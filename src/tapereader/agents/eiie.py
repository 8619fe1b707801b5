"""EIIE (Jiang, Xu and Liang, 2017): ascend log growth, differentiated through the ledger."""

from tapereader.agents.backend import Weights
from tapereader.agents.exploration import entropy_bonus
from tapereader.agents.learner import Draws, State
from tapereader.agents.optimiser import Pace, descend
from tapereader.agents.portfolio_task import PortfolioWorld
from tapereader.agents.runtime import TF, tf
from tapereader.agents.trajectories import Stretch, Trajectories, TrajectoryLearner
from tapereader.market.ops import Array
from tapereader.params.agents import EIIEParams


class EIIE(TrajectoryLearner[EIIEParams]):
    def learn(
        self, state: State, data: PortfolioWorld, stretch: Stretch, draws: Draws, pace: Pace
    ) -> tuple[State, Trajectories]:
        def loss(weights: Weights) -> tuple[Array, Trajectories]:
            [scores] = self.allocator.network(TF, weights, stretch.windows)
            no_noise = 0.0
            held = self.holdings(weights, data, stretch, scores, no_noise)
            # The same holdings, made differentiable: a decision answers for the next one's cost.
            _, after = self.settle(weights, data, stretch, scores, no_noise, held)
            held = tf.concat([stretch.first_held, after[..., : -self.settings.lanes]], axis=-1)
            played, _ = self.settle(weights, data, stretch, scores, no_noise, held)
            return -played.rewards - entropy_bonus(self.settings, played.logits), played

        policy, played = descend(state["policy"], loss, pace)
        return {"policy": policy}, played


LEARNER = EIIE
