"""The answer as a notebook shows it: light, with no script, so that it survives being shared."""

from base64 import b64encode

from tapereader.report import figures, wording
from tapereader.report.answers import answers
from tapereader.report.page import template
from tapereader.report.study import Study


def render(study: Study) -> str:
    details = {
        market.name: [
            f"{wording.agent_answer(market.scores, name)} "
            f"{wording.agent_caveats(market.scores, agent)}"
            for name, agent in market.scores.agents.items()
        ]
        for market in study.markets
    }
    images = {name: b64encode(png).decode() for name, png in figures.draw(study).items()}
    return template("notebook.html").render(answers=answers(study), details=details, images=images)
