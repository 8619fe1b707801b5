"""What both sides of a race are given. Imported in both environments."""

import numpy as np
import pandas as pd

ENV_BARS, ENV_EPISODES = 5000, 100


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
