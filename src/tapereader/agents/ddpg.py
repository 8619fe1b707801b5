"""Deep deterministic policy gradient: paper 1, section 3.2.2 and algorithm 1.

Arrays have the shape (seeds, assets, actions tried, rows).
"""

import numpy as np

from tapereader.agents import replay
from tapereader.agents.allocation import Allocator, Bars, move
from tapereader.agents.backend import Weights
from tapereader.agents.exploration import entropy_bonus, noise_shape, perturb, silence
from tapereader.agents.learner import EPISODE_BARS, Draws, Learner, State
from tapereader.agents.networks import ResidualNetwork
from tapereader.agents.optimiser import Pace, Trainee, descend, follow
from tapereader.agents.portfolio_task import PortfolioWorld
from tapereader.agents.runtime import TF, tf
from tapereader.market import ledger
from tapereader.market.ops import Array
from tapereader.params.agents import DDPGParams


def q_value(outputs: list[Array], held: Array, action: Array, data: PortfolioWorld) -> Array:
    """The critic. Its network values each asset; the cost of the trade is known, not learnt."""
    remainder = ledger.remainder_factor(TF, held, action, 1.0, data.bars.tape.cost)
    if_held, prospects = outputs
    worth = TF.total(action * if_held) + TF.total(prospects) / prospects.shape[1]
    return worth + tf.math.log(remainder) / data.volatility


class DDPG(Learner[DDPGParams]):
    def __init__(self, settings: DDPGParams) -> None:
        super().__init__(settings)
        self.actor = Allocator(settings)
        self.critic = ResidualNetwork(
            settings.width, settings.critic_blocks, settings.own_terms, outputs=2
        )

    def start(self, rng: np.random.Generator, data: PortfolioWorld) -> State:
        settings, lanes = self.settings, self.settings.lanes
        actor = self.actor.initialise(rng, data.assets, data.inputs)
        critic = self.critic.initialise(rng, data.assets, data.inputs)
        return {
            "policy": Trainee.of(actor),
            "critic": Trainee.of(critic),
            "target_actor": actor,
            "target_critic": critic,
            "bar": data.random_bars(rng.random(lanes, np.float32)).numpy(),
            "held": np.zeros((data.assets, 1, lanes), np.float32),
            "ou": np.zeros(self.draw_shapes(data)["normal_ou"], np.float32),
            "replay": replay.empty(
                settings.replay_size, settings.steps, lanes, 1 + 2 * data.assets
            ),
        }

    def draw_shapes(self, data: PortfolioWorld) -> dict[str, tuple[int, ...]]:
        settings = self.settings
        return {
            "normal_ou": noise_shape(settings, 1, data.assets, data.inputs),
            "restart": (2, settings.lanes),
            "replay": (settings.batch_size,),
            "alternatives": (settings.alternatives, settings.batch_size),
        }

    def step(self, state: State, data: PortfolioWorld, draws: Draws, step: Array) -> State:
        bar, held = state["bar"], state["held"]
        windows = data.windows_at(bar)
        windows, noise, level = perturb(self.settings, windows, state["ou"], draws["normal_ou"])
        known = data.at(bar)
        action, _ = self.act(state["policy"].weights, data, windows, known, held, noise)
        next_held, reward = move(TF, held, action, known)

        rows = tf.concat([tf.cast(bar[:, None], tf.float32), held[:, :, 0], action[:, :, 0]], 1)
        buffer = replay.store(state["replay"], step, rows)
        batch = replay.sample(buffer, step, draws["replay"])
        learnt = self.learn(state, data, batch, draws["alternatives"], self.pace(step, data))

        over = (bar + 1 >= data.bounds[1]) | (draws["restart"][:, 0] < 1 / EPISODE_BARS)
        reward = tf.reduce_mean(reward, axis=(1, 2, 3)) / data.volatility
        return learnt | {
            "bar": tf.where(over, data.random_bars(draws["restart"][:, 1]), bar + 1),
            "held": tf.where(over[:, None, None], 0.0, next_held),
            "ou": silence(level, over),
            "replay": buffer,
            "tally": state["tally"] + tf.stack([reward, tf.ones_like(reward)], axis=-1),
        }

    def learn(
        self, state: State, data: PortfolioWorld, batch: Array, uniform: Array, pace: Pace
    ) -> State:
        settings = self.settings
        bar = tf.cast(batch[:, 0], tf.int32)
        h_tm1, taken = tf.split(batch[:, 1:, None], 2, axis=1)
        s_tm1, s_t = data.windows_at(bar), data.windows_at(bar + 1)
        # An order does not move the market, so the ledger can price portfolios never held.
        all_in_one = tf.one_hot(replay.below(data.assets + 1, uniform) - 1, data.assets, axis=1)
        a_tm1 = tf.concat([taken, all_in_one], axis=2)
        h_t, r_t = move(TF, h_tm1, a_tm1, data.at(bar))

        a_t, _ = self.act(state["target_actor"], data, s_t, data.at(bar + 1), h_t)
        q_t = q_value(self.critic(TF, state["target_critic"], s_t), h_t, a_t, data)
        y = r_t / data.volatility + settings.discount * q_t

        def critic_loss(weights: Weights) -> tuple[Array, list[Array]]:
            outputs = self.critic(TF, weights, s_tm1)
            return tf.square(y - q_value(outputs, h_tm1, a_tm1, data)), outputs

        critic, outputs = descend(state["critic"], critic_loss, pace)

        def actor_loss(weights: Weights) -> tuple[Array, None]:
            action, logits = self.act(weights, data, s_tm1, data.at(bar), h_tm1)
            return -q_value(outputs, h_tm1, action, data) - entropy_bonus(settings, logits), None

        actor, _ = descend(state["policy"], actor_loss, pace)
        return {
            "policy": actor,
            "critic": critic,
            "target_actor": follow(state["target_actor"], actor.weights, settings.target_rate),
            "target_critic": follow(state["target_critic"], critic.weights, settings.target_rate),
        }

    def act(
        self,
        weights: Weights,
        data: PortfolioWorld,
        windows: Array,
        bar: Bars,
        held: Array,
        noise: Array = 0.0,
    ) -> tuple[Array, Array]:
        """The target weights, and the logits behind them."""
        [scores] = self.actor.network(TF, weights, windows)
        logits = self.actor.logits(TF, weights, scores, held, bar, data.friction)
        return self.actor.target(TF, logits + noise, bar), logits


LEARNER = DDPG
