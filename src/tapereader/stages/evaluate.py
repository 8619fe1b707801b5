"""Score one market's agents and baselines, and keep their decisions."""

import numpy as np

from tapereader.agents import cartpole
from tapereader.agents.decide import decide
from tapereader.agents.model import Model
from tapereader.baselines import registry
from tapereader.evaluation.assess import Entrant, assess_balancer, assess_trading
from tapereader.evaluation.decisions import write_decisions
from tapereader.evaluation.results import CartPole, Results
from tapereader.market.market import Market
from tapereader.params.markets import MarketParams
from tapereader.params.study import Params
from tapereader.records import written
from tapereader.stages import paths
from tapereader.stages.loading import load_market
from tapereader.storage import read_json, write_text
from tapereader.tuning.tried import searches_on


def run(params: Params, item: str) -> None:
    settings = params.markets[item]
    models = {run.agent: Model.load(paths.model(run)) for run in params.runs_on(item).values()}
    if settings.has_prices:
        results = _trade(item, settings, models)
    else:
        results = _balance(models)
        # dvc.yaml expects this folder of every market, and DVC warns of an empty one.
        write_text(paths.decisions(item) / "none.txt", "CartPole has no trades to record.\n")
        written.keep_only(paths.decisions(item), ["none.txt"])
    results.save(paths.results(item))


def _trade(item: str, settings: MarketParams, models: dict[str, Model]) -> Results:
    market = load_market(item, settings)
    chosen = registry.suited_to(market) if settings.baselines is None else settings.baselines
    names = dict.fromkeys([registry.passive(market), *chosen])
    baselines = {name: registry.decide(name, market) for name in names}
    entrants = {name: _enter(model, market) for name, model in models.items()}
    timestamps = market.panel.dating[market.test.start :]
    for name, weights in (baselines | {n: one.decisions for n, one in entrants.items()}).items():
        path = paths.decisions(item) / f"{name}.csv"
        write_decisions(path, timestamps, market.panel.symbols, weights)
    written.keep_only(paths.decisions(item), [f"{name}.csv" for name in baselines | entrants])
    searches = searches_on(paths.trials(item))
    return Results(
        scores=assess_trading(market, baselines, entrants, searches, settings.earlier_trials),
        findings=read_json(paths.findings(item)),
    )


def _enter(model: Model, market: Market) -> Entrant:
    decisions = decide(model, market)
    wealth = np.array([market.simulate(seed).wealth for seed in decisions.by_seed])
    return Entrant(model, decisions.averaged, wealth)


def _balance(models: dict[str, Model]) -> Results:
    agents = {name: assess_balancer(model, cartpole.score(model)) for name, model in models.items()}
    return Results(scores=CartPole(agents=agents))
