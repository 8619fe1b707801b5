from contextlib import chdir
from dataclasses import replace

import numpy as np
import pytest

from tapereader.evaluation.assess import assess_cartpole
from tapereader.evaluation.results import CartPole, Results
from tapereader.params.study import Params
from tapereader.pipeline import paths, scripts
from tests.evaluation.scripted import assess, constant, entrant_of, model_of, trend_follower
from tests.markets import market_of, panel_of, planted_closes

HOSTILE = ("</script><img src=x onerror=alert(1)>", "<a href='//x'>a|b</a>", "<script>", "=1+1")


def minutes():
    panel = panel_of(planted_closes(1200), "min")
    market = market_of(panel, fill="close", split={"folds": 2})
    idle = entrant_of(market, constant(market, 0), exploration="boltzmann")
    return Results(scores=assess(market, {"trend": trend_follower(market), "idle": idle}))


def basket():
    market = market_of(replace(panel_of(planted_closes(300, 4, phi=0)), symbols=HOSTILE), "150")
    agents = {"chaser": trend_follower(market), "even": constant(market, *[0.2] * 4)}
    finding = {"severity": "warning", "kind": "gap", "symbol": "<script>", "message": HOSTILE[0]}
    return Results(scores=assess(market, agents, ["pamr", "best_asset"]), findings=[finding])


def ruin():
    market = market_of(panel_of(np.append(planted_closes(101), [900, 950])), "3", fill="close")
    return Results(scores=assess(market, {"trend": constant(market, -1)}))


def no_agents():
    return Results(scores=assess(market_of(panel_of(planted_closes(200)), "50"), {}))


def pole():
    episodes = np.array([[100] * 5 + [400] * 5, [200] * 5 + [500] * 5, [500] * 10])
    return Results(scores=CartPole(agents={"steady": assess_cartpole(model_of(), episodes)}))


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """The folder and params of a study of awkward markets, with its report written."""
    results = {make.__name__: make() for make in (minutes, basket, ruin, no_agents, pole)}
    markets = {name: {"source": "file", "path": "prices.csv"} for name in results}
    runs = [(market, agent) for market, one in results.items() for agent in one.scores.agents]
    params = Params.parse(
        {
            "markets": markets
            | {"minutes": {"source": "simulated"}, "pole": {"source": "cartpole"}},
            "agents": {agent: {"algorithm": "dqn"} for _, agent in runs}
            | {"steady": {"algorithm": "dqn", "preset": "cartpole"}},
            "runs": {"-".join(run): {"market": run[0], "agent": run[1]} for run in runs},
        }
    )
    folder = tmp_path_factory.mktemp("study")
    with chdir(folder):
        for name, found in results.items():
            found.save(paths.results(name))
        scripts.run("report", params)
    return folder, params
