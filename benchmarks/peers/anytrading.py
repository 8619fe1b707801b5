"""gym-anytrading's stock environment, with none of Gymnasium's wrappers."""

from gym_anytrading.envs import StocksEnv

from benchmarks.inputs import ENV_BARS, random_play, simulated_closes


def environment(window):
    closes = simulated_closes(ENV_BARS).set_axis(["Close"], axis=1)
    return random_play(StocksEnv(closes, window, frame_bound=(window, ENV_BARS)))
