"""Reading and validating simulated minute bars, against `pandas.read_csv` with dates parsed."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import WriteOptions, write_csv

from tapereader.prices.api import read_prices

SMALL, LARGE = 1_000_000, 5_000_000
ROUNDS = 3
READERS = {
    "pandas": lambda path: pd.read_csv(path, parse_dates=["timestamp"]),
    "tapereader": read_prices,
}


def measure() -> dict:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (write_bars(Path(folder, f"{bars}.csv"), bars) for bars in (SMALL, LARGE))
        cases = {
            "pandas_1m": ("pandas", small),
            "tapereader_1m": ("tapereader", small),
            "tapereader_5m": ("tapereader", large),
        }
        rounds = [{name: _fresh(*case) for name, case in cases.items()} for _ in range(ROUNDS)]
    seconds, megabytes = (
        {name: min(each[name][at] for each in rounds) for name in cases} for at in (0, 1)
    )
    scale = LARGE / SMALL
    ratios = {
        "reading_time_vs_pandas": seconds["tapereader_1m"] / seconds["pandas_1m"],
        "reading_time_per_bar_5m_vs_1m": seconds["tapereader_5m"]
        / seconds["tapereader_1m"]
        / scale,
        "reading_memory_per_bar_5m_vs_1m": megabytes["tapereader_5m"]
        / megabytes["tapereader_1m"]
        / scale,
    }
    figures = {"seconds": seconds, "megabytes": megabytes, "ratios": ratios}
    return {key: {name: round(v, 2) for name, v in own.items()} for key, own in figures.items()}


def write_bars(path: Path, bars: int) -> Path:
    random = np.random.default_rng(0)
    close = 1000 * np.exp(2e-4 * random.standard_normal(bars).cumsum())
    open_ = np.r_[close[0], close[:-1]]
    spread = 1 + 2e-4 * random.random(bars)
    prices = {
        "open": open_,
        "high": np.maximum(open_, close) * spread,
        "low": np.minimum(open_, close) / spread,
        "close": close,
    }
    table = {
        "timestamp": np.datetime64("2010-01-01T00:00:00")
        + np.arange(bars) * np.timedelta64(1, "m"),
        **{name: values.round(4) for name, values in prices.items()},
        "volume": random.integers(1, 100_000, bars),
    }
    write_csv(pa.table(table), path, WriteOptions(quoting_style="none"))
    return path


def _fresh(reader: str, path: Path) -> list[float]:
    """Each reading has a process of its own, so that its peak memory is its own."""
    command = [sys.executable, "-m", "benchmarks.reading", reader, str(path)]
    run = subprocess.run(command, check=True, capture_output=True, cwd=Path(__file__).parents[1])
    return json.loads(run.stdout)


def _read(reader: str, path: str) -> list[float]:
    """Seconds and peak megabytes of one reading, imports left out."""
    with (
        tempfile.TemporaryDirectory() as folder
    ):  # A first call does the imports that were put off.
        READERS[reader](write_bars(Path(folder, "few.csv"), 100))
    before, start = _peak_megabytes(), time.perf_counter()
    READERS[reader](path)
    return [time.perf_counter() - start, _peak_megabytes() - before]


def _peak_megabytes() -> float:
    # On Linux a child inherits `ru_maxrss` from its parent, and only /proc has its own peak.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2


if __name__ == "__main__":
    print(json.dumps(_read(*sys.argv[1:]) if sys.argv[1:] else measure(), indent=2))
