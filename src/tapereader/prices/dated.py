"""A user's file of dated values, such as carry or interest rates, set against a market's bars."""

from pathlib import Path

import pandas as pd

from tapereader.prices.panel import Panel


def read_dated(path: Path, panel: Panel) -> pd.DataFrame:
    """The file's columns, with a row for each bar: the latest values known at its close, or NaN."""
    table = pd.read_csv(path, index_col=0, parse_dates=True).sort_index().ffill()
    return table.reindex(panel.instants, method="ffill")
