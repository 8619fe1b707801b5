"""The Q agents' policy: short, flat or long in one asset.

The network values the three positions from the window alone. The cost of reaching each from the
present one is known exactly, so it is added, not learnt: Q(s, a) = network(window)[a] + cost.
"""

from typing import TYPE_CHECKING

import numpy as np

from tapereader.agents.backend import NP, Array, Backend, Parameters
from tapereader.agents.networks.base import Spaces, make_network
from tapereader.agents.networks.parameters import Declared
from tapereader.agents.policies.base import Known, Policy
from tapereader.market import ledger, ops
from tapereader.market.mandate import Mandate

if TYPE_CHECKING:
    from tapereader.agents.algorithms.q_params import QParams
    from tapereader.market.tape import Tape

POSITIONS = np.array([-1.0, 0.0, 1.0])
SHORT, FLAT, LONG = range(3)
BARRED = -1e9
"""The value of an action that is not allowed."""
_HELD, _TARGET = np.broadcast_arrays(POSITIONS[:, None, None], POSITIONS[None, :, None])


class Positions(Policy):
    settings: QParams
    extra_outputs = 0
    """Outputs of the network besides one for each action."""

    def __init__(self, settings: QParams, spaces: Spaces) -> None:
        super().__init__(settings, spaces)
        outputs = spaces.actions + self.extra_outputs
        self.network = make_network(settings, spaces, settings.hidden, outputs)

    def parameters(self, assets: int = 1) -> Declared:
        return self.network.parameters()

    def values(self, xp: Backend, parameters: Parameters, x: Array) -> Array:
        """From (seeds, inputs, rows) to (seeds, actions, rows), before costs."""
        return self.network.run(xp, parameters, x)

    def switching_values(self, known: Known) -> Array:
        """(steps or 1, from, to): the scaled reward lost to costs, or BARRED if not allowed."""
        cost = np.reshape(known.cost, (-1, 1, 1, 1))
        remainder = ledger.remainder_factor(ops.NUMPY, _HELD, _TARGET, 1.0, cost)[..., 0]
        values = ledger.log_growth(NP, remainder) * self.settings.reward_scale / known.volatility
        if self.settings.actions == "orders":
            values[:, SHORT, LONG] = values[:, LONG, SHORT] = BARRED
        if not known.shorts:
            values[..., SHORT] = BARRED
        return values

    def score_block(self, parameters: Parameters, windows: Array) -> Array:
        return self.values(NP, parameters, windows[:, 0].T[None])

    def greedy(self, values: Array, known: Known) -> Array:
        """From the (rows, 3) values of the positions to the best one from each position."""
        return (values[:, None, :] + self.switching_values(known)).argmax(axis=-1)

    def choose(self, parameters: Parameters, scores: Array, held: Array, known: Known) -> Array:
        present = position_of(held)
        return _orders(present, self.greedy(scores, known)[np.arange(len(held)), present], known)

    def rollout(
        self, parameters: Parameters, scores: Array, held: Array, known: Known, tape: Tape
    ) -> tuple[Array, Array]:
        if type(self).choose is not Positions.choose:  # The quick way below would ignore it.
            return super().rollout(parameters, scores, held, known, tape)
        if not scores.shape[2]:
            return np.empty((len(held), 0, 1)), held
        reached = positions_reached(try_every_trade(tape, known.mandate), scores.shape[2])
        orders, last = [], []
        for values, first in zip(scores, position_of(held), strict=True):
            present, chosen = self.greedy_path(values.T, known, reached, int(first))
            orders.append(_orders(present, chosen, known))
            last.append([POSITIONS[reached[-1, present[-1], chosen[-1]]]])
        return np.array(orders), np.array(last)

    def greedy_path(
        self, values: Array, known: Known, reached: Array, first: int = FLAT
    ) -> tuple[Array, Array]:
        """The position held and the one chosen at each bar, given one seed's (bars, 3) values.

        With only three positions, all choices are made at once and each bar just looks one up.
        """
        choices = self.greedy(values, known)
        moves = np.take_along_axis(reached, choices[..., None], axis=-1).ravel().tolist()
        held = [first]
        for row in range(0, len(moves) - 3, 3):
            held.append(moves[row + held[-1]])
        return np.array(held), choices[np.arange(len(held)), held]


def position_of(weights: Array) -> Array:
    """SHORT, FLAT or LONG, from weights whose last axis is the one asset."""
    return np.sign(weights[..., 0]).astype(np.int8) + FLAT


def try_every_trade(tape: Tape, mandate: Mandate) -> ledger.Trade:
    """The ledger's answer, with shape (steps or none, from, to, 1)."""
    held, target = _HELD, _TARGET
    if mandate.bounds is not None:
        now = mandate.positions()
        before = np.concatenate([now[:1], now[:-1]])
        held, target = np.broadcast_arrays(before[:, :, None], now[:, None])
    return ledger.trade(ops.NUMPY, held, target, None, tape.map(lambda rows: rows[:, None, None]))


def positions_reached(trade: ledger.Trade, bars: int) -> Array:
    """(bars, from, to): where each order ends, which is where it began if it cannot be filled."""
    return np.broadcast_to(position_of(trade.weights), (bars, 3, 3))


def _orders(present: Array, chosen: Array, known: Known) -> Array:
    keeps = (chosen == present) & (known.mandate.target_volatility is None)
    return np.where(keeps, np.nan, POSITIONS[chosen])[:, None]
