"""Gradient-boosted trees on the agents' own features, traded as `ridge` is."""

from itertools import islice
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tapereader.baselines.definition import baseline
from tapereader.baselines.forecasting import (
    Examples,
    Learner,
    Model,
    Split,
    clipped,
    trade_forecasts,
)
from tapereader.baselines.sizing import sizes_by_risk
from tapereader.market.market import Market

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingRegressor

MAX_TREES = 60
EXAMPLES_PER_TREE = 50
LEARNING_RATE = 0.08
DEPTH = 3
LEAF_SHARE = 0.02
"""Of the examples. Returns are mostly noise, which a small leaf would learn."""
INPUT_SHARE = 0.3
BINS = 32
MAX_EXAMPLES = 30_000
"""Beyond so many, evenly spaced bars are used."""
TIE_BREAK = 1e-14
"""Trees often give two assets one forecast. Their inputs then decide, and not their names."""


class Trees(NamedTuple):
    fitted: HistGradientBoostingRegressor | None
    """None if there was nothing to learn from."""
    stage: int
    """How many of the trees are used."""

    def forecast(self, windows: np.ndarray) -> np.ndarray:
        if self.fitted is None:
            return np.zeros(windows.shape[:2])
        inputs = windows.reshape(-1, windows.shape[-1])
        values = next(islice(self.fitted.staged_predict(inputs), self.stage - 1, None))
        return (values + TIE_BREAK * inputs.sum(axis=1, dtype=float)).reshape(windows.shape[:2])


@baseline(single_asset=True, fitted=True, suits=sizes_by_risk)
def boosted(market: Market) -> np.ndarray:
    import sklearn.ensemble  # noqa: F401  Only a library that is loaded can be held to one thread.

    return trade_forecasts(market, Learner(_tune, _fit))


def _tune(splits: list[Split]) -> tuple[int, list[Model]]:
    """Early stopping: the number of trees after which the trials' error is least."""
    examples = int(np.isfinite(splits[0].train.outcomes).sum())
    most = min(MAX_TREES, 1 + examples // EXAMPLES_PER_TREE)
    models, errors = [_fit(split.train, most) for split in splits], np.zeros(most)
    for model, split in zip(models, splits, strict=True):
        inputs, outcomes = _sample(split.trial)
        if model.fitted is not None and len(outcomes):
            stages = model.fitted.staged_predict(inputs)
            errors += [np.square(stage - outcomes).sum() for stage in stages]
    count = 1 + int(errors.argmin())
    return count, [model._replace(stage=count) for model in models]


def _fit(examples: Examples, count: int) -> Trees:
    from sklearn.ensemble import HistGradientBoostingRegressor

    inputs, outcomes = _sample(examples)
    if len(outcomes) < 2:
        return Trees(None, count)
    trees = HistGradientBoostingRegressor(
        learning_rate=LEARNING_RATE,
        max_iter=count,
        max_depth=DEPTH,
        min_samples_leaf=max(ceil(LEAF_SHARE * len(outcomes)), 10),
        max_features=INPUT_SHARE,
        max_bins=BINS,
        early_stopping=False,  # Its own would try the trees on bars drawn from among the fitted.
        random_state=0,
    )
    return Trees(trees.fit(inputs, outcomes), count)


def _sample(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    known = ~np.isnan(examples.outcomes)
    known[np.arange(len(known)) % max(ceil(known.sum() / MAX_EXAMPLES), 1) > 0] = False
    outcomes = examples.outcomes[known]
    return examples.windows[known], clipped(outcomes) if len(outcomes) else outcomes
