"""EIIE (Jiang, Xu and Liang, 2017): ascend log growth, differentiated through the ledger."""

from pydantic import Field

from tapereader.agents.algorithms.on_policy import (
    Batch,
    OnPolicy,
    OnPolicyParams,
    OnPolicyState,
    Trajectories,
)
from tapereader.agents.backend import Array, Parameters
from tapereader.agents.loop.draws import Drawn
from tapereader.agents.loop.schedule import Rates
from tapereader.agents.runtime import TF, tf
from tapereader.errors import TapereaderError


class EIIEParams(OnPolicyParams):
    place = "an eiie or tilt agent"

    # Exact gradients need few bars, and would soon overfit on many.
    lanes: int = Field(16, ge=1, le=1024)
    horizon: int = Field(4, ge=1, le=256)
    weight_decay: float = Field(2.5, ge=0)


class EIIE(OnPolicy):
    Settings = EIIEParams
    settings: EIIEParams

    def loss(self, rewards: Array) -> Array:
        """Of (seeds, 1, 1, rows) log growths after costs, in units of one bar's volatility."""
        return -rewards

    def learn(
        self, state: OnPolicyState, batch: Batch, drawn: Drawn, rates: Rates
    ) -> tuple[OnPolicyState, Trajectories]:
        def objective(parameters: Parameters) -> tuple[Array, Trajectories]:
            [scores] = self.policy.outputs(TF, parameters, batch.windows)
            # Playing again from the holdings that the first play led to lets the gradient pass
            # from one bar to the next, so that a decision is charged for the next one's cost.
            after = self.play(parameters, batch, scores).next_held
            held = tf.concat([batch.first_held, after[..., : -self.settings.lanes]], axis=-1)
            played = self.play_from(held, parameters, batch.bars, scores)
            losses = self.loss(played.rewards)
            if losses.shape[:-1] != played.rewards.shape[:-1]:
                raise TapereaderError(
                    f"`loss` turned rewards of shape {played.rewards.shape} into {losses.shape}. "
                    "Reduce only the last axis, with keepdims=True."
                )
            return losses - self.entropy_bonus(played.logits), played

        policy, played = self.optimiser.gradient_step(state.policy, objective, rates)
        return state._replace(policy=policy), played
