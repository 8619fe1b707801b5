import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

import tapereader
from tapereader.errors import TapereaderError
from tapereader.features.folds import decision_bars
from tapereader.market import market as market_module
from tapereader.market.tape import make_tape
from tests.market.scenes import (
    FILLS,
    count_shares,
    frame_of,
    rough_panel,
    varied_costs,
    with_other_future,
)
from tests.markets import market_of

SINGLE, PORTFOLIO = "tapereader/SingleAsset-v0", "tapereader/Portfolio-v0"
SHORT, FLAT, LONG = SELL, HOLD, BUY = range(3)
RULES = {"cost": 0.002, "cash_rate": 0.05, "price_limit": 0.03}


def random_prices(name, seed=0, bars=60):
    rng = np.random.default_rng(seed)
    return rough_panel(rng, bars, 1) if name == SINGLE else rough_panel(rng, bars, 5, gaps=0.03)


def closes(**series):
    frame = pd.DataFrame(series, dtype=float)
    return frame.set_axis(pd.bdate_range("2020-01-06", periods=len(frame)))


def make(name, prices, **settings):
    return gym.make(name, prices=prices, **{"window": 1, "adjusted": True} | settings)


def play(env, actions=None):
    """Observations, rewards and the last info of one episode, of random actions unless given."""
    env.action_space.seed(0)
    observations, rewards = [env.reset(seed=0)[0]], []
    for action in actions or [env.action_space.sample() for _ in range(60)]:
        observation, reward, ruined, over, info = env.step(action)
        observations.append(observation)
        rewards.append(reward)
        if ruined or over:
            break
    return np.array(observations), np.array(rewards), info


@pytest.mark.parametrize(
    ("name", "options"), [(SINGLE, {}), (SINGLE, {"actions": "weights"}), (PORTFOLIO, {})]
)
def test_gymnasiums_checker_has_no_complaint(name, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(name, prices=frame_of(random_prices(name)), **options))


def test_the_module_prefix_is_enough_and_nothing_slow_is_imported():
    code = (
        "import gymnasium, sys, pandas as pd;"
        "prices = pd.DataFrame({'close': range(100, 230)}, pd.bdate_range('2020', periods=130));"
        f"gymnasium.make('tapereader:{SINGLE}', prices=prices, test=20).reset();"
        "assert not {'tensorflow', 'sklearn', 'prefect'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize(
    ("name", "options"), [(SINGLE, {}), (SINGLE, {"actions": "orders"}), (PORTFOLIO, {})]
)
def test_rewards_sum_to_log_growth_which_a_backtest_rebuilds(name, options, fill):
    prices = frame_of(random_prices(name))
    rules = RULES | ({"borrow_rate": 0.1} if name == SINGLE else {})
    env = make(name, prices, window=5, fill=fill, **options, **rules)
    observations, rewards, info = play(env)
    result = tapereader.backtest(prices, weights=env.decisions, fill=fill, **rules)
    assert rewards.sum() == pytest.approx(np.log(info["wealth"]))
    np.testing.assert_allclose(10_000 * np.exp(rewards.cumsum()), result.wealth[1:], rtol=1e-10)
    assert all(observation in env.observation_space for observation in observations)
    if name == SINGLE:
        np.testing.assert_allclose(observations[:, -1:], result.holdings, atol=1e-6)


@pytest.mark.parametrize("name", [SINGLE, PORTFOLIO])
def test_later_bars_change_no_observation(name):
    panel, other = random_prices(name), random_prices(name, seed=1)
    if name == PORTFOLIO:  # In one future the asset is only halted, and in the other delisted.
        for values in panel.columns.values():
            values[:, 0], values[38:, 0] = np.arange(50, 110), np.nan
        assert other.quoted[41:, 0].any()
    other = with_other_future(panel, 40, other)
    features = {"kalman": 1, "volume": True}
    ours, theirs = (
        play(make(name, frame_of(prices), window=5, features=features))[0]
        for prices in (panel, other)
    )
    np.testing.assert_array_equal(ours[:36], theirs[:36])
    assert (ours[36] != theirs[36]).any()


@pytest.mark.parametrize("name", [SINGLE, PORTFOLIO])
@pytest.mark.parametrize(
    ("asked", "test", "split"),
    [
        ({"start": "2000-05-20"}, "2000-05-20", {}),
        ({"test": pd.Timestamp("2000-05-20"), "folds": 2}, "2000-05-20", {"folds": 2}),
        ({"test": 40}, "40", {"refit": "monthly", "history": "rolling", "validation": 0.3}),
        ({"start": "2000-05-20"}, "2000-05-20", {"refit": "monthly"}),
    ],
)
def test_a_test_period_is_seen_as_a_studys_agents_see_it(name, asked, test, split):
    panel = random_prices(name, bars=150)
    study = market_of(panel, test, {"window": 5}, split)
    env = make(name, frame_of(panel), window=5, **asked | split)
    env.reset()
    assert env.unwrapped.bar == study.test.start
    observations = play(env)[0].reshape(len(study.test), len(panel.symbols), -1)
    assert env.unwrapped.bar == study.test[-1]
    folds = zip(study.folds, decision_bars(study.folds, len(panel)), strict=True)
    expected = np.concatenate([study.windows(fold.scaler, bars) for fold, bars in folds])
    np.testing.assert_array_equal(observations[..., :-1], expected)
    assert env.decisions.index[0] == panel.timestamps[study.test.start]


def test_beside_test_start_cuts_the_prices_as_in_a_study():
    panel = random_prices(SINGLE, bars=150)
    cut = make(SINGLE, frame_of(panel), start=panel.timestamps[20], test=30)
    np.testing.assert_array_equal(
        play(cut)[0], play(make(SINGLE, frame_of(panel[20:]), test=30))[0]
    )


@pytest.mark.parametrize("name", [SINGLE, PORTFOLIO])
def test_later_bars_change_no_observation_of_a_test_period(name):
    panel = random_prices(name, bars=150)
    other = with_other_future(panel, 125, random_prices(name, seed=1, bars=150))
    ours, theirs = (
        play(make(name, frame_of(prices), start=panel.timestamps[100], refit="monthly"))[0]
        for prices in (panel, other)
    )
    np.testing.assert_array_equal(ours[:26], theirs[:26])
    assert (ours[26] != theirs[26]).any()


@pytest.mark.parametrize("shorts", [True, False])
@pytest.mark.parametrize("actions", ["weights", "positions", "orders"])
def test_one_assets_wealth_is_a_backtests_though_orders_wait(actions, shorts):
    rng, panel = np.random.default_rng(0), random_prices(SINGLE)
    for column, values in panel.columns.items():  # A vendor pads the holiday of 17 January.
        values[10] = 0 if column == "volume" else panel.columns["close"][9]
        values[35] = np.nan  # The next holiday is left out.
    rules = {"cost": 0.002, "shorts": shorts, "exchange": "XNYS"}
    env = make(SINGLE, frame_of(panel), actions=actions, **rules)
    assert env.unwrapped.market.tape.closed[9]
    weights = np.where(rng.random((60, 1)) < 0.5, np.nan, rng.uniform(-1.2, 1.2, (60, 1)))
    weights[[0, 8, 9], 0] = 0.5, 0.9, np.nan
    choices = [LONG, SHORT, *[FLAT] * 6, LONG, FLAT, *rng.integers(3, size=50)]
    rewards = play(env, list(weights) if actions == "weights" else choices)[1]
    result = tapereader.backtest(frame_of(panel), weights=env.decisions, adjusted=True, **rules)
    np.testing.assert_allclose(10_000 * np.exp(rewards.cumsum()), result.wealth[1:], rtol=1e-10)
    if actions == "weights":
        np.testing.assert_array_equal(env.decisions, weights[:57].clip(-shorts, 1))


@pytest.mark.parametrize(("name", "options"), [(SINGLE, {"actions": "weights"}), (PORTFOLIO, {})])
def test_costs_are_read_from_the_tape(name, options, monkeypatch):
    costs = varied_costs(panel := random_prices(name))
    monkeypatch.setattr(market_module, "make_tape", lambda *of: make_tape(*of)._replace(cost=costs))
    env = make(name, frame_of(panel), **options)
    rewards = play(env)[1]
    decisions = env.decisions.reindex(panel.timestamps).to_numpy()
    expected = count_shares(panel, env.unwrapped.market.rules, decisions, costs).wealth
    np.testing.assert_allclose(np.exp(rewards.cumsum()), expected[2:], rtol=1e-9)


def test_the_cost_cases():
    flat, kept = [1] * 5, np.log(0.99)
    single = make(SINGLE, closes(close=flat), cost=0.01)
    assert play(single, [LONG, LONG, FLAT])[1] == pytest.approx([kept, 0, kept])
    portfolio = make(PORTFOLIO, closes(A=flat, B=flat), cost=0.01)
    observations, rewards, _ = play(portfolio, [[1, 0], [0, 1], [0, 0]])
    assert rewards == pytest.approx([kept, 2 * kept, kept])
    assert observations[:, :, -1].tolist() == [[0, 0], [1, 0], [0, 1], [0, 0]]


def test_keeping_a_short_places_no_order():
    env = make(SINGLE, closes(close=[100, 100, 110, 120]), cost=0, fill="close")
    observations, _, info = play(env, [SHORT, SHORT])
    np.testing.assert_array_equal(env.decisions.iloc[:, 0], [-1, np.nan])
    assert (info["wealth"], observations[-1, -1]) == pytest.approx((0.8, -1.5))


@pytest.mark.parametrize(
    ("shorts", "positions"), [(True, [0, 1, 1, 1, 0, -1, -1, 0]), (False, [0, 1, 1, 1, 0, 0, 0, 1])]
)
def test_orders_move_one_rung(shorts, positions):
    env = make(SINGLE, closes(close=[1] * 9), actions="orders", shorts=shorts, cost=0)
    assert play(env, [BUY, BUY, HOLD, SELL, SELL, SELL, BUY])[0][:, -1].tolist() == positions


def test_the_one_share_reward_is_the_change_in_price_less_fees():
    prices = closes(close=[100, 100, 103, 101, 108])
    env = make(SINGLE, prices, reward="one_share", fill="close", cost=0.01)
    assert play(env, [LONG, SHORT, SHORT])[1] == pytest.approx([3 - 1, 2 - 2.06, -7])


def test_ruin_ends_the_episode():
    env = make(SINGLE, closes(close=[100, 100, 140, 190, 230, 240]), fill="close")
    observations, rewards, info = play(env, [SHORT] * 4)
    assert (len(rewards), info["wealth"], observations[2, -1]) == (3, 0, -5)
    assert np.isfinite(rewards).all()
    with pytest.raises(gym.error.ResetNeeded):
        env.step(FLAT)


def test_start_keeps_earlier_bars_as_history():
    prices = frame_of(random_prices(SINGLE))
    whole, late = (
        play(make(SINGLE, prices, start=start), [FLAT] * 60)[0] for start in (None, "2000-02-14")
    )
    np.testing.assert_array_equal(late, whole[29:])


@pytest.mark.parametrize(
    ("name", "action"),
    [(SINGLE, 3), (SINGLE, -1), (SINGLE, 0.5), (PORTFOLIO, [np.nan]), (PORTFOLIO, [0.5, 0.5])],
)
def test_a_bad_action_is_refused(name, action):
    env = make(name, closes(close=[1] * 5))
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    env.reset()
    with pytest.raises(TapereaderError, match="action"):
        env.step(action)


@pytest.mark.parametrize("action", [np.inf, [0.5, 0.5], "long", None])
def test_a_bad_weight_is_refused(action):
    env = make(SINGLE, closes(close=[1] * 5), actions="weights")
    env.reset()
    with pytest.raises(TapereaderError, match="one finite weight"):
        env.step(action)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cots": 0}, "Did you mean 'cost'"),
        ({"reward": "one-share"}, "Did you mean 'one_share'"),
        ({"reward": "one_share", "actions": "weights"}, "whole positions"),
        ({"test": 2}, "Too few bars"),
        ({"history": "rolling"}, "does nothing without `refit`"),
        ({"window": 4}, "needs at least 6 bars"),
        ({}, "Name one in `symbols`"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(TapereaderError, match=message):
        make(SINGLE, closes(A=[1] * 5, B=[1] * 5), **settings)
