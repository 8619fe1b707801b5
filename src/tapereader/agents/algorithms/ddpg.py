"""Deep deterministic policy gradient: paper 1, section 3.2.2 and algorithm 1.

Arrays have the shape (seeds, assets, actions tried, rows).
"""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from tapereader.agents.algorithms.noise import (
    NoiseParams,
    no_noise,
    noise_draw,
    perturb,
    reset_noise,
)
from tapereader.agents.algorithms.portfolio import DISCOUNTS, PortfolioAlgorithm, tally_of
from tapereader.agents.backend import Array, Parameters
from tapereader.agents.loop import replay
from tapereader.agents.loop.draws import Draw, Drawn
from tapereader.agents.loop.optimiser import Adam, TrainState, polyak_update
from tapereader.agents.loop.schedule import Rates, schedule
from tapereader.agents.networks.base import Spaces, make_network
from tapereader.agents.networks.parameters import initialise, size
from tapereader.agents.networks.per_asset import PerAsset
from tapereader.agents.policies.allocation import Action
from tapereader.agents.policies.base import Known
from tapereader.agents.runtime import TF, tf
from tapereader.agents.tasks.base import EPISODE_BARS
from tapereader.agents.tasks.portfolio import PortfolioWorld, transition
from tapereader.market import ledger
from tapereader.params.agents import SearchSpace


class DDPGParams(NoiseParams):
    place = "a ddpg agent"

    lanes: int = Field(32, ge=1, le=1024)
    critic_blocks: int = Field(5, ge=0, le=16)
    """As `blocks`, for the critic."""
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

    def search_space(self) -> SearchSpace:
        own: SearchSpace = {"batch_size": (32, 64, 128, 256, 512), "discount": DISCOUNTS}
        return super().search_space() | own


class DDPGState(NamedTuple):
    policy: TrainState
    critic: TrainState
    target_policy: Parameters
    target_critic: Parameters
    bar: Array
    held: Array
    noise_level: Array
    replay: Array


def q_value(outputs: list[Array], held: Array, action: Array, known: Known) -> Array:
    """The critic. Its network values each asset; the cost of the trade is known, not learnt."""
    remainder = ledger.remainder_factor(TF, held, action, 1.0, known.cost)
    if known.mandate.bounds is not None:  # With leverage, the cost of a trade can be everything.
        remainder = tf.maximum(remainder, ledger.TINY)
    if_held, prospects = outputs
    worth = TF.total(action * if_held) + TF.total(prospects) / prospects.shape[1]
    return worth + tf.math.log(remainder) / known.volatility


class DDPG(PortfolioAlgorithm[DDPGState]):
    Settings = DDPGParams
    settings: DDPGParams

    def __init__(self, settings: DDPGParams, spaces: Spaces) -> None:
        super().__init__(settings, spaces)
        widths = (settings.width,) * (1 + settings.critic_blocks)
        self.critic = PerAsset(make_network(settings, spaces, widths, 2), settings.own_terms)
        self.critic_optimiser = Adam(self.critic.parameters(assets=1))

    def start(self, rng: np.random.Generator, world: PortfolioWorld) -> DDPGState:
        settings, lanes, assets = self.settings, self.settings.lanes, world.assets
        actor = initialise(self.policy.parameters(assets), rng)
        critic = initialise(self.critic.parameters(assets), rng)
        return DDPGState(
            policy=TrainState.of(actor),
            critic=TrainState.of(critic),
            target_policy=actor,
            target_critic=critic,
            bar=np.asarray(world.random_bars(rng.random(lanes, np.float32))),
            held=np.zeros((assets, 1, lanes), np.float32),
            noise_level=no_noise(settings, world),
            replay=replay.empty(settings.replay_size, settings.steps, lanes, 1 + 2 * assets),
        )

    def draws(self, world: PortfolioWorld) -> dict[str, Draw]:
        settings = self.settings
        return {
            "noise": noise_draw(settings, world, bars=1),
            "restart": Draw((2, settings.lanes)),
            "replay": Draw((settings.batch_size,)),
            "alternatives": Draw((settings.alternatives, settings.batch_size)),
        }

    def step(
        self, state: DDPGState, world: PortfolioWorld, drawn: Drawn, step: Array
    ) -> tuple[DDPGState, Array]:
        settings, bar, held = self.settings, state.bar, state.held
        windows, bars = world.windows_at(bar), world.at(bar)
        windows, noise, level = perturb(settings, windows, state.noise_level, drawn["noise"])
        action = self.act(state.policy.parameters, windows, held, bars.known, noise).target
        next_held, reward = transition(held, action, bars)

        rows = tf.concat([tf.cast(bar[:, None], tf.float32), held[:, :, 0], action[:, :, 0]], 1)
        buffer = replay.store(state.replay, step, rows)
        batch = replay.sample(buffer, step, drawn["replay"])
        rates = schedule(settings, step, world.bars)
        state = self.learn(state, world, batch, drawn["alternatives"], rates)

        over = (bar + 1 >= world.bounds[1]) | (drawn["restart"][:, 0] < 1 / EPISODE_BARS)
        state = state._replace(
            bar=tf.where(over, world.random_bars(drawn["restart"][:, 1]), bar + 1),
            held=tf.where(over[:, None, None], 0.0, next_held),
            noise_level=reset_noise(level, over),
            replay=buffer,
        )
        return state, tally_of(tf.reduce_mean(reward, axis=(1, 2, 3)) / bars.known.volatility)

    def learn(
        self, state: DDPGState, world: PortfolioWorld, batch: Array, uniform: Array, rates: Rates
    ) -> DDPGState:
        bar = tf.cast(batch[:, 0], tf.int32)
        h_tm1, taken = tf.split(batch[:, 1:, None], 2, axis=1)
        s_tm1, s_t = world.windows_at(bar), world.windows_at(bar + 1)
        bars, known_t = world.at(bar), world.at(bar + 1).known
        # An order does not move the market, so the ledger can price portfolios never held.
        all_in_one = tf.one_hot(replay.below(world.assets + 1, uniform) - 1, world.assets, axis=1)
        a_tm1 = tf.concat([taken, bars.known.mandate.allow(TF, all_in_one)], axis=2)
        h_t, r_t = transition(h_tm1, a_tm1, bars)

        a_t = self.act(state.target_policy, s_t, h_t, known_t).target
        q_t = q_value(self.critic(TF, state.target_critic, s_t), h_t, a_t, known_t)
        y = r_t / bars.known.volatility + self.settings.discount * q_t

        def critic_loss(parameters: Parameters) -> tuple[Array, list[Array]]:
            outputs = self.critic(TF, parameters, s_tm1)
            return tf.square(y - q_value(outputs, h_tm1, a_tm1, bars.known)), outputs

        critic, outputs = self.critic_optimiser.gradient_step(state.critic, critic_loss, rates)

        def actor_loss(parameters: Parameters) -> tuple[Array, None]:
            action, logits = self.act(parameters, s_tm1, h_tm1, bars.known)
            return -q_value(outputs, h_tm1, action, bars.known) - self.entropy_bonus(logits), None

        actor, _ = self.optimiser.gradient_step(state.policy, actor_loss, rates)
        tau = self.settings.target_rate
        return state._replace(
            policy=actor,
            critic=critic,
            target_policy=polyak_update(state.target_policy, actor.parameters, tau),
            target_critic=polyak_update(state.target_critic, critic.parameters, tau),
        )

    def act(
        self,
        parameters: Parameters,
        windows: Array,
        held: Array,
        known: Known,
        noise: Array | float = 0.0,
    ) -> Action:
        [scores] = self.policy.outputs(TF, parameters, windows)
        return self.policy.explore(TF, parameters, scores, held, known, noise)

    def working_memory(self, assets: int) -> int:
        settings, rows = self.settings, (self.settings.batch_size + self.settings.lanes) * assets
        activations = self.policy.network.activations + self.critic.network.activations
        replayed = 2 * assets * min(settings.replay_size, settings.steps * settings.lanes)
        critic = 5 * size(self.critic.parameters(assets))
        return critic + rows * (activations + 10 * settings.alternatives) + replayed
