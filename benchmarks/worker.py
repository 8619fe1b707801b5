"""One process of a race, in either environment: `python -m benchmarks.worker MODULE:JOB OPTIONS`.

A job sets up and returns its round: a function that does some `work` and says how much.
"""

import json
import sys
import time
from importlib import import_module


def main():
    replies, sys.stdout = sys.stdout, sys.stderr
    module, job = sys.argv[1].split(":")
    run_round = getattr(import_module(f"benchmarks.{module}"), job)(**json.loads(sys.argv[2]))
    print("{}", file=replies, flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        result = run_round()
        print(
            json.dumps(result | {"seconds": time.perf_counter() - start}), file=replies, flush=True
        )


if __name__ == "__main__":
    main()
