"""Each update rule on a case small enough to work by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tapereader.agents import a2c, ddpg, exploration, pg, policy_gradient, ppo, replay
from tapereader.agents.allocation import Allocator, Bars, move
from tapereader.agents.backend import NUMPY
from tapereader.agents.double_dqn import DoubleDQN
from tapereader.agents.dqn import DQN
from tapereader.agents.learner import gaussian
from tapereader.agents.networks import QNetwork, ResidualNetwork
from tapereader.agents.optimiser import Pace, Trainee, adam, follow, huber, shrink_inputs
from tapereader.agents.portfolio_task import PortfolioWorld
from tapereader.agents.runtime import TF, tf
from tapereader.market.tape import Tape
from tests.agents.helpers import brief


def floats(values):
    return tf.constant(values, tf.float32)


def over_bars(values):
    """From (bars, samples) to (1 seed, 1, samples, bars, 1 lane)."""
    return tf.transpose(floats(values))[None, None, :, :, None]


def test_dqn_takes_the_target_networks_best_and_double_dqn_the_online_ones():
    target, online = floats([[1, 5, 3]]), floats([[0, 1, 2]])
    assert DQN.next_value(target, online).numpy() == [5]
    assert DoubleDQN.next_value(target, online).numpy() == [3]


def test_the_dueling_head_adds_the_value_to_centred_advantages():
    network = QNetwork((2,), actions=3, dueling=True)
    weights = network.initialise(np.random.default_rng(0), inputs=1)
    weights |= {"output.kernel": np.zeros((4, 2)), "output.bias": np.array([[10], [1], [2], [6]])}
    assert_allclose(network(NUMPY, weights, np.ones((1, 1, 1))).ravel(), [8, 9, 13])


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


def test_the_entropy_bonus_ignores_an_unlisted_asset():
    bonus = exploration.entropy_bonus(brief("pg", entropy=0.5), floats([[7, 7, -1e9]]))
    assert_allclose(bonus, [[0.5 * np.log(2)]], rtol=1e-6)


def test_adam_matches_its_paper_over_two_steps():
    trainee = Trainee.of({"w": np.ones((1, 1), np.float32)})
    for gradient in (2.0, -1.0):
        trainee = adam(trainee, {"w": floats([[gradient]])}, Pace(0.1))
    mean, square = (0.9 * 0.2 - 0.1) / 0.19, (0.999 * 0.004 + 0.001) / (1 - 0.999**2)
    assert_allclose(trainee.weights["w"], [[1 - 0.1 - 0.1 * mean / square**0.5]], rtol=1e-4)


def test_shrinkage_zeroes_a_weak_input_and_trims_a_strong_one():
    assert_allclose(shrink_inputs(floats([[[0.1, 2], [-0.1, -2]]]), 0.5), [[[0, 1.5], [0, -1.5]]])


def test_huber_loss_is_squared_then_linear():
    assert_allclose(huber(floats([0.5, -3])), [0.125, 2.5])


def test_a_target_network_follows_softly_or_is_copied():
    assert follow({"w": 0.0}, {"w": 4.0}, 0.25) == {"w": 1.0}
    assert follow({"w": 0.0}, {"w": 4.0}, 1.0) == {"w": 4.0}


def test_reinforce_credits_an_action_with_later_rewards_less_its_siblings():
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
    world = PortfolioWorld(
        None, Bars(Tape(1, 1, 0.01), 1, None, None), volatility=0.02, bounds=None
    )
    outputs = [floats([[2, 4]]), floats([[1, 3]])]
    q = ddpg.q_value(outputs, floats([[1, 0]]), floats([[0, 1]]), world)
    assert q.numpy().item() == pytest.approx(2 + 4 + np.log(0.99**2) / 0.02, rel=1e-5)


def test_the_gradient_through_the_ledger_includes_the_cost():
    bar = Bars(Tape(floats([1]), floats([1.1]), 0.01), floats([1.1]), None, None)
    weight, cost = floats([[0.5]]), 0.01
    with tf.GradientTape() as tape:
        tape.watch(weight)
        reward = move(TF, floats([[0]]), weight, bar).reward
    rate = cost / (1 - cost)  # reward = log(1 + 0.1 w) - log(1 + rate w)
    assert_allclose(
        tape.gradient(reward, weight)[0], [0.1 / 1.05 - rate / (1 + rate / 2)], rtol=1e-5
    )


def test_tilt_departs_from_its_anchor_by_at_most_the_bound():
    bar = Bars(None, None, None, anchor=np.array([0.4, 0.4]))
    target = Allocator(brief("tilt", bound=0.25)).target(NUMPY, np.array([[0, 99.0, 0]]), bar)
    assert_allclose(target, [[0.55, 0.3]])


def test_the_residual_network_treats_assets_alike():
    rng, network = np.random.default_rng(0), ResidualNetwork(8, blocks=2, own_terms=True)
    weights = {name: values[None] for name, values in network.initialise(rng, 3, 5).items()}
    windows, order = rng.standard_normal((1, 5, 3, 4)), [2, 0, 1]
    [scores] = network(NUMPY, weights, windows)
    assert_allclose(network(NUMPY, weights, windows[:, :, order])[0], scores[:, order])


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
    actions = exploration.choose_action(brief("dqn", **policy), q, uniform, progress=0.5)
    assert_allclose(np.bincount(actions, minlength=3) / len(uniform), shares, atol=0.01)


def test_gaussian_draws_are_the_normal_quantiles_and_finite_at_both_ends():
    uniform = np.array([0, 0.025, 0.5, 0.8413447, 1 - 2**-24], np.float32)
    normal = tf.function(gaussian, jit_compile=True)(uniform)
    assert_allclose(normal, [-5.42, -1.95996, 0, 1, 5.42], rtol=1e-3, atol=1e-6)


def test_ornstein_uhlenbeck_noise_follows_its_recursion():
    settings = brief("pg", noise_theta=2.0, noise_sigma=3.0, noise_dt=0.25)
    noise = exploration.ornstein_uhlenbeck(settings, floats([[[[4]]]]), floats([[[[1], [-2]]]]))
    assert_allclose(noise[0, 0, :, 0], [0.5 * 4 + 1.5, 0.5 * 3.5 - 3])


def test_replay_keeps_each_seeds_latest_rows_apart():
    buffer = floats(np.stack([replay.empty(size=2, steps=9, lanes=1, width=1)] * 2))
    for step in range(3):
        buffer = replay.store(buffer, step, floats([[[step]], [[10 + step]]]))
    picked = replay.sample(buffer, 2, floats([[0.1, 0.9]] * 2))
    assert_allclose(picked[:, 0], [[2, 1], [12, 11]])
