"""The step that the three Q agents share: act, store, replay, update (paper 1, equation 5)."""

from abc import abstractmethod

import numpy as np

from tapereader.agents import replay
from tapereader.agents.backend import Weights
from tapereader.agents.exploration import BARRED_BELOW, choose_action
from tapereader.agents.learner import Draws, Learner, State
from tapereader.agents.optimiser import Trainee, descend, follow, huber
from tapereader.agents.positions import q_network
from tapereader.agents.q_worlds import START_DRAWS, TradingWorld, World
from tapereader.agents.runtime import TF, tf
from tapereader.market.ops import Array
from tapereader.params.agents import QParams


class QLearner(Learner[QParams]):
    @staticmethod
    @abstractmethod
    def next_value(target_q_t: Array, online_q_t: Array) -> Array:
        """The value of the next state, from both networks' estimates, actions on axis 1."""

    def start(self, rng: np.random.Generator, data: World) -> State:
        settings = self.settings
        weights = q_network(settings, data.actions).initialise(rng, data.inputs)
        lanes = data.starts(rng.random((1, START_DRAWS, settings.lanes), np.float32)).numpy()[0]
        row_width = len(lanes) + 1
        return {
            "policy": Trainee.of(weights),
            "target": weights,
            "lanes": lanes,
            "replay": replay.empty(settings.replay_size, settings.steps, settings.lanes, row_width),
        }

    def draw_shapes(self, data: World) -> dict[str, tuple[int, ...]]:
        return {
            "explore": (data.actions + 1, self.settings.lanes),
            "start": (START_DRAWS, self.settings.lanes),
            "replay": (self.settings.batch_size,),
        }

    def step(self, state: State, data: World, draws: Draws, step: Array) -> State:
        settings, online, lanes = self.settings, state["policy"].weights, state["lanes"]
        q = self.values(online, data, lanes) + data.known_values(lanes)
        action = choose_action(settings, q, draws["explore"], self.progress(step))
        outcome = data.advance(lanes, action)
        over = data.is_over(outcome, draws["start"])

        rows = tf.concat([lanes, tf.cast(action, tf.float32)[:, None]], axis=1)
        buffer = replay.store(state["replay"], step, rows)
        batch = TF.once(replay.sample(buffer, step, draws["replay"]))
        policy = self.learn(state["policy"], state["target"], data, batch, step)

        is_due = tf.cast((step + 1) % settings.target_every == 0, tf.float32)
        return {
            "policy": policy,
            "target": follow(state["target"], policy.weights, is_due * settings.target_rate),
            "lanes": tf.where(over[:, None], data.starts(draws["start"]), outcome.state),
            "replay": buffer,
            "tally": state["tally"] + tf.reduce_sum(data.tally(outcome, over), axis=2),
        }

    def learn(
        self, policy: Trainee, target: Weights, data: World, batch: Array, step: Array
    ) -> Trainee:
        """One update on a batch of shape (seeds, state and action, rows)."""
        s_tm1, a_tm1 = batch[:, :-1], tf.cast(batch[:, -1:], tf.int32)
        # An order does not move the market, so the other two orders' rewards are known as well.
        all_actions = self.settings.replay == "all_actions" and isinstance(data, TradingWorld)
        actions = tf.range(data.actions)[:, None]
        s_t, r_t, terminal = data.advance(s_tm1[:, :, None], actions if all_actions else a_tm1)
        target_q_t, online_q_t = (
            self.values(weights, data, s_t[:, :, 0])[:, :, None] + data.known_values(s_t)
            for weights in (target, policy.weights)
        )
        y = r_t + self.settings.discount * (1 - terminal) * self.next_value(target_q_t, online_q_t)
        y = TF.once(y)
        known = data.known_values(s_tm1)
        replayed = known > BARRED_BELOW if all_actions else a_tm1 == actions

        def loss(weights: Weights) -> tuple[Array, None]:
            q_tm1 = self.values(weights, data, s_tm1) + known
            return huber(tf.where(replayed, y - q_tm1, 0.0)), None

        return descend(policy, loss, self.pace(step, data))[0]

    def values(self, weights: Weights, data: World, states: Array) -> Array:
        return q_network(self.settings, data.actions)(TF, weights, data.observe(states))
