"""What the papers claim, and the measurement that stands for each claim."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from docs.papers.judge import Ruling, above, mostly
from docs.papers.runs import (
    ASSETS,
    BASKETS,
    COSTS,
    EXPLORATIONS,
    GOOGLES,
    Q_AGENTS,
    Runs,
)
from tapereader.evaluation.metrics import STARTING_WEALTH
from tapereader.evaluation.results import Agent

TABLE_1 = {"dqn": 459, "double_dqn": 383, "dueling_dqn": 500}
"""Paper 2's best of five CartPole episodes."""
TABLE_2 = {"dqn": 0.062, "double_dqn": 0.018, "dueling_dqn": 0.038}
"""Its profit on Google."""
TABLE_2_REWARDS = {"dqn": 82.37, "double_dqn": 79.61, "dueling_dqn": 80.34}
PROFIT, RETURN, POINTS = "+z.1%", ".0f", "+z.1f"
BASIS_POINTS = 10_000


class Claim(NamedTuple):
    text: str
    ours: str
    rival: str
    """The other agent's result, or the figure to reach."""
    ruling: Ruling


def spread(values: np.ndarray, form: str) -> str:
    return f"{np.median(values):{form}} ({values.min():{form}} to {values.max():{form}})"


def profits(agent: Agent) -> np.ndarray:
    return agent.seed_wealth.values / STARTING_WEALTH - 1


def overestimates(agent: Agent) -> np.ndarray:
    """After the last iteration: the kept one was chosen for a high realised value."""
    return BASIS_POINTS * (agent.history["q_predicted"] - agent.history["q_realised"])[0, :, -1]


def _beats(text: str, ours: np.ndarray, theirs: np.ndarray, form: str) -> Claim:
    return Claim(text, spread(ours, form), spread(theirs, form), above(ours, theirs))


def _against(text: str, ours: np.ndarray, figure: float, agrees: np.ndarray, form: str) -> Claim:
    return Claim(text, spread(ours, form), f"{figure:{form}}", mostly(agrees))


def single_assets(runs: Runs) -> Iterator[Claim]:
    orders = {"shanghai": ("dqn", "double_dqn"), "amd": ("double_dqn", "dqn")}
    for cost in COSTS:
        for asset, (first, second) in orders.items():
            market = asset + cost
            ours, theirs = (profits(runs.trader(market, f"paper1_{q}")) for q in (first, second))
            text = f"{Q_AGENTS[first]} beats {Q_AGENTS[second]} on {ASSETS[asset]}"
            yield _beats(f"{text}, at {runs.cost(market)}", ours, theirs, PROFIT)


def portfolios(runs: Runs) -> Iterator[Claim]:
    for cost in COSTS:
        for basket, name in BASKETS.items():
            market = basket + cost
            first, second = ("ddpg", "pg") if basket == "high_volatility" else ("pg", "ddpg")
            ours, theirs = (profits(runs.trader(market, agent)) for agent in (first, second))
            text = f"{first.upper()} beats {second.upper()} in the {name} basket"
            yield _beats(f"{text}, at {runs.cost(market)}", ours, theirs, PROFIT)


def ppo(runs: Runs) -> Iterator[Claim]:
    for basket, name in BASKETS.items():
        ours = profits(runs.trader(basket, "ppo"))
        ucrp = runs.market(basket).baselines["ucrp"].metrics["final_wealth"] / STARTING_WEALTH - 1
        text = f"PPO does no better than UCRP in the {name} basket"
        yield _against(text, ours, ucrp, ours <= ucrp, PROFIT)


def overestimation(runs: Runs) -> Iterator[Claim]:
    for market, name in (ASSETS | {"google": "Google"}).items():
        paper = "paper1" if market in ASSETS else "paper2"
        dqn = overestimates(runs.trader(market, f"{paper}_dqn"))
        yield _against(f"DQN overestimates on {name}", dqn, 0, dqn > 0, POINTS)
        for other in ["double_dqn"] if market in ASSETS else ["double_dqn", "dueling_dqn"]:
            theirs = overestimates(runs.trader(market, f"{paper}_{other}"))
            text = f"DQN overestimates more than {Q_AGENTS[other]} on {name}"
            yield _beats(text, dqn, theirs, POINTS)


def cartpole(runs: Runs) -> Iterator[Claim]:
    best = {q: runs.cartpole_agent(q, "epsilon_greedy").best_of_5.values for q in Q_AGENTS}
    yield from _table(TABLE_1, best, "best of five", "", RETURN)

    def mean_return(exploration: str) -> np.ndarray:
        returns = [runs.cartpole_agent(q, exploration).mean_return.values for q in Q_AGENTS]
        return np.mean(list(zip(*returns, strict=False)), axis=1)

    for exploration in ("epsilon_greedy", "boltzmann"):
        text = f"Mean return is higher after {EXPLORATIONS[exploration]} than greedy training"
        yield _beats(text, mean_return(exploration), mean_return("greedy"), RETURN)


def google(runs: Runs) -> Iterator[Claim]:
    for market in GOOGLES:
        ours = {q: profits(runs.trader(market, f"paper2_{q}")) for q in Q_AGENTS}
        yield from _table(TABLE_2, ours, "profit", f", window {runs.window(market)}", PROFIT)


def _table(
    paper: Mapping[str, float], ours: dict[str, np.ndarray], measure: str, where: str, form: str
) -> Iterator[Claim]:
    """A table of results claims that each can be reached, and that they come in that order."""
    for q, figure in paper.items():
        text = f"{Q_AGENTS[q]} reaches the paper's {measure}{where}"
        yield _against(text, ours[q], figure, ours[q] >= figure, form)
    for first, second in pairwise(sorted(paper, key=lambda q: -paper[q])):
        text = f"{Q_AGENTS[first]} beats {Q_AGENTS[second]}{where}"
        yield _beats(text, ours[first], ours[second], form)


TOPICS = {
    single_assets: "Paper 1: DQN wins on Shanghai, Double DQN on AMD",
    portfolios: "Paper 1: PG wins in rising and calm markets, DDPG in volatile ones",
    ppo: "Paper 1: PPO gives no meaningful result",
    overestimation: "Both: DQN overestimates, and its successors do so less",
    cartpole: "Paper 2: the CartPole scores, their order, and that exploring helps",
    google: "Paper 2: the profits on Google, and their order",
}
