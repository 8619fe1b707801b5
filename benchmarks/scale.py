"""Three large studies through the whole pipeline, each also at a tenth of its size."""

import numpy as np
import pandas as pd

from benchmarks.inputs import simulated_closes
from benchmarks.studies import scratch_folder, watch

YEAR, SESSION_MINUTES = 252, 390


def minute_bars(path, bars):
    day, minute = np.divmod(np.arange(bars), SESSION_MINUTES)
    opening = np.busday_offset("2010-01-04", day) + np.timedelta64(9 * 60 + 31, "m")
    times = pd.Index(opening + minute.astype("timedelta64[m]"), name="timestamp")
    rng = np.random.default_rng(0)
    ticks = 100 * np.exp((2.5e-4 * rng.standard_normal(4 * bars)).cumsum()).reshape(bars, 4)
    prices = {"open": ticks[:, 0], "high": ticks.max(1), "low": ticks.min(1), "close": ticks[:, -1]}
    pd.DataFrame(prices | {"volume": rng.integers(1, 10_000, bars)}, times).round(4).to_csv(path)
    return "--agents dqn"


def assets(path, count):
    """A tenth of them list late, as in any real universe."""
    closes = simulated_closes(20 * YEAR, count)
    for late in range(0, count, 10):
        closes.iloc[: YEAR + 7 * late, late] = np.nan
    closes.round(4).to_csv(path)
    return "--agents pg"


def seeds(path, count):
    simulated_closes(10 * YEAR, assets=5).round(4).to_csv(path)
    return f"--agents pg --seeds {count}"


CASES = {minute_bars: 1_000_000, assets: 500, seeds: 100}
"""Each writes a price file, and returns its options for `init`."""


def measure():
    cases = {}
    for case, size in CASES.items():
        tenth, full = _run(case, size // 10), _run(case, size)
        cases[case.__name__] = {"size": size, "tenth": tenth, "full": full} | growth(tenth, full)
    return {"cases": cases}


def growth(tenth, full):
    """Linear is 10."""
    stages = full["stages"]
    return {
        "time_growth": full["seconds"] / tenth["seconds"],
        "memory_growth": full["peak_gb"] / tenth["peak_gb"],
        "stage_growth": {
            name: stages[name]["seconds"] / tenth["stages"][name]["seconds"]
            for name in sorted(stages, key=lambda name: -stages[name]["seconds"])
        },
    }


def _run(case, size):
    with scratch_folder() as study:
        options = case(study / "simulated.csv", size)
        init = watch(f"tapereader init . --prices simulated.csv {options}", study)
        repro = watch("dvc repro", study)
    return {
        "seconds": init["seconds"] + repro["seconds"],
        "peak_gb": max(init["peak_gb"], repro["peak_gb"]),
        "stages": {"init": init["stages"]["dvc"]} | repro["stages"],
    }
