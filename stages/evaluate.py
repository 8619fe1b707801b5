"""Score one market's strategies and baselines, and keep their decisions."""

from functools import partial

from tapereader.params.study import Params
from tapereader.pipeline import manifests, paths
from tapereader.pipeline.declaration import MARKET, Fingerprinted, Output, Stage
from tapereader.storage import read_json

STAGE = Stage(
    foreach="markets",
    params=[f"markets.{MARKET}"],
    reads=[paths.manifest(MARKET), paths.models(MARKET)],
    writes=[
        Output(paths.decisions(MARKET), persist=True, cache=False),
        Output(paths.results(MARKET)),
    ],
)


def fingerprinted(params: Params, name: str) -> Fingerprinted:
    agents = params.agents_on(name)
    trials = sorted(paths.trials(name).rglob("[!.]*.json"))
    named = [file for agent in agents.values() for file in agent.files]
    return Fingerprinted(
        [params.markets[name], agents],
        files=[*trials, *params.markets[name].side_files, *named],
        plugins=[plugin for agent in agents.values() for plugin in agent.plugins],
        packages=["baselines"],
        libraries=["arch", "scikit-learn", "skfolio", "tensorflow"],
    )


def run(params: Params, name: str) -> None:
    from tapereader.agents.model import Model
    from tapereader.baselines import benchmark
    from tapereader.evaluation.judge import judge
    from tapereader.evaluation.results import Results
    from tapereader.pipeline.loading import load_market
    from tapereader.records import written
    from tapereader.strategies.kinds import strategy_of
    from tapereader.strategies.weights_file import write_decisions
    from tapereader.tuning.tried import searches_on

    settings = params.markets[name]
    market, findings = load_market(name, settings), read_json(paths.findings(name))
    manifests.refuse_outdated(name)
    benchmark.refuse_unfit(market, params.agents_on(name))
    strategies = {
        own.agent: strategy_of(
            params.agents[own.agent], partial(Model.load, paths.model(own)), settings.timezone
        )
        for own in params.runs_on(name).values()
    }
    scores, decisions = judge(market, settings, strategies, searches_on(paths.trials(name)))

    folder, timestamps = paths.decisions(name), market.panel.dating[market.test.start :]
    for strategy, weights in decisions.items():
        write_decisions(
            folder / f"{strategy}.csv", timestamps, scores.symbols_of(strategy), weights
        )
    written.keep_only(folder, [f"{strategy}.csv" for strategy in decisions])
    Results(scores=scores, findings=findings).save(paths.results(name))
