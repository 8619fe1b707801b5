"""The step that the Q agents share: act, store, replay, update (paper 1, equation 5)."""

from abc import abstractmethod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tapereader.agents.algorithms.base import Algorithm
from tapereader.agents.algorithms.online import scores_learning_online
from tapereader.agents.algorithms.q_params import QParams
from tapereader.agents.backend import Array, Parameters
from tapereader.agents.loop import replay
from tapereader.agents.loop.draws import Draw, Drawn
from tapereader.agents.loop.optimiser import TrainState, huber, polyak_update
from tapereader.agents.loop.schedule import progress, schedule
from tapereader.agents.networks.parameters import initialise
from tapereader.agents.policies.positions import Positions
from tapereader.agents.runtime import TF, tf
from tapereader.agents.tasks.base import START_DRAWS, DiscreteWorld
from tapereader.agents.tasks.single_asset import SingleAssetTask
from tapereader.errors import TapereaderError

if TYPE_CHECKING:
    from tapereader.agents.training_set import TrainingSet
    from tapereader.features.folds import Fold

BARRED_BELOW = -1e6
EPSILON_DECAY = 0.1
"""The share of training over which epsilon falls from 1."""


class QState(NamedTuple):
    policy: TrainState
    target: Parameters
    lanes: Array
    """The world's state in each."""
    replay: Array


def choose_action(settings: QParams, q: Array, uniform: Array, done: Array) -> Array:
    """Paper 2's three ways to explore, when the share `done` of training is over.

    `uniform` has one number for each action, and one more.
    """
    if settings.exploration == "boltzmann":
        gumbel = -tf.math.log(-tf.math.log(uniform[:, 1:] + 1e-20))
        q = q / settings.temperature + gumbel  # its argmax is a draw from softmax(q / temperature)
    elif settings.exploration == "epsilon_greedy":
        epsilon = settings.epsilon + (1 - settings.epsilon) * tf.nn.relu(1 - done / EPSILON_DECAY)
        q = tf.where((uniform[:, :1] < epsilon) & (q > BARRED_BELOW), uniform[:, 1:], q)
    return tf.argmax(q, axis=1, output_type=tf.int32)


class QLearning(Algorithm[QState, DiscreteWorld]):
    Settings = QParams
    Policy = Positions
    settings: QParams
    policy: Positions

    @abstractmethod
    def next_value(self, target_q_t: Array, online_q_t: Array) -> Array:
        """The value of the next state, from both networks' estimates. It reduces axis 1."""

    def loss(self, td_errors: Array) -> Array:
        """Of (seeds, actions, rows) errors, which are 0 for an action that is not replayed."""
        return huber(td_errors)

    def task(self, prices: TrainingSet, fold: Fold) -> SingleAssetTask:
        return SingleAssetTask(self.policy, prices, fold)

    def start(self, rng: np.random.Generator, world: DiscreteWorld) -> QState:
        settings, parameters = self.settings, initialise(self.policy.parameters(), rng)
        [lanes] = np.asarray(world.starts(rng.random((1, START_DRAWS, settings.lanes), np.float32)))
        buffer = replay.empty(settings.replay_size, settings.steps, settings.lanes, len(lanes) + 1)
        return QState(TrainState.of(parameters), parameters, lanes, buffer)

    def draws(self, world: DiscreteWorld) -> dict[str, Draw]:
        return {
            "explore": Draw((self.spaces.actions + 1, self.settings.lanes)),
            "start": Draw((START_DRAWS, self.settings.lanes)),
            "replay": Draw((self.settings.batch_size,)),
        }

    def step(
        self, state: QState, world: DiscreteWorld, drawn: Drawn, step: Array
    ) -> tuple[QState, Array]:
        settings, lanes = self.settings, state.lanes
        q = self.values(state.policy.parameters, world, lanes) + world.known_values(lanes)
        action = choose_action(settings, q, drawn["explore"], progress(settings, step))
        transition = world.advance(lanes, action)
        over = world.is_over(transition, drawn["start"])

        rows = tf.concat([lanes, tf.cast(action, tf.float32)[:, None]], axis=1)
        buffer = replay.store(state.replay, step, rows)
        batch = TF.once(replay.sample(buffer, step, drawn["replay"]))
        policy = self.learn(state, world, batch, step)

        is_due = tf.cast((step + 1) % settings.target_every == 0, tf.float32)
        target = polyak_update(state.target, policy.parameters, is_due * settings.target_rate)
        lanes = tf.where(over[:, None], world.starts(drawn["start"]), transition.state)
        tally = tf.reduce_sum(world.tally(transition, over), axis=2)
        return QState(policy, target, lanes, buffer), tally

    def learn(self, state: QState, world: DiscreteWorld, batch: Array, step: Array) -> TrainState:
        """One update on a batch of shape (seeds, state and action, rows)."""
        s_tm1, a_tm1 = batch[:, :-1], tf.cast(batch[:, -1:], tf.int32)
        all_actions = self.settings.replay == "all_actions" and world.reveals_all_actions
        actions = tf.range(self.spaces.actions)[:, None]
        s_t, r_t, terminal = world.advance(s_tm1[:, :, None], actions if all_actions else a_tm1)
        target_q_t, online_q_t = (
            self.values(parameters, world, s_t[:, :, 0])[:, :, None] + world.known_values(s_t)
            for parameters in (state.target, state.policy.parameters)
        )
        v_t = self.next_value(target_q_t, online_q_t)
        if v_t.shape != target_q_t.shape[:1] + target_q_t.shape[2:]:
            raise TapereaderError(
                f"`next_value` turned values of shape {target_q_t.shape} into {v_t.shape}. "
                "Reduce only axis 1, without keepdims."
            )
        y = TF.once(r_t + self.settings.discount * (1 - terminal) * v_t)
        known = world.known_values(s_tm1)
        replayed = known > BARRED_BELOW if all_actions else a_tm1 == actions

        def loss(parameters: Parameters) -> tuple[Array, None]:
            q_tm1 = self.values(parameters, world, s_tm1) + known
            return self.loss(tf.where(replayed, y - q_tm1, 0.0)), None

        rates = schedule(self.settings, step, world.bars)
        return self.optimiser.gradient_step(state.policy, loss, rates)[0]

    def values(self, parameters: Parameters, world: DiscreteWorld, states: Array) -> Array:
        return self.policy.values(TF, parameters, world.observe(states))

    def working_memory(self, assets: int) -> int:
        settings = self.settings
        activations = (settings.batch_size + settings.lanes) * self.policy.network.activations
        return activations + 6 * min(settings.replay_size, settings.steps * settings.lanes)

    def unsuited_to(self, prices: TrainingSet) -> str | None:
        bounds = prices.rules.bounds(1)
        if bounds.lowest > 0 or bounds.net is not None:
            return "is short, flat or long, which `net` or a `min_weight` above 0 rules out"
        if self.learns_while_trading and prices.calendar.due is not None:
            return "learns online from every bar, so it cannot have `online_steps` and `rebalance`"
        return None

    @property
    def learns_while_trading(self) -> bool:
        return self.settings.online_steps > 0

    def test_scores(
        self, parameters: Parameters, prices: TrainingSet, fold: Fold, bars: range
    ) -> Array:
        if self.learns_while_trading:
            return scores_learning_online(self, parameters, prices, fold, bars)
        return super().test_scores(parameters, prices, fold, bars)
