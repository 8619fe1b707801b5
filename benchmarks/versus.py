"""The races against peers. Settings are Tapereader's defaults, and each peer is given the same."""

import math
import time
from statistics import mean, median

from benchmarks.race import (
    CORES,
    ONE_CORE,
    PEERS,
    PROCESS_PER_CORE,
    Side,
    ask,
    lead,
    race,
    started,
)
from tapereader.params.agents import choose_settings
from tapereader.params.markets import FeatureParams

SEEDS, ASSETS = 10, 5
CARTPOLE = {"algorithm": "dqn", "preset": "cartpole", "seeds": SEEDS}
GOAL, EPISODES = 475, 100
SB3_STEPS = {"dqn": 3000, "ddpg": 600, "ppo": 200}
"""In a round, on each core: a few seconds' worth."""
UPDATES = "updates a second"
NO_EVALUATION = {"iterations": 1}


def dqn():
    agent = CARTPOLE | NO_EVALUATION | {"normalise": False}  # the peers' layers are plain
    ours = choose_settings(agent).model_dump()
    trading = {"algorithm": "dqn", "seeds": SEEDS} | NO_EVALUATION

    def rejax(**how):
        options = {"ours": ours, "seeds": SEEDS // len(CORES)} | how
        return Side("peers.jax_dqn:training", options, PROCESS_PER_CORE)

    stock = {"rejax, vmap": rejax(batched=True), "rejax, seeds in turn": rejax(batched=False)}
    sides = race(
        {
            "tapereader": Side("ours:training", {"agent": agent, "assets": 0}),
            "sb3": _sb3(ours),
            **stock,
            "rejax, patched": rejax(batched=True, quick_replay=True),
            "tapereader, trading defaults": Side("ours:training", {"agent": trading, "assets": 1}),
            "products": Side("products:matrix_products", layout=PROCESS_PER_CORE),
        },
        rounds=3,
    )
    products = sides.pop("products")

    def share(name):
        return sides[name]["rate"] * sides[name]["flops_per_update"] / max(products["rates"])

    ratios = {
        "dqn_vs_rejax": min(lead(sides, name) for name in stock),
        "dqn_vs_patched_rejax": lead(sides, "rejax, patched"),
        "dqn_vs_sb3": lead(sides, "sb3"),
        "dqn_share_of_matmul": share("tapereader"),
        "trading_dqn_share_of_matmul": share("tapereader, trading defaults"),
    }
    details = {"unit": UPDATES, "settings": ours, "sides": sides, "matrix_flops": products}
    return {"ratios": ratios} | details


def ddpg():
    return _portfolio_agent("ddpg")


def ppo():
    return _portfolio_agent("ppo")


def _portfolio_agent(algorithm):
    agent = {"algorithm": algorithm, "seeds": SEEDS} | NO_EVALUATION
    ours = choose_settings(agent).model_dump()
    shape = {"assets": ASSETS, "inputs": FeatureParams().window + 1}
    flops = ask("ours:training", agent=agent | {"steps": 1}, assets=ASSETS)["flops_per_update"]
    network = ask("peers.sb3:widest_within", ours=ours, flops_per_update=flops, **shape)
    sides = race(
        {
            "tapereader": Side("ours:training", {"agent": agent, "assets": ASSETS}),
            "sb3": _sb3(ours, width=network["width"], **shape),
        },
        rounds=3,
    )
    sides["sb3"] |= {key: network[key] for key in ("width", "flops_per_update")}
    ratios = {f"{algorithm}_vs_sb3": lead(sides, "sb3")}
    return {"ratios": ratios, "unit": UPDATES, "settings": ours, "sides": sides}


def _sb3(ours, **network):
    options = {"ours": ours, "steps": SB3_STEPS[ours["algorithm"]]} | network
    return Side("peers.sb3:training", options, PROCESS_PER_CORE)


def cartpole():
    """Fresh processes. The peer's ten seeds take too long for more than one round."""
    ours = Side("ours:cartpole", {"agent": CARTPOLE, "episodes": EPISODES})
    seeds = {core: list(range(SEEDS))[i :: len(CORES)] for i, core in enumerate(CORES)}
    options = {"seeds": seeds, "goal": GOAL, "episodes": EPISODES}
    peer = Side("peers.sb3:cartpole", options, PROCESS_PER_CORE)
    before, sb3, *after = map(_whole_process, (ours, peer, ours, ours))
    rounds = [result["whole_seconds"] for result in (before, *after)]
    tapereader = before | {"whole_seconds": median(rounds), "rounds": rounds}
    if median(tapereader["returns"]) < GOAL:
        raise RuntimeError(f"The median seed did not reach {GOAL}: {tapereader['returns']}.")
    unused = SEEDS * sb3["budget"] / sum(sb3["steps"]) - 1
    full_budget = sb3["whole_seconds"] + unused * sb3["seconds"]
    ratios = {
        "cartpole_vs_sb3": sb3["whole_seconds"] / tapereader["whole_seconds"],
        "cartpole_vs_sb3_full_budget_extrapolated": full_budget / tapereader["whole_seconds"],
    }
    return {"ratios": ratios, "goal": GOAL, "sides": {"tapereader": tapereader, "sb3": sb3}}


def _whole_process(side):
    """From launch to exit, as if the seeds had been shared evenly among the side's processes."""
    start = time.perf_counter()
    with started(side) as team:
        replies = team.run_round()
    seconds = [reply["seconds"] for reply in replies]
    whole = time.perf_counter() - start - max(seconds) + mean(seconds)
    per_seed = {
        key: [value for reply in replies for value in reply[key]]
        for key, values in replies[0].items()
        if isinstance(values, list)
    }
    times = {"seconds": mean(seconds), "startup_seconds": team.startup_seconds}
    return replies[0] | per_seed | times | {"whole_seconds": whole}


def backtest():
    (path,) = PEERS.glob("lib/*/site-packages/universal/data/nyse_o.csv")
    sides = race(
        {
            "tapereader": Side("ours:backtest", {"path": str(path)}, ONE_CORE),
            "universal-portfolios": Side("peers.online:backtest", {"path": str(path)}, ONE_CORE),
        },
        rounds=3,
    )
    for name in ("pamr", "olmar"):
        growths = [side[name] for side in sides.values()]
        if not math.isclose(*map(math.log, growths), rel_tol=0.01):
            raise RuntimeError(f"The two sides did not do the same work: {name} grew {growths}.")
    ratios = {"backtest_vs_universal": lead(sides, "universal-portfolios")}
    return {"ratios": ratios, "unit": "bars a second", "sides": sides}


def env():
    options = {"window": FeatureParams().window}
    sides = race(
        {
            "tapereader": Side("ours:environment", options, ONE_CORE),
            "gym-anytrading": Side("peers.anytrading:environment", options, ONE_CORE),
        }
    )
    ratios = {"env_vs_anytrading": lead(sides, "gym-anytrading")}
    return {"ratios": ratios, "unit": "steps a second", "sides": sides}
