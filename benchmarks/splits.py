"""`python -m benchmarks.splits FOLDER`: how often a split planted in real daily bars is caught.

FOLDER holds a CSV file of Yahoo's for each stock. The adjusted close is left out, so that only the
bars themselves can tell a split from a crash.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tapereader.prices.api import to_bars
from tapereader.prices.findings import PricesRefused

RATIOS = (1.5, 2, 7, 0.1)
APART = 100
"""Bars between planted splits, so that none is in the recent history of the next."""
PRICES = ["Open", "High", "Low", "Close"]


def stopped(table: pd.DataFrame) -> set[str]:
    try:
        to_bars(table)
    except PricesRefused as refusal:
        return {finding.timestamp for finding in refusal.findings.fatal if finding.timestamp}
    return set()


def caught(table: pd.DataFrame, ratio: float, columns: list[str]) -> list[bool]:
    """A refusal lists 20 faults of a symbol, so the history is taken in pieces."""
    results = []
    for first in range(0, len(table) - APART, 10 * APART):
        piece = table[first : first + 10 * APART].copy()
        planted = np.arange(APART // 2, len(piece) - 1, APART)
        later = (planted > np.arange(len(piece))[:, None]).sum(axis=1)
        piece[PRICES] = piece[PRICES].mul(ratio**later, axis=0)
        piece["Volume"] = piece["Volume"] / ratio**later
        found = stopped(piece[columns])
        results += [day in found for day in piece.index[planted]]
    return results


def main() -> None:
    paths = sorted(Path(sys.argv[1]).glob("*.csv"))
    tables = [pd.read_csv(path, index_col="Date").dropna() for path in paths]
    for name, columns in (("Whole bars", [*PRICES, "Volume"]), ("Closes alone", ["Close"])):
        real = sum(len(stopped(table[columns])) for table in tables)
        print(f"{name}: {real} real moves stopped in {len(tables)} stocks")
        for ratio in RATIOS:
            results = [each for table in tables for each in caught(table, ratio, columns)]
            print(f"  {ratio:g} for 1: {sum(results)} of {len(results)} caught")


if __name__ == "__main__":
    main()
