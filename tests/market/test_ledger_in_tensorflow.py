"""Training runs the ledger in TensorFlow, compiled and in 32 bits. It must be the same ledger."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tapereader.agents.runtime import TF, tf
from tapereader.market import ledger
from tapereader.market.ops import NUMPY
from tapereader.market.tape import Tape

SHAPE = 64, 5
"""Rows and assets, so that the assets are on the axis that both sum."""


def results(ops, held, target, keep, bar):
    step = ledger.step(ops, held, target, keep, bar)
    reward = ledger.log_growth(ops, step.growth)
    return step.weights, step.growth, step.trade.weights, step.trade.changes, reward


@cache
def compiled():
    return tf.function(lambda *given: results(TF, *given), jit_compile=True, autograph=False)


def in_32_bits(values):
    if values is None:
        return None
    return tf.constant(values, tf.bool if values.dtype == bool else tf.float32)


@pytest.mark.parametrize("has_bans", [False, True])
@given(seed=st.integers(0, 10**6), levered=st.booleans(), cost=st.sampled_from([0, 0.001, 0.01]))
def test_a_step_is_the_same_as_in_numpy(has_bans, seed, levered, cost):
    rng, (rows, assets) = np.random.default_rng(seed), SHAPE
    held, target = rng.dirichlet(np.ones(assets + 1), (2, rows))[..., 1:]
    if levered:
        held, target = (held, target) * rng.choice([-2, 0, 1, 2], (2, *SHAPE))
    to_fill, to_close = np.exp(0.03 * rng.standard_normal((2, *SHAPE)))
    cash, borrow = 1 + 0.01 * rng.random((2, rows, 1))
    bar, keep = Tape(to_fill, to_close, cost * rng.random(SHAPE), cash, borrow), None
    if has_bans:
        no_buy, no_sell, halted = rng.random((3, *SHAPE)) < 0.15
        ended = halted & (rng.random(SHAPE) < 0.3)
        bar = bar._replace(no_buy=no_buy | halted, no_sell=no_sell | halted, ended=ended)
        keep = rng.random((rows, 1)) < 0.2
    found = compiled()(*map(in_32_bits, (held, target, keep)), bar.map(in_32_bits))
    for ours, expected in zip(found, results(NUMPY, held, target, keep, bar), strict=True):
        np.testing.assert_allclose(ours, expected, atol=5e-6)
