"""Tapereader's jobs. Each calls the code that the pipeline and users call."""

import os
import sys
import time
from functools import partial

from benchmarks import inputs

TRAINING_BARS = 2520
SHORTEST_ROUND = 1.5
"""Seconds, about what a peer's takes. A shorter round is too noisy."""


def training(agent, assets):
    """Whole `train` calls on simulated daily prices, or on CartPole if there are no `assets`."""
    train, settings = _trainer(agent, assets)
    from benchmarks.flops import flops_per_step

    updates_per_step, counted = getattr(settings, "epochs", 1), {}

    def run_round():
        calls, start = 0, time.perf_counter()
        while time.perf_counter() - start < SHORTEST_ROUND:
            train()
            calls += 1
        if not counted:
            counted["flops_per_update"] = flops_per_step(settings, assets) / updates_per_step
        return counted | {"work": calls * settings.seeds * settings.steps * updates_per_step}

    return run_round


def cartpole(agent, episodes):
    from tapereader.commands.stage import spare_the_collector

    spare_the_collector()  # as the `train` stage does
    train, _ = _trainer(agent, assets=0)
    from tapereader.cartpole.scoring import score

    return lambda: {"returns": score(train(), episodes).mean(axis=1).tolist()}


def train_stage(study, run):
    os.chdir(study)
    from tapereader.commands.stage import stage

    return lambda: stage("train", run) or {}


def backtest(path):
    from tapereader import backtest

    closes = inputs.online_benchmark(path)

    def growth(name):
        result = backtest(closes, name, cost=0, fill="close", cash=False, adjusted=True)
        return result.wealth.iloc[-1] / result.wealth.iloc[0]

    return lambda: {"work": 2 * len(closes), "pamr": growth("pamr"), "olmar": growth("olmar")}


def levered_backtest():
    from benchmarks.agreement import score

    closes, weights = inputs.levered_book()

    def run_round():
        result = score(closes, weights, cost=inputs.COST)
        return {"work": len(weights), "growth": result.wealth.iloc[-1] / result.wealth.iloc[0]}

    return run_round


def environment(window):
    import gymnasium

    closes = inputs.simulated_closes(inputs.ENV_BARS)
    name = "tapereader:tapereader/SingleAsset-v0"
    return inputs.random_play(gymnasium.make(name, prices=closes, window=window))


def _trainer(agent, assets):
    sys.modules.setdefault("keras", None)  # as the `train` stage does
    from tapereader.agents.training import train
    from tapereader.cartpole import training as cartpole
    from tapereader.params.agents import choose_settings

    settings = choose_settings(agent)
    if assets:
        return partial(train, settings, _training_set(assets)), settings
    return partial(cartpole.train, settings), settings


def _training_set(assets):
    from tapereader.agents.training_set import TrainingSet
    from tapereader.market.market import Market
    from tapereader.params.markets import FeatureParams, Rules, SplitParams
    from tapereader.prices.api import to_bars
    from tapereader.prices.panel import Panel

    panel = Panel.from_bars(to_bars(inputs.simulated_closes(TRAINING_BARS, assets)))
    return TrainingSet.of(Market.prepare(panel, Rules(), FeatureParams(), SplitParams()))
