"""What a user waits for, in a fresh copy of the default study."""

from statistics import median

from benchmarks.inputs import simulated_closes
from benchmarks.studies import scratch_folder, seconds_of, watch
from tapereader.params.agents import choose_settings
from tapereader.params.study import PARAMS_FILE, load_document, save_document

ROUNDS = 5
COMMANDS = {
    "dvc repro": 4,
    "tapereader --help": 0.5,
    "tapereader prices small.csv": 2,
    "tapereader backtest small.csv --strategy pamr": 2,
    "tapereader signal": 2,
}
"""With the seconds that each may take. Nothing is stale by then."""


def measure():
    with scratch_folder() as study:
        seconds_of("tapereader init .", study)
        whole = watch("dvc repro", study)
        seconds_of("git add --all", study)
        seconds_of("git -c user.name=Bench -c user.email= commit --no-gpg-sign -m Run", study)
        simulated_closes(2520, assets=5).to_csv(study / "small.csv")
        rounds = [[seconds_of(command, study) for command in COMMANDS] for _ in range(ROUNDS)]
        edits = [_edit_one_run(study) for _ in range(3)]
    waits = {
        "the default study": _wait([whole["seconds"]], 240),
        "one edited run, to `dvc metrics diff`": _wait(edits, 30),
    }
    for (command, target), seconds in zip(COMMANDS.items(), zip(*rounds, strict=True), strict=True):
        waits[f"`{command}`"] = _wait(seconds, target)
    return {"waits": waits, "default_study": whole}


def _edit_one_run(study):
    """Lower the learning rate of the first agent that has a single run."""
    document = load_document(study / PARAMS_FILE)
    used = [run["agent"] for run in document["runs"].values()]
    agent = document["agents"][next(name for name in used if used.count(name) == 1)]
    agent["learning_rate"] = 0.9 * choose_settings(dict(agent)).learning_rate
    save_document(document, study / PARAMS_FILE)
    return seconds_of("dvc repro", study) + seconds_of("dvc metrics diff", study)


def _wait(rounds, target):
    return {"seconds": median(rounds), "rounds": list(rounds), "target": target}
