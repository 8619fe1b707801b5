"""Refuse, before training, an agent that cannot learn on a market or would not fit in memory."""

from tapereader.agents.algorithms.base import Algorithm
from tapereader.agents.building import algorithm_for, running_plugins
from tapereader.agents.networks.base import Spaces
from tapereader.agents.networks.parameters import size
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError
from tapereader.params.agents import AgentParams

MAX_VALUES = 100_000_000
"""Numbers that one seed may hold while it trains. The defaults on 500 assets need a third."""
MAX_TOTAL_VALUES = 2_000_000_000
"""Numbers that all the seeds and folds of a run may hold together: 8 GB."""
MIN_TRAINING_STEPS = 12
SEEDS_AT_ONCE = 10
"""Two threads' groups. Fixed, so that the same params are accepted on every machine."""


def refuse_unsuited(settings: AgentParams, prices: TrainingSet) -> None:
    assets = len(prices.symbols)
    if settings.single_asset and assets > 1:
        raise TapereaderError(
            f"{settings.algorithm} trades one asset, and this market has {assets}. "
            "Name one in `symbols`, or use a portfolio agent such as pg."
        )
    _refuse_too_few_steps(prices)
    with running_plugins(settings):
        algorithm = algorithm_for(settings, Spaces.of(prices.features, prices.folds[0].scaler))
        if reason := algorithm.unsuited_to(prices):
            raise TapereaderError(f"{settings.algorithm} {reason}.")
        refuse_oversized(algorithm, assets, len(prices.folds))


def _refuse_too_few_steps(prices: TrainingSet) -> None:
    for fold in prices.folds:
        train, validation = (len(prices.rewarded(bars)) for bars in (fold.train, fold.validation))
        if train < MIN_TRAINING_STEPS or not validation:
            raise TapereaderError(
                f"`rebalance: {prices.rules.rebalance}` leaves an agent {train} whole periods to "
                f"learn from and {validation} to validate on. It needs {MIN_TRAINING_STEPS} and 1. "
                "Give more prices, or rebalance more often."
            )


def refuse_oversized(algorithm: Algorithm, assets: int = 1, folds: int = 1) -> None:
    settings, parameters = algorithm.settings, size(algorithm.policy.parameters(assets))
    # Five copies: the parameters, their gradient, Adam's two moments, and a target or checkpoint.
    values = 5 * parameters + algorithm.working_memory(assets)
    if values > MAX_VALUES:
        raise TapereaderError(
            f"Each seed of {settings.algorithm} would hold about {values:,} numbers, over the "
            f"limit of {MAX_VALUES:,}. Use a smaller network, batch or replay, or fewer lanes."
        )
    # Every seed's parameters are kept for each fold, and copied once to put the model together.
    total = 2 * settings.seeds * folds * parameters + min(settings.seeds, SEEDS_AT_ONCE) * values
    if total > MAX_TOTAL_VALUES:
        over_folds = f" in {folds} folds" if folds > 1 else ""
        raise TapereaderError(
            f"{settings.seeds:,} seeds of {settings.algorithm}{over_folds} would hold about "
            f"{total:,} numbers, over the limit of {MAX_TOTAL_VALUES:,}. Use fewer seeds or folds, "
            "or a smaller network."
        )
