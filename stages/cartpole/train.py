"""Train one run's agent to balance the pole."""

from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.declaration import Fingerprinted


def fingerprinted(params: Params, name: str) -> Fingerprinted:
    agent = params.learners[params.runs[name].agent]
    built_in = f"tapereader.agents.{agent.algorithm}:LEARNER"
    return Fingerprinted(agent, plugins=[built_in, *agent.plugins], libraries=["tensorflow"])


def run(params: Params, name: str) -> None:
    from tapereader.pipeline.training_progress import training_progress

    own = params.runs[name]
    agent = params.learners[own.agent]
    with training_progress(name, agent.seeds) as on_progress:
        from tapereader.agents.training import train

        model = train(agent, None, on_progress)
    model.save(paths.model(own))
