"""The decisions file: `timestamp`, then each symbol's target weight at that bar's close.

The rest is cash, and a row of empty cells is no order.
"""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.csv import WriteOptions, write_csv

from tapereader.spreadsheet import escape
from tapereader.storage import replacing

DECIMALS = 12
"""Enough to rebuild wealth to the cent over a million bars."""


def write_decisions(
    path: Path, timestamps: pd.DatetimeIndex, symbols: Sequence[str], weights: np.ndarray
) -> None:
    times = timestamps.to_numpy()
    unit = next(u for u in ("D", "s", "us") if (times.astype(f"datetime64[{u}]") == times).all())
    rounded = np.asarray(weights, float).round(DECIMALS) + 0.0  # Adding zero turns -0 into 0.
    columns = [times.astype(f"datetime64[{unit}]").astype(str), *rounded.T]
    table = pa.table({str(k): pa.array(v, from_pandas=True) for k, v in enumerate(columns)})
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(["timestamp", *map(escape, symbols)])
        file.flush()
        write_csv(table, file.buffer, WriteOptions(include_header=False, quoting_style="none"))
