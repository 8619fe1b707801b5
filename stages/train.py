"""Train one run's agent on its market's training file."""

from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.declaration import RUN, Fingerprinted, Output, Stage
from tapereader.storage import write_text

STAGE = Stage(
    foreach="runs",
    params=[f"agents.{RUN.agent}"],
    reads=[paths.training_set(RUN.market)],
    writes=[Output(paths.model(RUN))],
)


def fingerprinted(params: Params, name: str) -> Fingerprinted:
    if not (agent := params.learners.get(params.runs[name].agent)):
        return Fingerprinted("nothing to train")
    built_in = f"tapereader.agents.{agent.algorithm}:LEARNER"
    return Fingerprinted(agent, plugins=[built_in, *agent.plugins], libraries=["tensorflow"])


def run(params: Params, name: str) -> None:
    own = params.runs[name]
    if not (agent := params.learners.get(own.agent)):  # DVC asks every run for this file.
        write_text(paths.model(own), f"{own.agent} learns nothing, so it has no model.\n")
        return

    from tapereader.pipeline.training_progress import training_progress

    with training_progress(name, agent.seeds) as on_progress:
        from tapereader.agents.training import train
        from tapereader.agents.training_set import TrainingSet

        model = train(agent, TrainingSet.load(paths.training_set(own.market)), on_progress)
    model.save(paths.model(own))
