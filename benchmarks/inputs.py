"""What both sides of a race are given. Imported in both environments."""

import numpy as np
import pandas as pd

ENV_BARS, ENV_EPISODES = 5000, 100
BOOK_BARS, BOOK_ASSETS, MOMENTUM_BARS = 2520, 50, 250
LONGS, SHORTS = 2.25, 0.75
COST, CASH_RATE, BORROW_RATE = 0.001, 0.03, 0.02
CAPITAL, VALUE_TRADED = 1e7, 1e8


def simulated_closes(bars, assets=1, volatility=0.01, seed=0):
    """Random walks, one column a symbol, on business days."""
    returns = volatility * np.random.default_rng(seed).standard_normal((bars, assets))
    days = pd.bdate_range("2000-01-03", periods=bars, name="timestamp")
    names = [f"SIMULATED{asset:03}" for asset in range(assets)]
    return pd.DataFrame(100 * np.exp(returns.cumsum(axis=0)), days, names)


def random_play(env):
    """A round of whole episodes, with uniformly random actions drawn beforehand."""
    actions = np.random.default_rng(0).integers(env.action_space.n, size=ENV_BARS).tolist()

    def run_round():
        steps = 0
        for _ in range(ENV_EPISODES):
            env.reset(seed=0)
            for action in actions:
                _, _, terminated, truncated, _ = env.step(action)
                steps += 1
                if terminated or truncated:
                    break
        return {"work": steps}

    return run_round


def online_benchmark(path):
    """A data set of universal-portfolios as closes that start at 1, on placeholder dates."""
    closes = pd.read_csv(path)
    closes = pd.DataFrame(np.vstack([np.ones(closes.shape[1]), closes])).add_prefix("S")
    return closes.set_axis(pd.bdate_range("1962-07-02", periods=len(closes), name="timestamp"))


def levered_book():
    """Closes, and weights that are long the better half by momentum and short the rest."""
    closes = simulated_closes(BOOK_BARS, BOOK_ASSETS)
    rank = np.log(closes).diff(MOMENTUM_BARS).iloc[MOMENTUM_BARS:].rank(axis=1)
    lead = rank - (BOOK_ASSETS + 1) / 2
    half = lead.clip(lower=0).sum(axis=1).iloc[0]
    return closes, lead * np.where(lead > 0, LONGS, SHORTS) / half
