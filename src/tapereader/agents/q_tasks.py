"""What Q agents train on, and how each training iteration is measured."""

from collections.abc import Callable
from functools import cache

import numpy as np

from tapereader.agents import cartpole, positions
from tapereader.agents.backend import Weights
from tapereader.agents.networks import QNetwork
from tapereader.agents.q_worlds import CartPoleWorld, TradingWorld
from tapereader.agents.runtime import TF, tf
from tapereader.agents.training_set import TrainingSet, rewarded
from tapereader.features.folds import Fold
from tapereader.market import ledger
from tapereader.market.ops import NUMPY, Array
from tapereader.params.agents import QParams

VALIDATION_EPISODES = 20


class TradingTask:
    """One asset. The ledger prices every order at every bar once, and training looks it up."""

    def __init__(self, settings: QParams, prices: TrainingSet, fold: Fold) -> None:
        self.settings, self.validation = settings, rewarded(fold.validation)
        self.symbols = prices.symbols
        self.volatility = prices.volatility(fold)
        self.reward_unit = self.volatility / settings.reward_scale
        self.windows = prices.windows(fold.scaler)

        trade = positions.try_every_trade(prices.tape)
        bar = prices.tape._replace(to_close=prices.fill_to_fill()).map(lambda v: v[:, None, None])
        growth = ledger.drift(NUMPY, trade.weights, bar.to_close, bar.cash, bar.borrow)[1]
        growth = (trade.remainder * growth)[..., 0]
        self.log_growth = rewards = ledger.log_growth(NUMPY, growth)
        if settings.reward == "one_share":
            price = (
                np.exp(np.nan_to_num(prices.channels[:, :, :1])) * prices.tape.to_fill[..., None]
            )
            rewards = (growth - 1) * price / price[: fold.train.stop - 1].mean()

        self.reached = positions.positions_reached(trade, len(growth))
        self.switching = positions.switching_values(settings, prices.rules, self.volatility)
        train = rewarded(fold.train)
        self.data = TradingWorld(
            self.windows[:, 0],
            rewards.ravel() / self.reward_unit,
            self.reached.ravel().astype(np.float32),
            self.switching,
            np.array([train.start, train.stop], np.float32),
        )

    def validate(self, weights: Weights) -> dict[str, np.ndarray]:
        bars = slice(self.validation.start, self.validation.stop)
        values = positions.position_values(self.settings, weights, self.windows[bars])
        rows = np.arange(len(self.validation))
        # The mean over bars of the discounted sum of the rewards that follow each.
        discount = self.settings.discount
        credit = (1 - discount ** (rows + 1)) / (1 - discount) / len(rows)
        measures = []
        for own_values in values:
            held, chosen = positions.walk(own_values, self.switching, self.reached[bars])
            earned = self.log_growth[bars][rows, held, chosen]
            paid = self.data.rewards.reshape(-1, 3, 3)[bars][rows, held, chosen]
            predicted = (own_values[rows, chosen] + self.switching[held, chosen]).mean()
            measures.append((earned.sum(), predicted, (credit * paid).sum()))
        validation, predicted, realised = np.array(measures).T
        return {
            "validation": validation,
            "q_predicted": predicted * self.reward_unit,
            "q_realised": realised * self.reward_unit,
        }


class CartPoleTask:
    symbols: tuple[str, ...] = ()
    volatility = 1.0

    def __init__(self, settings: QParams) -> None:
        self.settings = settings
        self.reward_unit = 1 / settings.reward_scale
        self.data = CartPoleWorld(settings.reward_scale)

    def validate(self, weights: Weights) -> dict[str, np.ndarray]:
        """Mean return of the greedy policy, from starts that scoring does not use."""
        uniform = np.random.default_rng(0).random((4, VALIDATION_EPISODES), np.float32)
        states = np.tile(cartpole.start_states(uniform), (len(weights["output.bias"]), 1, 1))
        play = _compiled_episodes(positions.q_network(self.settings, cartpole.ACTIONS))
        return {"validation": play(weights, states).numpy().mean(axis=(1, 2), dtype=float)}


@cache
def _compiled_episodes(network: QNetwork) -> Callable[[Weights, Array], Array]:
    """From first states to the greedy policy's returns."""

    def play(weights: Weights, first: Array) -> Array:
        def step(states: Array, playing: Array, returns: Array) -> tuple[Array, Array, Array]:
            q = network(TF, weights, states * cartpole.INPUT_SCALE)
            states, failed = cartpole.dynamics(TF, states, tf.cast(q[:, 1:] > q[:, :1], q.dtype))
            return states, playing & ~failed, returns + tf.cast(playing, tf.int32)

        start = first, tf.ones_like(first[:, :1], tf.bool), tf.zeros_like(first[:, :1], tf.int32)
        return tf.while_loop(
            lambda _, playing, __: tf.reduce_any(playing),
            step,
            start,
            maximum_iterations=cartpole.MAX_STEPS,
        )[2]

    return tf.function(play, jit_compile=True, autograph=False)
