"""The default study's `train` stages, on one core and on two."""

from collections import Counter

from benchmarks.race import BOTH_CORES, ONE_CORE, Side, started
from benchmarks.studies import scratch_folder, seconds_of
from tapereader.params.study import PARAMS_FILE, load_document

LAYOUTS = {"one_core": ONE_CORE, "two_cores": BOTH_CORES}


def measure():
    """Each agent trains on its first market, and counts once for each run that it has."""
    with scratch_folder() as study:
        seconds_of("tapereader init .", study)
        seconds_of("dvc repro split", study)
        runs = load_document(study / PARAMS_FILE)["runs"]
        agents = {}
        for agent, count in Counter(run["agent"] for run in runs.values()).items():
            name = next(name for name, run in runs.items() if run["agent"] == agent)
            agents[agent] = {"runs": count}
            for cores, layout in LAYOUTS.items():
                side = Side("ours:train_stage", {"study": str(study), "run": name}, layout)
                agents[agent][cores] = _twice(side)
    ratios = {
        "two_cores_vs_one": speed_up(agents, "training"),
        "two_cores_vs_one_whole_stage": speed_up(agents, "whole_stage"),
    }
    return {"ratios": ratios, "agents": agents}


def speed_up(agents, part):
    one, two = (sum(own["runs"] * own[cores][part] for own in agents.values()) for cores in LAYOUTS)
    return one / two


def _twice(side):
    """The second run of the stage finds everything imported and compiled."""
    with started(side) as team:
        first, second = (team.run_round()[0]["seconds"] for _ in range(2))
    return {"whole_stage": team.startup_seconds + first, "training": second}
