"""Run each side in processes of its own, on the same cores, in alternating rounds."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[1]
PEERS = ROOT / "benchmarks/.venv"
CORES = sorted(os.sched_getaffinity(0))[:2]
ROUNDS = 5

BOTH_CORES = [CORES]
ONE_CORE = [CORES[:1]]
PROCESS_PER_CORE = [[core] for core in CORES]


@dataclass(frozen=True)
class Side:
    job: str
    """`module:function` in this package. Those in `peers` run in the peers' environment."""
    options: dict = field(default_factory=dict)
    layout: list[list[int]] = field(default_factory=lambda: BOTH_CORES)
    """The cores of each of its processes."""


class Team:
    """A side's processes. They sleep between rounds."""

    def __init__(self, processes):
        self._processes = processes

    def replies(self):
        lines = [process.stdout.readline() for process in self._processes]
        if not all(lines):
            raise RuntimeError("A benchmark's process failed. Its error is above.")
        return list(map(json.loads, lines))

    def run_round(self):
        for process in self._processes:
            print(file=process.stdin, flush=True)
        return self.replies()


@contextmanager
def started(side):
    """The side's team, once ready, with the time that took as `startup_seconds`."""
    start = time.perf_counter()
    with ExitStack() as stack:
        processes = [stack.enter_context(_spawn(side, cores)) for cores in side.layout]
        team = Team(processes)
        team.replies()
        team.startup_seconds = time.perf_counter() - start
        yield team


def _spawn(side, cores):
    python = PEERS / "bin/python" if side.job.startswith("peers.") else sys.executable
    pinned = ["taskset", "-c", ",".join(map(str, cores))]
    command = [*pinned, python, "-m", "benchmarks.worker", side.job, json.dumps(side.options)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True)


def ask(job, **options):
    """The result of one untimed round."""
    with started(Side(job, options)) as team:
        return team.run_round()[0]


def race(sides, rounds=ROUNDS):
    """Each side's `summarise`d rounds, after a first one that compiles and warms up."""
    with ExitStack() as stack:
        teams = {name: stack.enter_context(started(side)) for name, side in sides.items()}
        played = {name: [] for name in teams}
        for _ in range(1 + rounds):
            for name, team in teams.items():
                played[name].append(team.run_round())
    return {name: summarise(teams[name].startup_seconds, played[name]) for name in teams}


def summarise(startup_seconds, rounds):
    """A round is a reply from each process. Rates add up, so none waits for a slower one."""
    first, *seconds = (max(reply["seconds"] for reply in replies) for replies in rounds)
    rates = [sum(reply["work"] / reply["seconds"] for reply in replies) for replies in rounds[1:]]
    first_work = sum(reply["work"] for reply in rounds[0])
    return {
        key: value for key, value in rounds[-1][0].items() if key not in ("work", "seconds")
    } | {
        "rate": median(rates),
        "rates": rates,
        "seconds": seconds,
        "startup_seconds": startup_seconds,
        "compile_seconds": max(first - first_work / median(rates), 0.0),
    }


def lead(sides, peer):
    """How many times as fast as `peer` we are."""
    return sides["tapereader"]["rate"] / sides[peer]["rate"]
