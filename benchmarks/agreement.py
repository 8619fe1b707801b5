"""The ledger beside two other backtesters, on a levered long-short book of simulated prices."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import tapereader
from benchmarks import inputs
from benchmarks.inputs import BORROW_RATE, CAPITAL, CASH_RATE, COST
from benchmarks.race import ONE_CORE, Side, ask, lead, race

EXACT, SECOND_ORDER = 1e-9, 2e-3
"""The largest gaps in wealth that count as agreement."""


def score(prices, weights, **rules):
    limits = {"min_weight": -1, "gross": inputs.LONGS + inputs.SHORTS}
    return tapereader.backtest(
        prices, weights=weights, fill="close", limits=limits, adjusted=True, **{"cost": 0} | rules
    )


def measure():
    with TemporaryDirectory() as folder:
        cases = dict(_cases(Path(folder) / "handed_over.npy"))
    sides = race(
        {
            "tapereader": Side("ours:levered_backtest", layout=ONE_CORE),
            "vectorbt": Side("peers.vectorised:timed", layout=ONE_CORE),
        },
        rounds=9,
    )
    ratios = {"backtest_vs_vectorbt": lead(sides, "vectorbt")}
    return {"ratios": ratios, "cases": cases, "sides": sides}


def _cases(file):
    closes, weights = inputs.levered_book()
    yield "No costs", _beside(score(closes, weights), "vectorised:wealth", EXACT, cost=0)
    ours = score(closes, weights, cost=COST)
    yield "Costs", _beside(ours, "vectorised:wealth", cost=COST)
    np.save(file, (ours.holdings.mul(ours.wealth, axis=0) / closes.loc[weights.index])[1:])
    replayed = _beside(ours, "vectorised:replayed", EXACT, cost=COST, shares=str(file))
    yield "Costs, given our orders", replayed

    rates = {"cash_rate": CASH_RATE}
    yield "Borrowed cash", _beside(score(closes, weights, **rates), "convex:wealth", EXACT, **rates)
    rates["borrow_rate"] = BORROW_RATE
    ours = score(closes, weights, **rates)
    yield "Borrowed cash and shares", _beside(ours, "convex:wealth", **rates)
    restated = _beside(ours, "convex:wealth", EXACT, on_closing_value=True, **rates)
    yield "The same, with fees on closing values", restated

    bars = closes.rename_axis(columns="symbol").stack().rename("close").reset_index()
    ours = score(bars.assign(volume=inputs.VALUE_TRADED / bars["close"]), weights, capital=CAPITAL)
    yield "Impact", _beside(ours, "convex:wealth", capital=CAPITAL)
    np.save(file, ours.wealth / ours.wealth.iloc[0])
    scaled = _beside(ours, "convex:wealth", SECOND_ORDER, capital=CAPITAL, volume_scale=str(file))
    yield "Impact, at a constant size", scaled


def _beside(result, job, tolerance=np.inf, **options):
    ours = (result.wealth / result.wealth.iloc[0]).to_numpy()
    theirs = np.array(ask(f"peers.{job}", **options)["wealth"])
    peer = "vectorbt" if job.startswith("vectorised") else "cvxportfolio"
    if not (gap := float(abs(theirs / ours - 1).max())) <= tolerance:
        raise RuntimeError(f"{peer}'s wealth is up to {gap:.1e} from ours, with {options}.")
    return {"peer": peer, "ours": float(ours[-1]), "theirs": float(theirs[-1]), "gap": gap}
