from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tapereader.tuning.overfitting import block_sums, overfitting_probability


def probability(returns, blocks=8):
    return overfitting_probability(np.array([block_sums(row, blocks) for row in returns]))


def noise(seed, trials=9, bars=800):
    return 0.01 * np.random.default_rng(seed).standard_normal((trials, bars))


@pytest.mark.parametrize("trials", [2, 3, 20])
def test_noise_gives_a_half(trials):
    assert np.mean([probability(noise(seed, trials)) for seed in range(200)]) == pytest.approx(
        0.5, abs=0.06
    )


def test_one_truly_better_trial_gives_nearly_zero():
    returns = noise(0, trials=20)
    returns[7] += 0.003
    assert probability(returns, 16) < 0.01


def test_a_lead_that_is_always_given_back_gives_one():
    returns = noise(0)
    returns = (returns - returns.mean(axis=1, keepdims=True)) / returns.std(axis=1, keepdims=True)
    assert probability(returns) == 1


@given(st.integers(0, 1000), st.integers(2, 7), st.integers(30, 90))
def test_agrees_with_the_definition_by_ranks(seed, trials, bars):
    returns, blocks = noise(seed, trials, bars), np.array_split(np.arange(bars), 4)
    logits = []
    for half in combinations(range(4), 2):
        inside = np.isin(np.arange(bars), np.concatenate([blocks[block] for block in half]))
        within, without = (r.mean(1) / r.std(1) for r in (returns[:, inside], returns[:, ~inside]))
        rank = (without <= without[within.argmax()]).sum()
        logits.append(np.log(rank / (trials + 1 - rank)))
    assert probability(returns, 4) == pytest.approx(np.heaviside(-np.array(logits), 0.5).mean())


def test_trials_that_never_trade_tie():
    assert probability(np.zeros((4, 100))) == 0.5


def test_too_little_to_tell():
    assert probability(noise(0, trials=1)) is None
    assert probability(noise(0, bars=12)) is None
