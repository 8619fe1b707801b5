"""Every built-in network keeps the protocol, and one that breaks it is refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tapereader.agents.backend import NP
from tapereader.agents.checks import check_network, check_plugins, check_policy
from tapereader.agents.networks.base import Spaces
from tapereader.agents.networks.gru import GRU
from tapereader.agents.networks.mlp import MLP
from tapereader.agents.networks.parameters import Parameter, for_symbols, initialise
from tapereader.agents.runtime import TF, tf
from tapereader.errors import TapereaderError
from tapereader.params.agents import ALGORITHMS, NETWORKS
from tests.agents.helpers import AnyRank, assets_for, built

RNG = np.random.default_rng(0)


def random_parameters(declared, seeds=2):
    rng = np.random.default_rng(0)
    return {name: rng.normal(0, 0.5, (seeds, *one.shape)) for name, one in declared.items()}


@pytest.mark.parametrize(
    "settings",
    [*({"network": name} for name in NETWORKS), {"normalise": True, "regime_layer": True}],
    ids=str,
)
def test_compiled_tensorflow_gives_numpys_values_and_their_gradient(settings):
    network = built("dqn", bars=4, channels=2, hidden=[6, 5], **settings).policy.network
    check_network(network, in_tensorflow=False)
    rng, parameters = np.random.default_rng(1), random_parameters(network.parameters())
    x = rng.standard_normal((2, 8, 7))

    @tf.function(jit_compile=True, autograph=False)
    def compiled(parameters, x):
        with tf.GradientTape() as tape:
            tape.watch(parameters)
            outputs = network(TF, parameters, x)
        return outputs, tape.gradient(outputs, parameters)

    outputs, gradients = compiled(*tf.nest.map_structure(np.float32, (parameters, x)))
    assert_allclose(outputs, network(NP, parameters, x), atol=1e-4)
    for name, values in parameters.items():
        nudge = 1e-6 * rng.standard_normal(values.shape)
        up, down = (network(NP, parameters | {name: values + s * nudge}, x) for s in (1, -1))
        assert_allclose(np.sum(gradients[name] * nudge), (up - down).sum() / 2, 1e-3, 1e-10)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_built_in_policy_passes_the_checks_of_a_users(algorithm):
    own = {"anchor": "inverse_volatility"} if algorithm == "tilt" else {}
    check_policy(built(algorithm, bars=3, **own).policy, assets_for(algorithm))


def test_the_gru_reads_each_channels_bars_from_the_oldest_on():
    """With the update gate at a half, the state halves each bar: the newest counts most."""
    network = GRU(Spaces(bars=3, channels=2), widths=(1,), outputs=1)
    parameters = {name: np.zeros((1, *one.shape)) for name, one in network.parameters().items()}
    parameters["candidate.bar.kernel"][0] = [[0, 1]]
    parameters["output.kernel"][:] = 1
    outputs = network(NP, parameters, np.eye(6)[None])
    assert_allclose(outputs.ravel(), np.tanh(1) * np.array([0, 0, 0, 1 / 8, 1 / 4, 1 / 2]))


def test_a_portfolios_network_treats_assets_alike():
    policy, rng = built("eiie", bars=5, blocks=2).policy, np.random.default_rng(0)
    parameters = {name: own[None] for name, own in initialise(policy.parameters(3), rng).items()}
    windows, order = rng.standard_normal((4, 3, 5)), [2, 0, 1]
    scores = policy.scores(parameters, windows)
    assert_allclose(policy.scores(parameters, windows[:, order]), scores[:, order])


def test_a_later_symbol_gets_zeros_on_whichever_axis_is_declared():
    declared = {"shared": Parameter((2,)), "one": Parameter((2,), asset_axis=0)}
    declared["three"] = Parameter((1, 2, 2), asset_axis=1)
    pair = np.array([[1, 2]])
    learnt = {"shared": pair, "one": pair, "three": np.array([[[[1, 2], [3, 4]]]])}
    widened = for_symbols(declared, learnt, ("A", "C"), ("A", "B", "C"))
    assert_array_equal(widened["shared"], [[1, 2]])
    assert_array_equal(widened["one"], [[1, 0, 2]])
    assert_array_equal(widened["three"], [[[[1, 2], [0, 0], [3, 4]]]])


def followed_by(change):
    class Changed(AnyRank):
        def __call__(self, xp, parameters, x):
            return change(xp, super().__call__(xp, parameters, x))

    return Changed


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda xp, y: y - y.mean(axis=2, keepdims=True), "later prices would leak"),
        (lambda xp, y: y + 1e-4 * np.roll(y, -1, axis=2), "later prices would leak"),
        (lambda xp, y: y * (RNG.random(y.shape) < 0.5), "random numbers"),
        (lambda xp, y: y + y.mean(axis=0), "mixes the seeds"),
        (lambda xp, y: y[:, 0], r"must give \(seeds, outputs, rows\)"),
        (lambda xp, y: y * np.nan, "NaN"),
        (lambda xp, y: tf.tanh(y), "use only `xp`"),
        (lambda xp, y: y + (xp is TF), "other values in TensorFlow"),
    ],
)
def test_a_network_that_breaks_the_protocol_is_refused(change, reason):
    with pytest.raises(TapereaderError, match=f"^Changed: .*{reason}"):
        check_plugins(built("dqn", bars=3, network=followed_by(change)), in_tensorflow=True)


def test_mixing_is_found_behind_a_branch_that_starts_at_zero():
    class Hidden(AnyRank):
        def __call__(self, xp, parameters, x):
            pooled = parameters["offset"][:, None, None] * x.mean(axis=2, keepdims=True)
            return super().__call__(xp, parameters, x + pooled)

    with pytest.raises(TapereaderError, match="would leak"):
        check_plugins(built("eiie", bars=3, network=Hidden))


def test_a_networks_attribute_takes_the_agents_setting():
    class Mine(MLP):
        batch_size: int = 1
        heads: int = 2

    network = built("dqn", network=Mine, batch_size=7, normalise=True).policy.network
    assert (network.batch_size, network.heads, network.normalise) == (7, 2, True)
