"""Which settings to try next, given how the earlier ones did."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import optuna

from tapereader.agents.suitability import refuse_unsuited
from tapereader.agents.training_set import TrainingSet
from tapereader.market.market import Market
from tapereader.params.agents import AgentParams
from tapereader.tuning.space import search_space
from tapereader.tuning.trial import Score, rehearsal, run_trial

BATCH = 4
"""Trials asked for at once. Fixed, so that the number of workers changes no result."""
RANDOM_TRIALS = 8
MAX_REPEATS = 20
"""How often to ask again when the sampler offers settings that were already tried."""

Executor = Callable[[Callable[[AgentParams], Score], list[AgentParams]], Iterable[Score]]
"""Like `map`: it applies a function to some settings, and gives the scores in their order."""


class Trial(NamedTuple):
    settings: AgentParams
    score: Score


def search(
    market: Market,
    start: AgentParams,
    trials: int,
    seed: int = 0,
    done: Sequence[Trial] = (),
    executor: Executor = map,
) -> Iterator[Trial]:
    """Yield each trial that follows `done`, until there are `trials`. The first tries `start`."""
    market, found = rehearsal(market), list(done)
    refuse_unsuited(start, TrainingSet.of(market))
    while len(found) < trials:
        first = len(found) - len(found) % BATCH
        due = propose(start, found[:first], seed)[len(found) - first : trials - first]
        for settings, score in zip(due, executor(partial(run_trial, market), due), strict=True):
            found.append(Trial(settings, score))
            yield found[-1]


def propose(start: AgentParams, earlier: Sequence[Trial], seed: int) -> list[AgentParams]:
    """The next batch. Optuna's study is built afresh, so a search resumes as if never stopped."""
    ladders = search_space(start)
    space: dict[str, Any] = {
        name: optuna.distributions.IntDistribution(0, len(values) - 1)
        for name, values in ladders.items()
    }
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(
        seed=int(np.random.SeedSequence([seed, len(earlier)]).generate_state(1)[0]),
        n_startup_trials=RANDOM_TRIALS,
        multivariate=True,
        constant_liar=True,
    )
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for trial in earlier:
        rungs = {name: ladders[name].index(getattr(trial.settings, name)) for name in ladders}
        study.add_trial(optuna.create_trial(params=rungs, distributions=space, value=_merit(trial)))

    def ask() -> AgentParams:
        rungs = study.ask(space).params
        return start.model_copy(update={name: ladders[name][rungs[name]] for name in ladders})

    batch = [] if earlier else [start]
    while len(batch) < BATCH:
        tried = [*batch, *(trial.settings for trial in earlier)]
        offers = (ask() for _ in range(MAX_REPEATS))
        batch.append(next((offer for offer in offers if offer not in tried), None) or ask())
    return batch


def winner(trials: Sequence[Trial]) -> Trial | None:
    """The earliest of the best, so that a tie leaves the present settings alone."""
    best = max(trials, key=_merit)
    return None if best.score.sharpe is None else best


def changes(start: AgentParams, settings: AgentParams) -> dict[str, Any]:
    """The settings that differ from `start`, as params.yaml spells them."""
    before, after = (one.model_dump(mode="json") for one in (start, settings))
    return {name: value for name, value in after.items() if value != before[name]}


def _merit(trial: Trial) -> float:
    """A failure ranks last, which steers the sampler away from it."""
    return -np.inf if trial.score.sharpe is None else trial.score.sharpe
