"""`tapereader tune`: a search for one run's settings."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tapereader.errors import TapereaderError, about, suggest

if TYPE_CHECKING:
    from tapereader.params.study import Params
    from tapereader.tuning.search import Executor

MAX_TRIALS = 200
"""TensorFlow keeps about 30 MB for each loop that it has compiled, until the process ends."""


def tune(
    run: Annotated[str, Argument(help="A name under `runs` in params.yaml.")],
    trials: Annotated[int, Option(min=1, max=MAX_TRIALS, help="Finished ones included.")] = 24,
    seed: Annotated[int, Option(min=0, help="Of the search. Another is a new search.")] = 0,
    write: Annotated[bool, Option("--write", help="Put the winner into params.yaml.")] = False,
) -> None:
    """Search for a run's settings on validation data. Run it again to resume."""
    tune_run(run, trials, seed, write)


def tune_run(run: str, trials: int, seed: int, write: bool, executor: Executor = map) -> None:
    """`executor` runs the trials, unless `schedule` names a cluster."""
    from filelock import FileLock, Timeout

    from tapereader.params.study import load_params
    from tapereader.records import keeping

    params = load_params()
    if run not in params.runs:
        raise TapereaderError(f"There is no run '{run}'. {suggest(run, params.runs)}")
    if params.runs[run].agent not in params.learners:
        raise TapereaderError(f"{run} trains nothing, so it has no settings to search.")
    if not params.markets[params.runs[run].market].has_prices:
        raise TapereaderError(f"Trials are scored by Sharpe ratio, and {run} has no prices.")
    try:
        with FileLock(Path("data", f"tune-{run}.lock"), timeout=0), ExitStack() as stack:
            _prepare_markets()
            if params.schedule.uses_dask:
                from tapereader.flows.remote_tuning import executor_on_cluster

                executor = stack.enter_context(executor_on_cluster(run, params))
            _search(params, run, trials, seed, write, executor)
    except Timeout:
        raise TapereaderError(f"{run} is already being tuned. Wait for that search.") from None
    finally:
        keeping.restore(None, print)  # It copies the new trials to the spare.


def _prepare_markets() -> None:
    from tapereader.flows import locks, pipeline

    print("Bringing prices and features up to date.", flush=True)
    with locks.study_lock(print):
        pipeline.reproduce(lambda line: None, "split")


def _search(
    params: Params, run: str, trials: int, seed: int, write: bool, executor: Executor
) -> None:
    from tapereader.params.study import load_params
    from tapereader.pipeline import paths
    from tapereader.pipeline.inputs import inputs_of
    from tapereader.pipeline.loading import load_market
    from tapereader.tuning import wording
    from tapereader.tuning.adopt import adopt
    from tapereader.tuning.logbook import Logbook, search_key
    from tapereader.tuning.search import changes, search, winner

    own = params.runs[run]
    start, market = params.learners[own.agent], load_market(own.market, params.markets[own.market])
    logbook = Logbook(paths.trials(own.market), own.agent)
    key = search_key(market, start, seed, inputs_of("train", run, params).code)
    found = logbook.load(key)
    print(wording.opening(run, market, len(found)), flush=True)
    with about(run):
        for trial in search(market, start, trials, seed, tuple(found), executor):
            found.append(trial)
            logbook.save(key, found)
            print(wording.trial_line(found, trial), flush=True)
    summary, best = logbook.save(key, found), winner(found)
    if best is None:
        raise TapereaderError(f"Every trial failed. The first: {found[0].score.fault}")
    print(f"\n{wording.trial_line(found, best, 'Best: trial')}\n{wording.caution(summary)}")

    better = changes(start, best.settings)
    if not better:
        print("Nothing beat the present settings, so there is nothing to write.")
    elif not write:
        print("Add --write to put the winner into params.yaml.")
    elif _inputs(load_params(), run) != _inputs(params, run):
        raise TapereaderError(f"{run} was edited during the search, so nothing was written.")
    else:
        agent = adopt(run, better, logbook)
        copied = f", a copy of {own.agent} for this run alone" * (agent != own.agent)
        print(f"Wrote agents.{agent}{copied}. Next: dvc repro")


def _inputs(params: Params, run: str) -> object:
    own = params.runs.get(run)
    return own and (own, params.markets[own.market], params.agents[own.agent])
