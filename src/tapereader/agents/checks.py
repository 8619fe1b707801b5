"""Try a user's network, policy and step of learning, before anything depends on them."""

from collections.abc import Callable

import numpy as np

from tapereader.agents.algorithms.base import Algorithm
from tapereader.agents.backend import NP, Array, Parameters
from tapereader.agents.building import plugins_label, users_plugins
from tapereader.agents.loop.seed_group import SeedGroup, as_tensors
from tapereader.agents.networks.base import Network
from tapereader.agents.networks.parameters import Declared, Parameter, initialise
from tapereader.agents.policies.base import Policy
from tapereader.agents.runtime import TF
from tapereader.agents.tasks.base import World
from tapereader.errors import TapereaderError, about

SEEDS, BARS = 3, 301
CUTS = (0, 1, 7, BARS // 2, BARS - 2, BARS - 1)


def check_plugins(algorithm: Algorithm, in_tensorflow: bool = False) -> None:
    """Built-in code is left to the tests. `in_tensorflow` also compares the two backends."""
    if users_plugins(algorithm.settings):
        with about(plugins_label(algorithm.settings)):
            check_network(algorithm.policy.network, in_tensorflow)
            check_policy(algorithm.policy, 1 if algorithm.settings.single_asset else 2)


def check_learning(algorithm: Algorithm, world: World) -> None:
    """A seed must learn the same beside any other, or the spread of the seeds means nothing."""
    settings = algorithm.settings
    if settings.algorithm not in users_plugins(settings):
        return
    gradients = []
    for pair in (range(0, 2), range(0, 4, 2)):
        state = SeedGroup(algorithm, world, pair, 0, min(2, settings.steps)).rehearse()
        gradients.append(np.hstack([np.ravel(own[0]) for own in state.policy.mean.values()]))
    if not np.isfinite(gradients).all():
        fault = "the gradient of its loss is NaN or infinite in the first steps."
    elif not _same(gradients[0], gradients[1], tolerance=1e-3):
        fault = (
            "what a seed learns depends on the other seeds, or on chance. Never reduce over "
            "axis 0, and ask for random numbers in `draws`."
        )
    else:
        return
    raise TapereaderError(f"{plugins_label(settings)}: {fault}")


def check_network(network: Network, in_tensorflow: bool) -> None:
    declared = network.parameters()
    _check_declared(declared)
    rng = np.random.default_rng(0)
    parameters, x = _random(declared, rng), rng.standard_normal((SEEDS, network.inputs, BARS))
    outputs, expected = network(NP, parameters, x), (SEEDS, network.outputs, BARS)
    if not isinstance(outputs, np.ndarray):
        raise TapereaderError(
            f"the network gave {type(outputs).__name__} for NumPy's arrays. "
            "Return one array, and use only `xp` and operators."
        )
    if outputs.shape != expected:
        raise TapereaderError(
            f"the network must give (seeds, outputs, rows), here {expected}, not {outputs.shape}."
        )
    if not np.isfinite(outputs).all():
        raise TapereaderError("the network gave NaN or infinity for ordinary inputs.")
    _refuse_mixing(
        "network", lambda own, seeds, rows: network(NP, own, x[seeds, :, rows]), parameters
    )
    if in_tensorflow:
        trained = network(TF, *as_tensors((parameters, x)))
        if not _same(np.asarray(trained), outputs, tolerance=1e-3):
            raise TapereaderError("the network gives other values in TensorFlow than in NumPy.")


def check_policy(policy: Policy, assets: int) -> None:
    rng = np.random.default_rng(0)
    parameters = _random(policy.parameters(assets), rng)
    windows = rng.standard_normal((BARS, assets, policy.network.observed))
    _refuse_mixing("policy", lambda own, _, rows: policy.scores(own, windows[rows]), parameters)
    log_closes = 0.01 * rng.standard_normal((BARS, assets)).cumsum(axis=0)
    listed = np.arange(BARS)[:, None] >= 20 * np.arange(assets)
    if (whole := policy.anchor(log_closes, listed)) is None:
        return
    for last in CUTS:
        early = policy.anchor(log_closes[: last + 1], listed[: last + 1])
        if early is None or not _same(early, whole[: last + 1]):
            raise TapereaderError(
                "the policy's anchor looks ahead: later bars change earlier rows."
            )


def _check_declared(declared: Declared) -> None:
    kinds = map(type, declared.values()) if isinstance(declared, dict) else ()
    if set(kinds) != {Parameter}:
        raise TapereaderError("`parameters` must give a dict of one or more `Parameter`s by name.")
    for name, one in declared.items():
        if one.asset_axis is not None:
            raise TapereaderError(f"'{name}' has an `asset_axis`, but a network sees one asset.")
        if not all(-len(one.shape) <= axis < len(one.shape) for axis in one.lasso_axes or ()):
            raise TapereaderError(f"'{name}' has `lasso_axes` that its shape {one.shape} lacks.")


def _random(declared: Declared, rng: np.random.Generator) -> Parameters:
    """Starting values moved a little, so that no branch is hidden behind zeros."""
    seeds = [initialise(declared, rng) for _ in range(SEEDS)]
    stacked = {name: np.stack([seed[name] for seed in seeds]) for name in declared}
    for name, values in stacked.items():
        if values.shape[1:] != tuple(declared[name].shape):
            raise TapereaderError(
                f"'{name}' starts with the shape {values.shape[1:]}, not its own."
            )
    return {name: own + 0.05 * rng.random(own.shape) for name, own in stacked.items()}


def _refuse_mixing(
    subject: str, run: Callable[[Parameters, slice, slice], Array], parameters: Parameters
) -> None:
    """A row, or a seed, must give the same alone as it does among the others."""
    every = slice(None)
    whole = run(parameters, every, every)
    for rows in (slice(row, row + 1) for row in CUTS):
        if not _same(run(parameters, every, rows), whole[..., rows]):
            raise TapereaderError(
                f"the {subject} gives a row other values alone than in a batch, as batch "
                "normalisation or random numbers would. Rows are bars, so later prices would leak "
                "into earlier decisions. Keep the last axis apart."
            )
    for seeds in (slice(seed, seed + 1) for seed in range(SEEDS)):
        own = {name: values[seeds] for name, values in parameters.items()}
        if not _same(run(own, seeds, every), whole[seeds]):
            raise TapereaderError(f"the {subject} mixes the seeds. Keep axis 0 apart.")


def _same(first: Array, second: Array, tolerance: float = 1e-9) -> bool:
    scale = np.abs(np.nan_to_num(second)).max()
    return first.shape == second.shape and np.allclose(first, second, 0, tolerance * scale, True)
