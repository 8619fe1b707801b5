"""Score one market's agents and baselines, and keep their decisions."""

from functools import partial

from tapereader.agents.model import Model
from tapereader.cartpole import scoring as cartpole
from tapereader.evaluation.assess import assess_balancer
from tapereader.evaluation.judge import judge
from tapereader.evaluation.results import CartPole, Results
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.loading import load_market
from tapereader.records import written
from tapereader.storage import read_json, write_text
from tapereader.strategies.kinds import strategy_of
from tapereader.strategies.weights_file import write_decisions
from tapereader.tuning.tried import searches_on


def run(params: Params, item: str) -> None:
    settings = params.markets[item]
    if settings.has_prices:
        results = _trade(item, params)
    else:
        runs = params.runs_on(item).values()
        results = _balance({run.agent: Model.load(paths.model(run)) for run in runs})
        # dvc.yaml expects this folder of every market, and DVC warns of an empty one.
        write_text(paths.decisions(item) / "none.txt", "CartPole has no trades to record.\n")
        written.keep_only(paths.decisions(item), ["none.txt"])
    results.save(paths.results(item))


def _trade(item: str, params: Params) -> Results:
    settings = params.markets[item]
    market = load_market(item, settings)
    strategies = {
        run.agent: strategy_of(params.agents[run.agent], partial(Model.load, paths.model(run)))
        for run in params.runs_on(item).values()
    }
    scores, decisions = judge(market, settings, strategies, searches_on(paths.trials(item)))
    timestamps = market.panel.dating[market.test.start :]
    for name, weights in decisions.items():
        path = paths.decisions(item) / f"{name}.csv"
        write_decisions(path, timestamps, market.panel.symbols, weights)
    written.keep_only(paths.decisions(item), [f"{name}.csv" for name in decisions])
    return Results(scores=scores, findings=read_json(paths.findings(item)))


def _balance(models: dict[str, Model]) -> Results:
    agents = {name: assess_balancer(model, cartpole.score(model)) for name, model in models.items()}
    return Results(scores=CartPole(agents=agents))
