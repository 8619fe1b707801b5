"""Train an agent on prices: every seed, on every fold."""

from collections.abc import Callable

from tapereader.agents.building import algorithm_for, running_plugins
from tapereader.agents.checks import check_plugins
from tapereader.agents.loop.checkpoints import stack_folds, train_seeds
from tapereader.agents.model import Model
from tapereader.agents.networks.base import Spaces
from tapereader.agents.networks.parameters import for_symbols
from tapereader.agents.suitability import refuse_unsuited
from tapereader.agents.training_set import TrainingSet
from tapereader.params.agents import AgentParams


def train(
    settings: AgentParams,
    prices: TrainingSet,
    on_progress: Callable[[float], object] = lambda share: None,
) -> Model:
    """`on_progress` gets each finished share of the work."""

    def on_fold_progress(share: float) -> None:
        on_progress(share / len(prices.folds))

    refuse_unsuited(settings, prices)
    folds, volatility = [], []
    with running_plugins(settings):
        algorithm = algorithm_for(settings, Spaces.of(prices.features, prices.folds[0].scaler))
        check_plugins(algorithm, in_tensorflow=True)
        declared = algorithm.policy.parameters(len(prices.symbols))
        for number, fold in enumerate(prices.folds):
            known = prices.known_to(fold)
            task = algorithm.task(known, fold)
            trained = train_seeds(algorithm, task, on_fold_progress, number, len(known.symbols))
            widened = for_symbols(declared, trained.parameters, known.symbols, prices.symbols)
            folds.append(trained._replace(parameters=widened))
            volatility.append(known.volatility(fold))
    outline = algorithm.settings, prices.symbols, prices.features, prices.folds
    return Model(*outline, *stack_folds(folds), tuple(volatility))
