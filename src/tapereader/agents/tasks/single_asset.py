"""One asset, as Q agents learn it. The ledger prices every order at every bar once, in advance."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tapereader.agents.backend import Array, Parameters
from tapereader.agents.policies.positions import (
    FLAT,
    POSITIONS,
    Positions,
    positions_reached,
    try_every_trade,
)
from tapereader.agents.runtime import tf
from tapereader.agents.tasks.base import EPISODE_BARS, Measures, Transition
from tapereader.market import ledger
from tapereader.market.ops import NUMPY

if TYPE_CHECKING:
    from tapereader.agents.training_set import TrainingSet
    from tapereader.features.folds import Fold


class SingleAssetWorld(NamedTuple):
    """A `DiscreteWorld` whose state is (bar, position)."""

    windows: Array
    rewards: Array
    """(bars x from x to) from the ledger, scaled."""
    reached: Array
    """(bars x from x to) the position that each order ends in."""
    switching: Array
    bounds: Array
    """The first bar to decide on, and the one after the last."""

    @property
    def bars(self) -> Array:
        return self.bounds[1] - self.bounds[0]

    @property
    def reveals_all_actions(self) -> bool:
        return True  # An order does not move the market.

    def starts(self, uniform: Array) -> Array:
        first, stop = self.bounds[0], self.bounds[1]
        bar = tf.minimum(first + tf.floor(uniform[:, :1] * (stop - first)), stop - 1)
        return tf.concat([bar, tf.fill(bar.shape, float(FLAT))], axis=1)

    def observe(self, state: Array) -> Array:
        return tf.linalg.matrix_transpose(tf.gather(self.windows, tf.cast(state[:, 0], tf.int32)))

    def known_values(self, state: Array) -> Array:
        position, each_action = state[:, 1:], [1] * (len(state.shape) - 2)
        short, flat, long = tf.unstack(tf.reshape(self.switching, (3, 3, *each_action)))
        return tf.where(position == FLAT, flat, tf.where(position < FLAT, short, long))

    def advance(self, state: Array, action: Array) -> Transition:
        bar, position = tf.unstack(tf.cast(state, tf.int32), axis=1)
        cell = (bar * 3 + position) * 3 + action
        next_bar = tf.broadcast_to(state[:, 0] + 1, cell.shape)
        next_state = tf.stack([next_bar, tf.gather(self.reached, cell)], axis=1)
        return Transition(next_state, tf.gather(self.rewards, cell), 0.0)

    def is_over(self, transition: Transition, uniform: Array) -> Array:
        bar = transition.state[:, 0]
        outside = (bar >= self.bounds[1]) | (bar < self.bounds[0])
        return outside | (uniform[:, 1] < 1 / EPISODE_BARS)

    def tally(self, transition: Transition, over: Array) -> Array:
        """Rewards, counted by the step."""
        return tf.stack([transition.reward, tf.ones_like(transition.reward)], axis=1)


class SingleAssetTask:
    def __init__(self, policy: Positions, prices: TrainingSet, fold: Fold) -> None:
        self.policy, self.validation = policy, prices.rewarded(fold.validation)
        self.known = known = policy.known(prices, prices.volatility(fold))
        train = prices.rewarded(fold.train)
        in_training, size = known.at(slice(train.start, train.stop)), 1.0
        if known.mandate.bounds is not None:
            # The known cost of switching is that of whole positions, so rewards must match it.
            size = np.abs(in_training.mandate.positions()).max(axis=1).mean() or 1.0
        self.reward_unit = size * known.volatility / policy.settings.reward_scale
        self.windows = prices.windows(fold.scaler)[prices.due]

        tape = prices.step_tape
        trade = try_every_trade(tape, known.mandate)
        bar = tape._replace(to_close=prices.fill_to_fill()).map(lambda v: v[:, None, None])
        growth = ledger.drift(NUMPY, trade.weights, bar.to_close, bar)[1]
        growth = (trade.remainder * growth)[..., 0]
        self.log_growth = rewards = ledger.log_growth(NUMPY, growth)
        if policy.settings.reward == "one_share":
            price = np.exp(np.nan_to_num(prices.log_closes[prices.due])) * tape.to_fill
            shares = POSITIONS[:, None, None], np.sign(trade.weights)
            from_fill = bar._replace(to_fill=1.0)
            money = ledger.one_share(NUMPY, price[:, None, None], *shares, from_fill)[..., 0]
            rewards = size * money / price[: train.stop + 1].mean()

        self.reached = positions_reached(trade, len(growth))
        self.world = SingleAssetWorld(
            self.windows[:, 0],
            rewards.ravel() / self.reward_unit,
            self.reached.ravel().astype(np.float32),
            policy.switching_values(in_training).mean(axis=0),
            np.array([train.start, train.stop], np.float32),
        )

    def validate(self, parameters: Parameters) -> Measures:
        bars = slice(self.validation.start, self.validation.stop)
        rows = np.arange(len(self.validation))
        # Each reward's weight in the mean, over bars, of the discounted rewards that follow a bar.
        discount = self.policy.settings.discount
        credit = (1 - discount ** (rows + 1)) / (1 - discount) / len(rows)
        measures = []
        for values in self.policy.scores(parameters, self.windows[bars]).mT:
            held, chosen = self.policy.greedy_path(values, self.known.at(bars), self.reached[bars])
            earned = self.log_growth[bars][rows, held, chosen]
            paid = self.world.rewards.reshape(-1, 3, 3)[bars][rows, held, chosen]
            predicted = (values[rows, chosen] + self.world.switching[held, chosen]).mean()
            measures.append((earned.sum(), predicted, (credit * paid).sum()))
        validation, predicted, realised = np.array(measures).T
        return {
            "validation": validation,
            "q_predicted": predicted * self.reward_unit,
            "q_realised": realised * self.reward_unit,
        }
