"""Cut every market into folds, fit their scalers, and write what training may see."""

from tapereader.errors import about
from tapereader.params.markets import Rules, SplitParams
from tapereader.params.study import Params
from tapereader.pipeline import manifests, paths
from tapereader.pipeline.declaration import Fingerprinted, Output, Stage
from tapereader.storage import write_json

STAGE = Stage(
    reads=[paths.CLEAN, paths.FEATURES],
    writes=[Output(paths.FOLDS), Output(paths.TRAIN, persist=True), Output(paths.MANIFESTS)],
)


def fingerprinted(params: Params) -> Fingerprinted:
    settings = {
        name: [market.features, market.part(Rules), market.part(SplitParams)]
        + [agent.algorithm for agent in params.learners_on(name)]
        for name, market in params.markets.items()
    }
    files = [file for market in params.price_markets.values() for file in market.side_files]
    return Fingerprinted(settings, files=files)


def run(params: Params) -> None:
    import numpy as np

    from tapereader.agents.suitability import refuse_unsuited
    from tapereader.agents.training_set import TrainingSet
    from tapereader.archive import write_archive
    from tapereader.baselines import benchmark
    from tapereader.market.market import Market
    from tapereader.pipeline.loading import load_panel
    from tapereader.records import written

    for name, own in params.price_markets.items():
        with about(f"markets.{name}"):
            market = Market.of(load_panel(name), own, np.load(paths.channels(name)))
            benchmark.refuse_unfit(market, params.agents_on(name))
            training_set = TrainingSet.of(market)
            for agent in params.learners_on(name):
                refuse_unsuited(agent, training_set)
        write_json(paths.folds(name), [fold.to_json() for fold in market.folds])
        # Leaving the file alone when prices were only rounded afresh spares a retraining.
        if not training_set.is_saved_at(paths.training_set(name)):
            training_set.save(paths.training_set(name))

    for name in params.markets.keys() - params.price_markets.keys():
        write_archive(paths.training_set(name), {"environment": "CartPole-v1"}, {})
    for name in params.markets:
        manifests.write(name)
    written.keep_only(paths.TRAIN, [paths.training_set(name).name for name in params.markets])
