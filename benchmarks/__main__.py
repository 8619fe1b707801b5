"""`python -m benchmarks [NAME ...]`: measure, then update results.json and the docs."""

import argparse
import os
import sys
import time
import traceback
from importlib import import_module

from benchmarks import learning_tables, results, tables
from benchmarks.race import CORES

RACES = ("dqn", "ddpg", "ppo", "cartpole", "backtest", "env")
"""Functions of versus.py. Every other benchmark is a module with a `measure`."""
SLOW = ("agreement", "portfolios", "interfaces", "scale", "resilience", *learning_tables.BLOCKS)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    known = f"{', '.join(tables.SPEED)}; and only by name, {', '.join(SLOW)}"
    parser.add_argument("names", nargs="*", default=tables.SPEED, help=known)
    names = parser.parse_args().names
    if unknown := set(names) - {*tables.SPEED, *SLOW}:
        parser.error(f"there is no {', '.join(sorted(unknown))}. There are {known}.")
    os.sched_setaffinity(0, CORES)
    if failed := [name for name in names if not _run(name)]:
        sys.exit(f"Failed, and left as they were: {', '.join(failed)}.")


def _run(name):
    """A failure is shown, and costs the other benchmarks nothing."""
    print(f"{name} ...", flush=True)
    start, load = time.perf_counter(), os.getloadavg()[0]
    module, function = ("versus", name) if name in RACES else (name, "measure")
    try:
        figures = getattr(import_module(f"benchmarks.{module}"), function)()
    except Exception:
        traceback.print_exc()
        return False
    seconds = time.perf_counter() - start
    recorded = results.record(name, figures | {"took_seconds": seconds, "load_before": load})
    for page in tables.PAGES:
        page.write_text(tables.fill(page.read_text(), recorded))
    for key, ratio in recorded[name].get("ratios", {}).items():
        print(f"  {key} = {ratio}")
    print(f"  took {seconds:.0f} s", flush=True)
    return True


if __name__ == "__main__":
    main()
