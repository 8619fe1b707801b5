"""Each update rule on a case small enough to work by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tapereader.agents.algorithms import a2c, ddpg, pg, policy_gradient, ppo
from tapereader.agents.algorithms.noise import ornstein_uhlenbeck
from tapereader.agents.algorithms.q_learning import choose_action
from tapereader.agents.backend import NP
from tapereader.agents.loop import replay
from tapereader.agents.loop.draws import gaussian
from tapereader.agents.loop.optimiser import Adam, TrainState, group_lasso, huber, polyak_update
from tapereader.agents.loop.schedule import Rates
from tapereader.agents.networks.parameters import Parameter
from tapereader.agents.policies.base import Known
from tapereader.agents.runtime import TF, tf
from tapereader.agents.tasks.portfolio import Bars, transition
from tapereader.errors import TapereaderError
from tapereader.market.tape import Tape
from tests.agents.helpers import brief, built

KNOWN = Known(cost=0.01, volatility=0.02, shorts=False)


def floats(values):
    return tf.constant(values, tf.float32)


def over_bars(values):
    """From (bars, samples) to (1 seed, 1, samples, bars, 1 lane)."""
    return tf.transpose(floats(values))[None, None, :, :, None]


def test_dqn_takes_the_target_networks_best_and_double_dqn_the_online_ones():
    target, online = floats([[1, 5, 3]]), floats([[0, 1, 2]])
    assert built("dqn").next_value(target, online).numpy() == [5]
    assert built("double_dqn").next_value(target, online).numpy() == [3]


def test_the_dueling_head_adds_the_value_to_centred_advantages():
    policy = built("dueling_dqn", hidden=[2]).policy
    parameters = {name: np.zeros((1, *one.shape)) for name, one in policy.parameters().items()}
    parameters["output.bias"][0, :, 0] = [10, 1, 2, 6]
    assert_allclose(policy.values(NP, parameters, np.ones((1, 1, 1))).ravel(), [8, 9, 13])


@pytest.mark.parametrize(("inputs", "outputs"), [(3, 5), (5, 3)])
def test_a_layers_own_gradients_are_tensorflows(inputs, outputs):
    rng = np.random.default_rng(0)
    shapes = (2, outputs, inputs), (2, inputs, 7), (2, outputs, 1)
    kernel, x, bias = parts = [floats(rng.standard_normal(shape)) for shape in shapes]
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(parts)
        ours, plain = tf.sin(TF.once(TF.affine(kernel, x, bias))), tf.sin(kernel @ x + bias)
    for got, right in zip(tape.gradient(ours, parts), tape.gradient(plain, parts), strict=True):
        assert_allclose(got, right, atol=1e-5)


def test_once_puts_a_barrier_in_the_compiled_graph():
    compiled = tf.function(
        lambda values: TF.once(values * 2) + 1, jit_compile=True, autograph=False
    )
    assert "opt-barrier" in compiled.experimental_get_compiler_ir(floats([1, 2]))("hlo")


def test_the_entropy_bonus_ignores_an_unlisted_asset():
    bonus = built("pg", entropy=0.5).entropy_bonus(floats([[7, 7, -1e9]]))
    assert_allclose(bonus, [[0.5 * np.log(2)]], rtol=1e-6)


@pytest.mark.parametrize("shape", [(), (2,), (2, 2), (2, 2, 2)])
def test_adam_matches_its_paper_over_two_steps_at_any_rank(shape):
    """The second seed has made many updates, and so has no bias to correct."""
    ones = np.ones((2, *shape), np.float32)
    state = TrainState.of({"w": ones})._replace(updates=floats([0, 1e5]))
    for gradient in (2.0, -1.0):
        state = Adam({"w": Parameter(shape)}).apply(state, {"w": gradient * ones}, Rates(0.1))
    mean, square = 0.9 * 0.2 - 0.1, 0.999 * 0.004 + 0.001
    fresh = 1 + mean / 0.19 / (square / (1 - 0.999**2)) ** 0.5
    seasoned = 0.2 / 0.004**0.5 + mean / square**0.5
    assert_allclose(state.parameters["w"][0], 1 - 0.1 * fresh, rtol=1e-4)
    assert_allclose(state.parameters["w"][1], 1 - 0.1 * seasoned, rtol=1e-4)


def test_decay_and_the_lasso_go_by_what_is_declared_and_not_by_name():
    declared = {
        "layer0.kernel": Parameter((1,)),
        "decays": Parameter((1,), decay=True),
        "shrinks": Parameter((1,), lasso_axes=(0,)),
    }
    state = TrainState.of(dict.fromkeys(declared, floats([[2]])))._replace(updates=floats([0]))
    rates = Rates(0.1, weight_decay=1.0, sparsity=3.0)
    after = Adam(declared).apply(state, dict.fromkeys(declared), rates).parameters
    assert_allclose([after[name][0, 0] for name in declared], [2, 1.8, 1.7], rtol=1e-6)


@pytest.mark.parametrize(
    ("values", "axes", "shrunk"),
    [
        ([0.1, -2], (0,), [0, -1.5]),
        ([[0.1, 2], [-0.1, -2]], (1,), [[0, 1.5], [0, -1.5]]),
        ([[[0, 0], [4, 0]], [[0, 0.8], [0, 0]]], (1,), [[[0, 0], [3, 0]], [[0, 0], [0, 0]]]),
    ],
)
def test_the_lasso_zeroes_a_weak_input_and_trims_a_strong_one(values, axes, shrunk):
    after = group_lasso(floats([values, np.multiply(100, values)]), axes, 0.5)
    assert_allclose(after[0], shrunk)


@pytest.mark.parametrize(
    ("loss", "message"), [(tf.reduce_sum, "seeds on axis 0"), (tf.stop_gradient, "no gradient")]
)
def test_a_loss_that_pools_the_seeds_or_has_no_gradient_is_refused(loss, message):
    state = TrainState.of({"w": floats([1, 2])})._replace(updates=floats([0, 0]))
    with pytest.raises(TapereaderError, match=message):
        Adam({"w": Parameter(())}).gradient_step(state, lambda p: (loss(p["w"]), None), Rates(0.1))


def test_huber_loss_is_squared_then_linear():
    assert_allclose(huber(floats([0.5, -3])), [0.125, 2.5])


def test_a_target_network_follows_softly_or_is_copied():
    assert polyak_update({"w": 0.0}, {"w": 4.0}, 0.25) == {"w": 1.0}
    assert polyak_update({"w": 0.0}, {"w": 4.0}, 1.0) == {"w": 4.0}


def test_reinforce_credits_an_action_with_later_rewards_less_their_mean():
    rewards = over_bars([[1, 3], [4, 0]])  # returns at discount 0.5: [3, 3] and [4, 0]
    loss = pg.reinforce_loss(over_bars([[-1, -1], [-1, -2]]), rewards, discount=0.5)
    assert_allclose(loss, over_bars([[0, 0], [2, -4]]))


def test_the_gaussian_log_likelihood():
    assert policy_gradient.log_likelihood(floats([[3, 1]]), floats([[1, 1]]), spread=2) == -0.5


def test_generalised_advantages():
    rewards, values = over_bars([[1], [2]]), over_bars([[1], [4]])
    advantages = policy_gradient.generalised_advantages(rewards, values, discount=0.5, lambda_=0.5)
    errors = [1 + 0.5 * 4 - 1, 2 + 0.5 * 4 - 4]
    assert_allclose(advantages[0, 0, 0, :, 0], [errors[0] + 0.25 * errors[1], errors[1]])


def test_the_critic_values_prospects_and_holdings():
    outputs = [floats([[9, 9]]), floats([[1, 3]]), floats([[10, 20]])]
    assert a2c.state_values(outputs, held=floats([[0.5, 0]])).numpy() == 2 + 5


def test_ppo_clips_only_where_that_is_pessimistic():
    gain = ppo.clipped_gain(floats([1.5, 0.5, 1.5, 0.5]), floats([2, 2, -2, -2]), clip=0.2)
    assert_allclose(gain, [2.4, 1.0, -3.0, -1.6], rtol=1e-6)


def test_ppos_penalty_follows_the_divergence():
    penalty = ppo.adapt_penalty(floats([4, 4, 4]), floats([0.001, 0.01, 0.1]), target=0.01)
    assert_allclose(penalty, [2, 4, 8])


def test_ddpgs_critic_pays_the_known_cost():
    outputs = [floats([[2, 4]]), floats([[1, 3]])]
    q = ddpg.q_value(outputs, floats([[1, 0]]), floats([[0, 1]]), KNOWN)
    assert q.numpy().item() == pytest.approx(2 + 4 + np.log(0.99**2) / 0.02, rel=1e-5)


def test_the_gradient_through_the_ledger_includes_the_cost():
    bar = Bars(KNOWN, Tape(floats([1]), floats([1.1]), 0.01), floats([1.1]))
    weight, cost = floats([[0.5]]), 0.01
    with tf.GradientTape() as tape:
        tape.watch(weight)
        _, reward = transition(floats([[0]]), weight, bar)
    rate = cost / (1 - cost)  # reward = log(1 + 0.1 w) - log(1 + rate w)
    assert_allclose(
        tape.gradient(reward, weight)[0], [0.1 / 1.05 - rate / (1 + rate / 2)], rtol=1e-5
    )


def test_tilt_departs_from_its_anchor_by_at_most_the_bound():
    known = KNOWN._replace(anchor=np.array([0.4, 0.4]))
    target = built("tilt", bound=0.25).policy.target(NP, np.array([[0, 99.0, 0]]), known)
    assert_allclose(target, [[0.55, 0.3]])


@pytest.mark.parametrize(
    ("policy", "shares"),
    [
        ({"exploration": "greedy"}, [0, 0, 1]),
        ({"exploration": "epsilon_greedy", "epsilon": 0.3}, [0, 0.15, 0.85]),
        ({"exploration": "boltzmann", "temperature": 1 / np.log(3)}, [0, 0.25, 0.75]),
    ],
)
def test_exploration_draws_allowed_actions_at_the_stated_rates(policy, shares):
    uniform = np.random.default_rng(0).random((20_000, 4), np.float32)
    q = tf.tile(floats([[-1e9, 0, 1]]), (len(uniform), 1))
    actions = choose_action(brief("dqn", **policy), q, uniform, done=0.5)
    assert_allclose(np.bincount(actions, minlength=3) / len(uniform), shares, atol=0.01)


def test_gaussian_draws_are_the_normal_quantiles_and_finite_at_both_ends():
    uniform = np.array([0, 0.025, 0.5, 0.8413447, 1 - 2**-24], np.float32)
    normal = tf.function(gaussian, jit_compile=True, autograph=False)(uniform)
    assert_allclose(normal, [-5.42, -1.95996, 0, 1, 5.42], rtol=1e-3, atol=1e-6)


def test_ornstein_uhlenbeck_noise_follows_its_recursion():
    settings = brief("pg", noise_theta=2.0, noise_sigma=3.0, noise_dt=0.25)
    noise = ornstein_uhlenbeck(settings, floats([[[[4]]]]), floats([[[[1], [-2]]]]))
    assert_allclose(noise[0, 0, :, 0], [0.5 * 4 + 1.5, 0.5 * 3.5 - 3])


def test_replay_keeps_each_seeds_latest_rows_apart():
    buffer = floats(np.stack([replay.empty(size=2, steps=9, lanes=1, width=1)] * 2))
    for step in range(3):
        buffer = replay.store(buffer, step, floats([[[step]], [[10 + step]]]))
    picked = replay.sample(buffer, 2, floats([[0.1, 0.9]] * 2))
    assert_allclose(picked[:, 0], [[2, 1], [12, 11]])
