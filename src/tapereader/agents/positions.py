"""A Q agent's greedy policy on one asset, in NumPy.

The network values the three positions from the window alone. The cost of reaching each from the
present one is known exactly, so it is added, not learnt: Q(s, a) = network(window)[a] + cost.
"""

import numpy as np

from tapereader.agents.backend import NUMPY, Weights
from tapereader.agents.networks import QNetwork
from tapereader.market import ledger, ops
from tapereader.market.tape import Tape
from tapereader.params.agents import QParams
from tapereader.params.markets import Rules

POSITIONS = np.array([-1.0, 0.0, 1.0])
SHORT, FLAT, LONG = range(3)
BARRED = -1e9
_HELD, _TARGET = np.broadcast_arrays(POSITIONS[:, None, None], POSITIONS[None, :, None])
_BLOCK = 4096


def q_network(settings: QParams, actions: int = len(POSITIONS)) -> QNetwork:
    dueling = settings.algorithm == "dueling_dqn"
    return QNetwork(settings.hidden, actions, dueling, settings.normalise, settings.regime_layer)


def switching_values(settings: QParams, rules: Rules, volatility: float) -> np.ndarray:
    """(from, to): the scaled reward lost to costs, or BARRED if no action leads there."""
    remainder = ledger.remainder_factor(ops.NUMPY, _HELD, _TARGET, 1.0, rules.cost)[..., 0]
    values = np.log(remainder) * settings.reward_scale / volatility
    if settings.actions == "orders":
        values[SHORT, LONG] = values[LONG, SHORT] = BARRED
    if not rules.shorts:
        values[:, SHORT] = BARRED
    return values


def try_every_trade(tape: Tape) -> ledger.Trade:
    """The ledger's answer, with shape (bars or none, from, to, 1)."""
    bar = tape.map(lambda values: values[:, None, None])
    return ledger.trade(ops.NUMPY, _HELD, _TARGET, None, bar)


def positions_reached(trade: ledger.Trade, bars: int) -> np.ndarray:
    """(bars, from, to): where each order ends, which is where it began if it cannot be filled."""
    return np.broadcast_to(np.sign(trade.weights[..., 0]).astype(np.int8) + FLAT, (bars, 3, 3))


def position_values(settings: QParams, weights: Weights, windows: np.ndarray) -> np.ndarray:
    """(seeds, bars, 3) from windows of shape (bars, 1, inputs)."""
    network = q_network(settings)
    blocks = (windows[start : start + _BLOCK, 0] for start in range(0, len(windows), _BLOCK))
    return np.concatenate([network(NUMPY, weights, block.T).mT for block in blocks], axis=1)


def walk(
    values: np.ndarray, switching: np.ndarray, reached: np.ndarray, first: int = FLAT
) -> tuple[np.ndarray, np.ndarray]:
    """The position held and the one chosen at each bar, given one seed's (bars, 3) values."""
    choices = (values[:, None, :] + switching).argmax(axis=-1)
    moves = np.take_along_axis(reached, choices[..., None], axis=-1).ravel().tolist()
    held = [first]
    for row in range(0, len(moves) - 3, 3):
        held.append(moves[row + held[-1]])
    return np.array(held), choices[np.arange(len(held)), held]
