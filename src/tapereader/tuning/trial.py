"""One trial: train with some settings, then trade the validation bars as if they were the test."""

import math
from dataclasses import replace
from typing import NamedTuple

from tapereader.agents.decide import decide
from tapereader.agents.training import train
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError
from tapereader.evaluation import metrics
from tapereader.evaluation.curves import significant
from tapereader.evaluation.verdict import is_ruined
from tapereader.features.folds import MIN_VALIDATION_BARS, Fold
from tapereader.market.market import Market
from tapereader.params.agents import AgentParams
from tapereader.tuning.overfitting import block_sums


class Score(NamedTuple):
    sharpe: float | None
    """Annual and after costs, of the seeds' averaged weights. None if the trial failed."""
    blocks: list[list[float]]
    """The `block_sums` of its returns."""
    fault: str = ""


def rehearsal(market: Market) -> Market:
    """The market cut off before its first test bar, with its validation bars in the test's place.

    Checkpoints are then chosen on the end of the training bars. Scoring on the bars that chose
    them would favour erratic settings, whose luckiest checkpoint is luckier.
    """
    fold = market.folds[0]
    share = len(fold.validation) / (len(fold.train) + len(fold.validation))
    held_out = max(MIN_VALIDATION_BARS, math.ceil(len(fold.train) * share))
    return replace(
        market,
        panel=market.panel[: fold.test_start],
        channels=market.channels[: fold.test_start],
        folds=(Fold(fold.train[:-held_out], fold.train[-held_out:], fold.scaler),),
    )


def run_trial(market: Market, settings: AgentParams) -> Score:
    """Score `settings` on a `rehearsal`. It touches no file, so it can run on any worker."""
    try:
        decisions = decide(train(settings, TrainingSet.of(market)), market)
    except TapereaderError as error:
        return Score(None, [], str(error))
    wealth = market.simulate(decisions.averaged).wealth
    excess = metrics.excess_returns(wealth, metrics.cash_growth(market))
    if is_ruined(excess):
        return Score(None, [], f"{settings.algorithm} lost everything.")
    sharpe = metrics.rounded(metrics.sharpe(excess, market.panel.bars_per_year))
    return Score(sharpe, significant(block_sums(excess)).tolist())
