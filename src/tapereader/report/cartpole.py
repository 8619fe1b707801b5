"""What the report says of CartPole, which checks that the Q agents can learn."""

from typing import Any

from tapereader.evaluation.results import CartPole
from tapereader.report import charts, wording
from tapereader.report.blocks import Section, Table
from tapereader.report.sections import learning, verdict
from tapereader.report.study import Scored
from tapereader.report.wording import money

SOLVED = 475
"""The mean return at which Gymnasium counts CartPole-v1 as solved."""
SETTING = (
    "A check that the agents can learn, on Gymnasium's own CartPole-v1. Figures are the median "
    f"seed's, and a mean return of {SOLVED} solves it."
)
CURVES = {
    "Without exploring": ("validation", "Mean return"),
    "While training": ("train_reward", "Mean return"),
}


def sentence(scores: CartPole) -> str:
    solved = sum(agent.mean_return.median >= SOLVED for agent in scores.agents.values())
    verb = "solves" if solved == 1 else "solve"
    return f"{solved} of {wording.count(len(scores.agents), 'agent')} {verb} CartPole."


def table(task: Scored[CartPole]) -> Table:
    rows = [
        (wording.named(task, name), money(one.mean_return.median), money(one.best_of_5.median))
        for name, one in task.scores.agents.items()
    ]
    return Table(["Agent", "Mean return", "Best of 5"], rows)


def metrics(scores: CartPole) -> dict[str, dict[str, Any]]:
    return {
        name: {"mean_return": round(one.mean_return.median, 2), "best_of_5": one.best_of_5.median}
        for name, one in scores.agents.items()
    }


def sections(task: Scored[CartPole]) -> list[Section | None]:
    returns = {name: agent.mean_return for name, agent in task.scores.agents.items()}
    x = charts.axis("Mean return", ".1f", range=[0, 520])
    chart = verdict.dots(task, returns, x, SOLVED, "solved")
    return [
        verdict.seeds_section(task, {"": chart}, {n: one.values for n, one in returns.items()}),
        learning.learning_curves(task, CURVES),
        learning.exploration_by(task, returns, "Mean return"),
    ]
