"""universal-portfolios."""

import numpy as np
from universal.algos import OLMAR, PAMR

from benchmarks.inputs import online_benchmark


def backtest(path):
    np.seterr(divide="ignore")  # on a day with no moves; PAMR then caps its step
    closes = online_benchmark(path)

    def growth(algorithm):
        return algorithm().run(closes, log_progress=False).total_wealth

    return lambda: {"work": 2 * len(closes), "pamr": growth(PAMR), "olmar": growth(OLMAR)}
