"""The baselines on futures and funds, and how close books come to their risk target.

FUTURES_PRICES, FUND_PRICES and COIN_PRICES name the data, as docs/baselines.md describes.
"""

import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from skfolio.datasets import load_sp500_dataset

import tapereader
from tapereader.evaluation import metrics
from tapereader.market.opening import market_settings, prepare
from tapereader.params.study import load_params
from tapereader.scaffold.study_params import TEMPLATES
from tapereader.strategies.kinds import Baseline

BASELINES = ("ucrp", "equal_risk", "tsmom", "carry", "blend", "momentum", "ridge", "boosted")
CLASSIC = BASELINES[1:5]
TARGET = 0.1
WIDE = {"min_weight": -50, "gross": 100}
TRADING = {
    "Traded on every bar": {},
    "Traded monthly": {"rebalance": "monthly"},
    "On monthly bars": {"resample": "monthly"},
}


def measure():
    folder, funds = Path(os.environ["FUTURES_PRICES"]), os.environ["FUND_PRICES"]
    closes = folder / "closes.csv"
    keys = _study("futures") | {"instruments": folder / "instruments.csv", "test": "1990-01-01"}
    keys["features"]["files"] = {"carry": str(folder / "carry.csv")}
    futures = _market(closes, keys)
    unscaled = replace(futures, rules=futures.rules.model_copy(update={"target_volatility": None}))
    baselines = {
        "Futures, no risk target": _scores(unscaled, CLASSIC),
        "Futures at 15%": _scores(futures, BASELINES),
        "Funds, long at 8%": _scores(
            _market(funds, _study("etfs") | {"test": "2011-01-01"}),
            [name for name in BASELINES if name != "carry"],
        ),
    }
    risk = {
        "52 futures, 1990-2009": _risks(closes, adjusted=True, start="1990-01-01"),
        "21 funds, 1993-2015": _risks(funds),
        "The 20 packaged stocks, 1990-2022": _risks(load_sp500_dataset(), adjusted=True),
        "8 coins, hourly, 2021-2022": _risks(os.environ["COIN_PRICES"], ways=2),
    }
    return {"baselines": baselines, "risk": risk}


def _study(name):
    """The keys of the market that `init --study` writes, less those of its source."""
    market = load_params(TEMPLATES / f"studies/{name}.yaml").markets[name]
    return market.model_dump(exclude_unset=True, exclude={"source", "path", "symbols", "start"})


def _market(prices, keys):
    return prepare(prices, market_settings(prices, keys))[0]


def _scores(market, names):
    scores = {}
    for name in names:
        began = time.perf_counter()
        account = market.simulate(Baseline(name).enter(market).decisions)
        figures = metrics.measure(account, market, account)
        scores[name] = {key: figures[key] for key in ("sharpe", "volatility")}
        scores[name]["seconds"] = time.perf_counter() - began
    return scores


def _risks(prices, ways=None, **keys):
    keys |= {"cost": 0, "fill": "next_close", "target_volatility": TARGET}
    books = (("ucrp", WIDE), ("tsmom", WIDE), (_ranking, WIDE | {"net": 0}))
    return {
        way: [
            tapereader.backtest(prices, book, limits=limits, **keys, **own)["volatility"] / TARGET
            for book, limits in books
        ]
        for way, own in list(TRADING.items())[:ways]
    }


def _ranking(prices):
    ranks = prices["close"].ffill().pct_change(12).rank(axis=1, pct=True)
    return ranks.sub(ranks.mean(axis=1), axis=0).replace(np.nan, 0)
