"""Training repeats, reloads, and never sees the future."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tapereader.agents.actor import Actor, average
from tapereader.agents.decide import decide
from tapereader.agents.loop import checkpoints
from tapereader.agents.model import Model
from tapereader.agents.tasks.portfolio import PortfolioTask
from tapereader.agents.training import train
from tapereader.agents.training_set import TrainingSet
from tapereader.errors import TapereaderError
from tapereader.features.folds import decision_bars
from tapereader.market import ledger
from tapereader.market.ops import NUMPY
from tapereader.prices.panel import Panel
from tests.agents.helpers import AnyRank, assets_for, brief, built, same_arrays, train_and_decide
from tests.markets import market_of, panel_of, planted_closes

BARS, FIRST_TEST, CUT = 400, "2001-03-01", 360
RESTLESS = {"sparsity": 0, "steps": 150, "learning_rate": 0.01}
"""Q agents that overfit, so that any input which reached a decision would change it."""
CASES = {
    "paper 1's dqn": (
        brief(
            "dqn", **RESTLESS, actions="orders", regime_layer=True, replay="taken", target_every=5
        ),
        {"price_limit": 0.02, "borrow_rate": 0.05},
    ),
    "online, through a Kalman filter": (
        brief(
            "dueling_dqn", **RESTLESS, online_steps=2, reward="one_share", exploration="boltzmann"
        ),
        {"features": {"kalman": 0.5, "form": "relative", "window": 5}},
    ),
    "pg with noisy observations": (brief("pg", noise_on="observations"), {"cash_rate": 0.02}),
    "ddpg": (brief("ddpg", critic_blocks=1, noise_on="observations"), {"fill": "next_open"}),
    "ppo with adaptive KL": (brief("ppo", objective="adaptive_kl"), {}),
    "tilt": (brief("tilt", anchor="inverse_volatility"), {"price_limit": 0.02}),
}


def ohlc(assets, seed):
    close = planted_closes(BARS, assets, seed=seed)
    open_ = close * np.exp(0.003 * np.random.default_rng(seed).standard_normal(close.shape))
    prices = {"open": open_, "high": np.maximum(open_, close), "low": np.minimum(open_, close)}
    if assets > 1:
        close[:150, 0] = close[200:205, 1] = np.nan  # a late listing and a halt
    return {name: np.where(np.isnan(close), np.nan, v) for name, v in prices.items()} | {
        "close": close
    }


def market_with(prices, **rules):
    return market_of(panel_of(**prices), test=FIRST_TEST, split={"refit": "quarterly"}, **rules)


@pytest.mark.parametrize("case", CASES)
def test_replacing_the_future_changes_no_earlier_fold_or_decision(case):
    settings, rules = CASES[case]
    past, future = (ohlc(assets_for(settings.algorithm), seed) for seed in (1, 2))
    spliced = {name: np.vstack([past[name][:CUT], future[name][CUT:]]) for name in past}
    if spliced["close"].shape[1] > 1:
        spliced["close"][CUT:, 2] = np.nan  # a delisting
    market = market_with(past, **rules)
    model, decisions = train_and_decide(settings, market)
    other_model, other_decisions = train_and_decide(settings, market_with(spliced, **rules))

    assert [fold.test_start < CUT for fold in market.folds] == [True, True, False]
    for name, values in model.weights.items():
        assert_array_equal(values[:2], other_model.weights[name][:2])
    known = CUT - market.test.start
    assert_allclose(decisions.by_seed[:, :known], other_decisions.by_seed[:, :known], atol=1e-12)
    assert_allclose(decisions.averaged[:known], other_decisions.averaged[:known], atol=1e-12)
    assert not np.array_equal(decisions.by_seed, other_decisions.by_seed, equal_nan=True)


@pytest.mark.parametrize("case", ["paper 1's dqn", "tilt"])
def test_acting_bar_by_bar_gives_the_test_periods_decisions(case):
    settings, rules = CASES[case]
    market = market_with(ohlc(assets_for(settings.algorithm), 1), **rules)
    model, decisions = train_and_decide(settings, market)
    prices, actor = TrainingSet.of(market, BARS), Actor(model)
    held = np.zeros((settings.seeds, len(model.symbols)))
    for fold, bars in enumerate(decision_bars(model.folds, BARS)):
        for t, windows in zip(bars, market.windows(model.folds[fold].scaler, bars), strict=True):
            known = actor.known(prices.cut_after(t), fold)
            targets, row = actor.act(windows, held, known.at(t), fold), t - market.test.start
            assert_allclose(targets, decisions.by_seed[:, row], atol=1e-9)
            assert_allclose(average(targets, held), decisions.averaged[row], atol=1e-9)
            keep = np.isnan(targets).all(axis=1, keepdims=True)
            held = ledger.step(NUMPY, held, np.nan_to_num(targets), keep, prices.tape.at(t)).weights
    assert len(np.unique(decisions.by_seed)) > 3


@pytest.fixture(scope="module")
def basket():
    return market_of(panel_of(planted_closes(BARS, 3)), test="50")


@pytest.fixture(scope="module")
def trained(basket):
    return train_and_decide(brief("a2c"), basket)


def test_validation_bars_choose_a_checkpoint_but_teach_nothing(basket):
    settings, closes = brief("a2c", iterations=1), planted_closes(BARS, 3)
    closes[basket.folds[0].validation.start :] *= 1.5
    other = market_of(panel_of(closes), test="50")
    first, second = (train(settings, TrainingSet.of(market)) for market in (basket, other))
    assert same_arrays(first.weights, second.weights)


def test_the_kept_weights_are_those_of_the_best_iteration(basket, monkeypatch):
    """Validation is scripted, so that each of two seeds peaks at its own early iteration."""
    seen, scripted = [], iter([[1, 9], [5, 2], [3, 3]])

    def validate(self, parameters):
        seen.append({name: values.copy() for name, values in parameters.items()})
        return {"validation": np.array(next(scripted), float)}

    monkeypatch.setattr(PortfolioTask, "validate", validate)
    monkeypatch.setattr(checkpoints, "seed_groups", lambda settings, assets: [range(2)])
    settings = brief("eiie", network=AnyRank, iterations=3, horizon=1)
    model = train(settings, TrainingSet.of(basket))
    assert_array_equal(model.history["chosen"][0], [[0, 1, 0], [1, 0, 0]])
    for name in ("kernel", "gain", "offset", "own.kernel"):
        assert_array_equal(model.weights[name][0], [seen[1][name][0], seen[0][name][1]])
        assert not np.array_equal(model.weights[name][0], seen[2][name])


def test_the_kept_checkpoint_scores_what_its_history_says(basket, trained):
    model, prices = trained[0], TrainingSet.of(basket)
    task = Actor(model).algorithm.task(prices, prices.folds[0])
    again = task.validate({name: values[0] for name, values in model.weights.items()})
    assert_allclose(again["validation"], model.history["validation"][0].max(axis=1), atol=1e-6)


def test_a_seed_learns_the_same_whichever_seeds_share_its_batch(basket):
    first, second = (
        train(brief("a2c", seeds=4, first_seed=seed), TrainingSet.of(basket)).weights
        for seed in (0, 1)
    )
    assert not np.allclose(first["layer0.kernel"][0, 0], first["layer0.kernel"][0, 1])
    for name in first:
        assert_allclose(first[name][:, 1:], second[name][:, :-1], atol=1e-5)


def test_a_model_reloads_in_a_new_process_without_tensorflow(tmp_path, trained):
    model, decisions = trained
    model.save(str(tmp_path / "model.npz"))
    script = f"""
import sys, numpy
from tapereader.agents.decide import decide
from tapereader.agents.model import Model
from tests.markets import *
market = market_of(panel_of(planted_closes({BARS}, 3)), test="50")
numpy.save(sys.argv[1] + "/again", decide(Model.load(sys.argv[1] + "/model.npz"), market).by_seed)
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert_array_equal(np.load(tmp_path / "again.npy"), decisions.by_seed)
    assert Model.load(tmp_path / "model.npz").settings == model.settings


def test_reordered_symbols_realign_and_others_are_refused(basket, trained):
    panel, order = basket.panel, [2, 0, 1]
    bars = [
        {"timestamp": time, "symbol": panel.symbols[asset]}
        | {name: values[row, asset] for name, values in panel.columns.items()}
        for asset in order
        for row, time in enumerate(panel.timestamps)
    ]
    reordered = market_of(Panel.from_bars(pd.DataFrame(bars)), test="50")
    assert_array_equal(decide(trained[0], reordered).averaged, trained[1].averaged)
    with pytest.raises(TapereaderError, match="trained on S00, S01, S02, not on A, B, C"):
        decide(trained[0], replace(basket, panel=replace(panel, symbols=("A", "B", "C"))))


def test_divergence_fails_with_a_message(basket):
    with pytest.raises(TapereaderError, match=r"diverged.*learning_rate"):
        train(brief("eiie", learning_rate=1e6), TrainingSet.of(basket))


def test_a_q_agent_is_refused_a_basket(basket):
    with pytest.raises(TapereaderError, match="trades one asset"):
        train(brief("dqn"), TrainingSet.of(basket))


def test_q_agents_pay_the_three_costs():
    market = market_of(panel_of(np.full(BARS, 50.0)), test="50", cost=0.01)
    growth = np.exp(built("dqn", bars=20).task(TrainingSet.of(market), market.folds[0]).log_growth)
    flat, long = 1, 2
    assert_allclose([growth[30, flat, long], growth[30, long, flat]], 0.99)
    assert_allclose(np.diag(growth[30]), 1)


def test_without_shorts_no_seed_goes_short_and_holding_places_no_order():
    market = market_of(panel_of(planted_closes(1500)), test="200", shorts=False, fill="close")
    decisions = train_and_decide(brief("double_dqn", steps=300), market)[1]
    for orders in decisions.by_seed[..., 0]:
        placed = orders[~np.isnan(orders)]
        assert set(placed) == {0, 1}
        assert (np.diff(placed) != 0).all()
    assert_array_equal(np.isnan(decisions.averaged), np.isnan(decisions.by_seed).all(axis=0))
    held = np.mean([market.simulate(orders).weights for orders in decisions.by_seed], axis=0)
    ordered = ~np.isnan(decisions.averaged[:-1])
    assert_allclose(decisions.averaged[:-1][ordered], held[1:][ordered])


def test_a_symbol_that_lists_in_the_test_period_changes_no_earlier_decision():
    closes = planted_closes(BARS, 3)
    closes[:330, 0] = np.nan
    whole = panel_of(closes)
    before = replace(panel_of(closes[:325, 1:]), symbols=whole.symbols[1:])
    later, earlier = (
        train_and_decide(brief("a2c"), market_of(panel, FIRST_TEST, split={"refit": "quarterly"}))[
            1
        ]
        for panel in (whole, before)
    )
    known = later.averaged[: len(earlier.averaged)]
    assert_allclose(known[:, 1:], earlier.averaged, atol=1e-9)
    assert not known[:, 0].any()
    assert later.averaged[:, 0].any()


def test_one_missing_bar_sells_nothing():
    closes = planted_closes(BARS, 3)
    closes[370, 0] = np.nan
    market = market_of(panel_of(closes), test="50")
    decisions = train_and_decide(brief("tilt", bound=0.2), market)[1]
    assert market.simulate(decisions.averaged).weights[1:, 0].min() > 0.19


@pytest.mark.parametrize(
    "settings", [brief("pg", lanes=1024, samples=256), brief("ddpg", width=1024, batch_size=65536)]
)
def test_an_agent_too_large_for_memory_is_refused(basket, settings):
    with pytest.raises(TapereaderError, match="over the limit"):
        train(settings, TrainingSet.of(basket))
