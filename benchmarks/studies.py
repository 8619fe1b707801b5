"""Scratch studies, and commands timed as a user would time them."""

import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import numpy as np
import psutil

ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "PYTHONUNBUFFERED": "1",
}
POLL_SECONDS = 0.1
GB = 1e9


@contextmanager
def scratch_folder():
    with TemporaryDirectory(prefix="tapereader-bench-") as folder:
        yield Path(folder)


def seconds_of(command, folder):
    start = time.perf_counter()
    done = subprocess.run(
        shlex.split(command), cwd=folder, env=ENVIRONMENT, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"`{command}` failed:\n{done.stderr}")
    return time.perf_counter() - start


def watch(command, folder):
    """Time and peak memory of a command, and of each DVC stage that it runs.

    A stage lasts until the next is announced, so it includes DVC's own work after it.
    """
    start, output = time.perf_counter(), []
    marks, peaks, cpu = [("dvc", start)], {}, {}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}

    def listen():
        for line in process.stdout:
            output.append(line)
            if stage := re.match(r"Running stage '(.+)'", line):
                marks.append((stage[1], time.perf_counter()))

    with psutil.Popen(shlex.split(command), cwd=folder, env=ENVIRONMENT, **pipes) as process:
        listener = Thread(target=listen)
        listener.start()
        while listener.is_alive():
            stage = marks[-1][0]
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                resident = sum(member.memory_info().rss for member in family)
                peaks[stage] = max(peaks.get(stage, 0), resident / GB)
                cpu[stage] = sum(sum(member.cpu_times()[:4]) for member in family)
            listener.join(POLL_SECONDS)
    end = time.perf_counter()
    if process.returncode:
        raise RuntimeError(f"`{command}` failed:\n{''.join(output[-20:])}")
    spent = dict(zip(cpu, np.diff([0, *cpu.values()]).tolist(), strict=True))
    stages = {
        stage: {"seconds": seconds, "cpu_seconds": spent.get(stage), "peak_gb": peaks.get(stage)}
        for stage, seconds in durations(marks, end).items()
    }
    return {"seconds": end - start, "peak_gb": max(peaks.values()), "stages": stages}


def durations(marks, end):
    """From (name, start) pairs in order, how long each lasted."""
    stops = [*(start for _, start in marks[1:]), end]
    return {name: stop - start for (name, start), stop in zip(marks, stops, strict=True)}
