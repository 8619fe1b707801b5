"""Stable-Baselines3, one seed at a time on one thread. `ours` holds Tapereader's settings."""

import bisect
import os
from copy import deepcopy

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DDPG, DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from torch.utils.flop_counter import FlopCounterMode

torch.set_num_threads(1)
torch.set_flush_denormal(True)
torch.distributions.Distribution.set_default_validate_args(False)

ZOO_STEPS = 50_000
ZOO_CARTPOLE = {
    "learning_rate": 2.3e-3,
    "batch_size": 64,
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "gamma": 0.99,
    "target_update_interval": 10,
    "train_freq": 256,
    "gradient_steps": 128,
    "exploration_fraction": 0.16,
    "exploration_final_eps": 0.04,
}
"""RL Baselines3 Zoo's hyperparams/dqn.yml, whose network is two layers of 256."""
CHECK_EVERY, CHECK_EPISODES = 1024, 20


class FreeMarket(VecEnv):
    """Observations of the size of `tapereader/Portfolio-v0`'s, with no ledger to pay for."""

    def __init__(self, lanes, assets, inputs):
        self.render_mode = None
        observations = gym.spaces.Box(-np.inf, np.inf, (assets, inputs))
        super().__init__(lanes, observations, gym.spaces.Box(0, 1, (assets,)))
        self._seen = np.random.default_rng(0).standard_normal((512, lanes, assets, inputs), "f")
        self._bar, self._never, self._infos = 0, np.zeros(lanes, bool), [{}] * lanes

    def reset(self):
        return self._seen[self._bar]

    def step_async(self, actions):
        self._actions = actions

    def step_wait(self):
        self._bar = (self._bar + 1) % len(self._seen)
        seen = self._seen[self._bar]
        return seen, (self._actions * seen[:, :, 0]).sum(axis=1), self._never, self._infos

    def get_attr(self, attr_name, indices=None):
        return [getattr(self, attr_name)] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = None


def training(ours, steps, **network):
    model, transitions, updates = _MODELS[ours["algorithm"]](ours, **network)

    def run_round():
        model.learn(steps * transitions, log_interval=None, reset_num_timesteps=False)
        return {"work": steps * updates}

    return run_round


def widest_within(ours, flops_per_update, **shape):
    """The widest two layers whose products, as PyTorch counts them, cost no more than ours."""

    def flops(width):
        run_round = training(ours, 1, width=width, **shape)
        with FlopCounterMode(display=False) as counter:
            updates = run_round()["work"]
        return counter.get_total_flops() / updates

    width = bisect.bisect(range(1, 2049), flops_per_update, key=flops)
    return lambda: {"width": width, "flops_per_update": flops(width)}


def cartpole(seeds, goal, episodes):
    """This core's share of the seeds, each trained until it first reaches the goal."""
    (core,) = map(str, os.sched_getaffinity(0))

    def run_round():
        returns, steps = [], []
        for seed in seeds[core]:
            policy, check = _policy([256, 256]), _StopAtGoal(goal)
            model = DQN("MlpPolicy", _cartpoles(1), seed=seed, **policy, **ZOO_CARTPOLE)
            model.learn(ZOO_STEPS, check, log_interval=None)
            model.q_net.load_state_dict(check.best_weights)
            returns.append(_mean_return(model, episodes, seed=1))
            steps.append(model.num_timesteps)
        return {"returns": returns, "steps": steps, "budget": ZOO_STEPS}

    return run_round


class _StopAtGoal(BaseCallback):
    """`EvalCallback` with `StopTrainingOnRewardThreshold`, on Gymnasium's far faster batch."""

    def __init__(self, goal):
        super().__init__()
        self.goal, self.best, self.best_weights = goal, -np.inf, None

    def _on_step(self):
        if self.n_calls % CHECK_EVERY == 1 and self.n_calls > 1:  # just after a burst of updates
            score = _mean_return(self.model, CHECK_EPISODES, seed=1000)
            if score >= self.best:
                self.best, self.best_weights = score, deepcopy(self.model.q_net.state_dict())
        return self.best < self.goal


def _mean_return(model, episodes, seed):
    environments = gym.make_vec("CartPole-v1", episodes, "vector_entry_point")
    states, _ = environments.reset(seed=seed)
    returns, playing = np.zeros(episodes), np.ones(episodes, bool)
    while playing.any():
        with torch.no_grad():
            actions = model.q_net.q_net(torch.from_numpy(states)).argmax(dim=1).numpy()
        states, _, failed, timed_out, _ = environments.step(actions)
        returns += playing
        playing &= ~(failed | timed_out)
    return returns.mean()


def _cartpoles(lanes):
    return DummyVecEnv([lambda: gym.make("CartPole-v1", disable_env_checker=True)] * lanes)


def _policy(widths):
    network = {"net_arch": list(widths), "activation_fn": torch.nn.ReLU}
    return {"device": "cpu", "policy_kwargs": network | {"optimizer_kwargs": {"fused": True}}}


def _off_policy(ours):
    return {
        "batch_size": ours["batch_size"],
        "buffer_size": ours["replay_size"],
        "gamma": ours["discount"],
        "tau": ours["target_rate"],
        "learning_starts": 0,
        "train_freq": 1,
        "gradient_steps": 1,
        "seed": 0,
    }


def _dqn(ours):
    model = DQN(
        "MlpPolicy",
        _cartpoles(ours["lanes"]),
        target_update_interval=ours["target_every"] * ours["lanes"],
        exploration_final_eps=ours["epsilon"],
        **_policy(ours["hidden"]),
        **_off_policy(ours),
    )
    return model, ours["lanes"], 1


def _ddpg(ours, width, assets, inputs):
    """With no exploration noise, which it would draw in a Python loop over the lanes."""
    env = FreeMarket(ours["lanes"], assets, inputs)
    model = DDPG("MlpPolicy", env, **_policy([width] * 2), **_off_policy(ours))
    return model, ours["lanes"], 1


def _ppo(ours, width, assets, inputs):
    transitions = ours["lanes"] * ours["horizon"]
    model = PPO(
        "MlpPolicy",
        FreeMarket(ours["lanes"], assets, inputs),
        n_steps=ours["horizon"],
        batch_size=transitions,
        n_epochs=ours["epochs"],
        gamma=ours["discount"],
        seed=0,
        **_policy([width] * 2),
    )
    return model, transitions, ours["epochs"]


_MODELS = {"dqn": _dqn, "ddpg": _ddpg, "ppo": _ppo}
"""Each gives a model, and the transitions and updates in one of our steps."""
