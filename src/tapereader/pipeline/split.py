"""Cut every market into folds, fit their scalers, and write what training may see."""

import numpy as np

from tapereader.agents.suitability import refuse_unsuited
from tapereader.agents.training_set import TrainingSet
from tapereader.archive import write_archive
from tapereader.errors import about
from tapereader.features.folds import refuse_short_test
from tapereader.market.market import Market
from tapereader.params.idle import refuse_idle
from tapereader.params.markets import MarketParams, Rules
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.loading import load_panel
from tapereader.records import written
from tapereader.storage import write_json


def run(params: Params, item: str) -> None:
    for name, market in params.markets.items():
        if not market.has_prices:
            write_json(paths.folds(name), [])
            write_archive(paths.training_set(name), {}, {})
            continue
        with about(f"markets.{name}"):
            training_set = _split(name, market)
            for own in params.runs_on(name).values():
                refuse_unsuited(params.learners[own.agent], training_set)
        # Leaving the file alone when prices were only rounded afresh spares a retraining.
        if not training_set.is_saved_at(paths.training_set(name)):
            training_set.save(paths.training_set(name))
    written.keep_only(paths.TRAIN, [paths.training_set(name).name for name in params.markets])


def _split(name: str, settings: MarketParams) -> TrainingSet:
    panel, channels = load_panel(name), np.load(paths.channels(name))
    refuse_idle(settings, len(panel.symbols))
    market = Market.prepare(panel, settings.part(Rules), settings.features, settings, channels)
    refuse_short_test(market.test, settings.test)
    write_json(paths.folds(name), [fold.to_json() for fold in market.folds])
    return TrainingSet.of(market)
