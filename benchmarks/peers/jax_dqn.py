"""Rejax's DQN on gymnax's CartPole. `ours` holds Tapereader's settings."""

import warnings

import jax
from rejax import DQN
from rejax.buffers import ReplayBuffer

warnings.filterwarnings("ignore", "Explicitly requested dtype int64")


def training(ours, seeds, batched, quick_replay=False):
    """`seeds` either `batched` with `vmap` or one after another, with no evaluation."""
    if quick_replay:
        ReplayBuffer.sample = _sample_with_replacement
    transitions = ours["steps"] * ours["lanes"]
    algorithm = DQN.create(
        env="CartPole-v1",
        agent_kwargs={"activation": "relu"},
        ddqn=False,
        total_timesteps=transitions,
        eval_freq=transitions,
        skip_initial_evaluation=True,
        num_envs=ours["lanes"],
        num_epochs=1,
        batch_size=ours["batch_size"],
        buffer_size=min(ours["replay_size"], transitions),
        fill_buffer=-1,
        gamma=ours["discount"],
        eps_end=ours["epsilon"],
        target_update_freq=ours["target_every"] * ours["lanes"],
        polyak=1 - ours["target_rate"],
    )
    network = algorithm.agent.clone(hidden_layer_sizes=tuple(ours["hidden"]))
    algorithm = algorithm.replace(agent=network, eval_callback=lambda *_: 0)

    def train(key):
        learnt = algorithm.train(key)[0].q_ts
        return learnt.params, learnt.step

    train_all = jax.jit(jax.vmap(train) if batched else lambda keys: jax.lax.map(train, keys))
    keys = jax.random.split(jax.random.PRNGKey(0), seeds)
    return lambda: {"work": int(jax.block_until_ready(train_all(keys))[1].sum())}


def _sample_with_replacement(buffer, size, key):
    rows = jax.random.randint(key, (size,), 0, buffer.num_entries)
    return jax.tree.map(lambda values: values[rows], buffer.data)
