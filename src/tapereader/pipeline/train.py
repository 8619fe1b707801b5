"""Train one run's agent on its market's training file."""

import sys

from rich.progress import Progress

from tapereader.agents.training_set import TrainingSet
from tapereader.params.study import Params
from tapereader.pipeline import paths


def run(params: Params, item: str) -> None:
    # TensorFlow imports Keras if it can. Nothing here uses it, and it costs a second a run.
    sys.modules.setdefault("keras", None)  # type: ignore[arg-type]
    from tapereader.agents.training import train

    own = params.runs[item]
    settings, has_prices = params.learners[own.agent], params.markets[own.market].has_prices
    prices = TrainingSet.load(paths.training_set(own.market)) if has_prices else None
    with Progress() as progress:
        bar = progress.add_task(f"{item}, {settings.seeds} seeds", total=1)
        model = train(settings, prices, lambda share: progress.advance(bar, share))
        progress.update(bar, completed=1)
    model.save(paths.model(own))
