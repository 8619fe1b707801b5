"""Train one run's agent on its market's training file."""

import sys
from functools import partial

from rich.progress import Progress

from tapereader.agents.training import train
from tapereader.agents.training_set import TrainingSet
from tapereader.cartpole import training as cartpole
from tapereader.params.study import Params
from tapereader.pipeline import paths


def run(params: Params, item: str) -> None:
    # TensorFlow imports Keras if it can. Nothing here uses it, and it costs a second a run.
    sys.modules.setdefault("keras", None)  # type: ignore[arg-type]
    own = params.runs[item]
    settings, has_prices = params.learners[own.agent], params.markets[own.market].has_prices
    with Progress() as progress:
        bar = progress.add_task(f"{item}, {settings.seeds} seeds", total=1)
        advance = partial(progress.advance, bar)
        if has_prices:
            model = train(settings, TrainingSet.load(paths.training_set(own.market)), advance)
        else:
            model = cartpole.train(settings, advance)
        progress.update(bar, completed=1)
    model.save(paths.model(own))
