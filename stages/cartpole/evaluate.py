"""Score the agents on Gymnasium's own CartPole, and keep each episode's return."""

from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.declaration import Fingerprinted
from tapereader.storage import write_text


def fingerprinted(params: Params, name: str) -> Fingerprinted:
    agents = params.agents_on(name)
    plugins = [plugin for agent in agents.values() for plugin in agent.plugins]
    return Fingerprinted(agents, plugins=plugins, libraries=["gymnasium"])


def run(params: Params, name: str) -> None:
    import numpy as np

    from tapereader.agents.model import Model
    from tapereader.cartpole.scoring import score
    from tapereader.evaluation.assess import assess_cartpole
    from tapereader.evaluation.results import CartPole, Results
    from tapereader.records import written

    agents, rows = {}, ["agent,seed,episode,return"]
    for own in params.runs_on(name).values():
        model = Model.load(paths.model(own))
        returns = score(model)
        agents[own.agent] = assess_cartpole(model, returns)
        rows += [
            f"{own.agent},{model.settings.first_seed + seed},{episode},{total:g}"
            for (seed, episode), total in np.ndenumerate(returns)
        ]
    write_text(paths.decisions(name) / "episodes.csv", "\n".join(rows) + "\n")
    written.keep_only(paths.decisions(name), ["episodes.csv"])
    Results(scores=CartPole(agents=agents)).save(paths.results(name))
