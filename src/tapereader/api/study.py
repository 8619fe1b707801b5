"""`tapereader.load_study`: the results that `dvc repro` left in a folder."""

import warnings
from contextlib import chdir
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from tapereader.agents.model import Model
from tapereader.api.agent import Agent
from tapereader.api.result import MarketResult, Result
from tapereader.errors import TapereaderError
from tapereader.evaluation.metrics import money
from tapereader.evaluation.results import Results, Trading
from tapereader.market.market import Market
from tapereader.params.base import explained
from tapereader.params.strategies import choose_strategy
from tapereader.params.study import PARAMS_FILE, Params, load_params
from tapereader.pipeline import paths
from tapereader.pipeline.freshness import why_stale
from tapereader.pipeline.loading import load_market
from tapereader.pipeline.lock import scored_markets
from tapereader.pipeline.pipeline_format import require_current
from tapereader.plugins.references import anchored
from tapereader.report.study import Study
from tapereader.signals.records import Signals
from tapereader.storage import read_json, typed_path
from tapereader.strategies.weights_file import read_decisions


def load_study(folder: str | PathLike[str] = ".", market: str | None = None) -> Result:
    """The results of the study's last run, for all its markets or for one. Nothing is trained.

    It warns if params, prices or code have changed since.
    """
    home = typed_path(str(folder)).resolve()
    if not (home / PARAMS_FILE).is_file():
        raise TapereaderError(f"{folder} is no study: it has no {PARAMS_FILE}.")
    with chdir(home):
        require_current()
        try:
            result = _load(home)
        except FileNotFoundError as error:
            raise TapereaderError(f"{folder} has no {error.filename}. Run `dvc repro`.") from None
        if cause := _staleness():
            warnings.warn(f"These results are out of date: {cause}. Run `dvc repro`.", stacklevel=2)
    return result if market is None else result[market]


def _load(home: Path) -> Result:
    scored, reported = scored_markets(), read_json(paths.METRICS)
    settings = {name: scored[name] for name in reported if name in scored}
    results = {name: Results.load(paths.results(name)) for name in settings}
    with explained():
        entries = {
            market: {name: choose_strategy(one.settings) for name, one in own.scores.agents.items()}
            for market, own in results.items()
        }
    params = Params.of(settings, entries)
    markets = {}
    for name, found in results.items():
        if isinstance(found.scores, Trading):
            market = load_market(name, params.markets[name].anchored())
            agents = partial(_agents, home, params, name, market)
            markets[name] = MarketResult(market, _decisions(name, found.scores, market), agents)
            _refuse_mixture(name, found.scores, markets[name])
    if not markets:
        raise TapereaderError("No market of this study has prices. Its report has the results.")
    return Result(Study.of(params, results, Signals.load(paths.SIGNALS).markets), markets)


def _decisions(name: str, scores: Trading, market: Market) -> dict[str, np.ndarray]:
    decisions = {
        one: read_decisions(paths.decisions(name) / f"{one}.csv") for one in scores.strategies
    }
    held = market.with_benchmark.panel.symbols
    if held != scores.symbols_of(scores.passive) or any(
        own.shape != (len(market.test), len(scores.symbols_of(one)))
        for one, own in decisions.items()
    ):
        raise _mixture(name)
    return decisions


def _refuse_mixture(name: str, scores: Trading, result: MarketResult) -> None:
    """A checkout or a run that stopped halfway can leave files of two runs side by side."""
    ends = [money(wealth[-1]) for wealth in result.growth.values()]
    recorded = [one.metrics["final_wealth"] for one in scores.strategies.values()]
    if not np.allclose(ends, recorded, rtol=1e-5):
        raise _mixture(name)


def _mixture(name: str) -> TapereaderError:
    return TapereaderError(f"The files of '{name}' are not all from one run. Run `dvc repro`.")


def _agents(home: Path, params: Params, name: str, market: Market) -> dict[str, Agent]:
    runs = (run for run in params.runs_on(name).values() if run.agent in params.learners)
    agents = {}
    for run in runs:
        if not (home / paths.model(run)).is_file():
            raise TapereaderError(f"{home} has no {paths.model(run)}. Run `dvc repro`.")
        with chdir(home):
            model = _anchored(Model.load(paths.model(run)))
            agents[run.agent] = Agent.of(model, market, params.markets[name].anchored())
    return agents


def _anchored(model: Model) -> Model:
    """So that it finds the study's own plug-ins from any other folder."""
    named = {key: anchored(getattr(model.settings, key)) for key in ("algorithm", "network")}
    functions = tuple(map(anchored, model.features.functions))
    return replace(
        model,
        settings=model.settings.model_copy(update=named),
        features=model.features.anchored().model_copy(update={"functions": functions}),
    )


def _staleness() -> str | None:
    try:
        return why_stale(load_params())
    except TapereaderError as error:
        return str(error).rstrip(".")
