"""The page as Markdown, and its headline for a README."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import get_args

import numpy as np
from jinja2 import StrictUndefined, Template

from docs.papers import claims
from docs.papers.claims import PROFIT, RETURN, TOPICS, Claim, profits, spread
from docs.papers.judge import Verdict
from docs.papers.runs import EXPLORATIONS, GOOGLES, Q_AGENTS, Runs
from tapereader.errors import TapereaderError
from tapereader.evaluation.metrics import STARTING_WEALTH, returns
from tapereader.evaluation.results import Trading
from tapereader.report import wording

MARKER = "<!-- papers -->"


def render(runs: Runs, google_closes: np.ndarray) -> str:
    """`google_closes` are the adjusted closes of the whole period, training included."""
    google = runs.market("google")
    training = google_closes[: -google.bars]
    template = Path(__file__).with_name("page.md.j2").read_text(encoding="utf-8")
    return Template(template, undefined=StrictUndefined, keep_trailing_newline=True).render(
        headline=f"{MARKER}\n{headline(runs)}\n{MARKER}",
        claims={topic.__name__: _claims(topic(runs)) for topic in TOPICS},
        table_1=_table_1(runs),
        table_2=_table_2(runs),
        every_run=_every_run(runs),
        cost=runs.cost("bull"),
        higher_cost=runs.cost("bull_costly"),
        validation=f"{runs.params.markets['google'].validation:.0%}",
        training_days=f"{len(training):,}",
        test_days=google.bars,
        first_price=training[0],
        last_price=training[-1],
    )


def headline(runs: Runs) -> str:
    tallies = {text: Counter(c.ruling.verdict for c in of(runs)) for of, text in TOPICS.items()}
    total, verdicts = sum(tallies.values(), Counter[Verdict]()), get_args(Verdict)
    agents = [agent for scores in _markets(runs).values() for agent in scores.agents.values()]
    fewest, most = (pick(agent.settings["seeds"] for agent in agents) for pick in (min, max))
    outcomes = Counter(agent.verdict.outcome for agent in agents)
    rows = [[text, *(tally[verdict] for verdict in verdicts)] for text, tally in tallies.items()]
    return (
        f"Two papers' claims, put to {total.total()} checks with "
        f"{fewest if fewest == most else f'{fewest} to {most}'} seeds each:\n\n"
        + _table(["Claim", *map(str.capitalize, verdicts)], rows)
        + f"\n\nOf the {len(agents)} runs on prices, {outcomes['beats']} beat the passive "
        f"benchmark by more than luck explains, and {outcomes['loses']} lost to it."
    )


def with_headline(readme: str, text: str) -> str:
    parts = re.split(r"(<!-- /?papers -->)", readme)
    if len(parts) != 5:
        raise TapereaderError(f"The headline goes between two lines that read {MARKER}. Add them.")
    return "".join([*parts[:2], f"\n{text}\n", *parts[3:]])


def one_share_reward(wealth: np.ndarray, closes: np.ndarray) -> float:
    """With no costs, a day's return times the price before it is what one share's worth earned."""
    return float(returns(wealth) @ closes[:-1])


def _claims(found: Iterable[Claim]) -> str:
    rows = [
        [text, ours, rival, f"{ruling.seeds_for}:{ruling.seeds_against}", f"**{ruling.verdict}**"]
        for text, ours, rival, ruling in found
    ]
    return _table(["Claim", "Our result", "Against", "Seeds for:against", "Verdict"], rows)


def _table_1(runs: Runs) -> str:
    rows = []
    for q, name in Q_AGENTS.items():
        for exploration, label in EXPLORATIONS.items():
            agent = runs.cartpole_agent(q, exploration)
            ours = [spread(one.values, RETURN) for one in (agent.best_of_5, agent.mean_return)]
            rows.append([name, label, f"{agent.settings['steps']:,}", claims.TABLE_1[q], *ours])
    header = ["Agent", "Exploration", "Steps", "Paper's best of 5", "Ours", "Our mean of 100"]
    return _table(header, rows)


def _table_2(runs: Runs) -> str:
    variants = [(market, q, "") for market in GOOGLES for q in Q_AGENTS]
    rows: list[list[object]] = []
    for market, q, online in [*variants, ("google", "dqn", "_online")]:
        agent = runs.trader(market, f"paper2_{q}{online}")
        (closes,) = runs.market(market).closes.values()
        name = Q_AGENTS[q] + (", learning online" if online else "")
        profit = [f"{claims.TABLE_2[q]:{PROFIT}}", spread(profits(agent), PROFIT)]
        reward = f"{one_share_reward(agent.traded.wealth, closes):z.2f}"
        steps = f"{agent.settings['steps']:,}"
        rows.append([name, runs.window(market), steps, *profit, claims.TABLE_2_REWARDS[q], reward])
    held = runs.market("google").baselines["buy_and_hold"].wealth
    profit = ["", f"{held[-1] / STARTING_WEALTH - 1:{PROFIT}}"]
    rows.append(["Buy and hold", "", "", *profit, "", f"{one_share_reward(held, closes):z.2f}"])
    header = ["Agent", "Window", "Steps", "Paper's profit", "Ours", "Paper's reward", "Ours"]
    return _table(header, rows)


def _every_run(runs: Runs) -> str:
    rows = []
    for market, scores in _markets(runs).items():
        passive = scores.baselines[scores.passive].metrics["final_wealth"] / STARTING_WEALTH - 1
        where = [f"`{market}`", f"{scores.times[0][:10]} to {scores.times[-1][:10]}"]
        for name, agent in scores.learners.items():
            verdict = wording.verdict(agent.verdict.outcome).text
            if agent.disguise:
                verdict += f" ({wording.really(agent)})"
            ours = spread(profits(agent), PROFIT)
            rows.append([*where, f"`{name}`", ours, f"{passive:{PROFIT}}", verdict])
            where = ["", ""]
    return _table(["Market", "Test period", "Agent", "Profit", "Benchmark's", "Verdict"], rows)


def _markets(runs: Runs) -> dict[str, Trading]:
    return {name: r.scores for name, r in runs.results.items() if isinstance(r.scores, Trading)}


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
