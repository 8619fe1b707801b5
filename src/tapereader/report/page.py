"""The report: one HTML file that needs nothing else to open."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from tapereader.report import cartpole, wording
from tapereader.report.answers import answers
from tapereader.report.blocks import Section
from tapereader.report.sections import (
    behaviour,
    learning,
    mandate,
    performance,
    provenance,
    signals,
    stress,
    verdict,
)
from tapereader.report.study import Study

FOR_A_MARKET = (
    verdict.verdicts,
    signals.next_positions,
    performance.wealth,
    verdict.edge,
    verdict.trading_seeds,
    performance.metrics,
    mandate.mandate,
    mandate.exposure,
    mandate.groups,
    behaviour.trades,
    behaviour.weights,
    performance.drawdowns,
    learning.learning_curves,
    stress.cost_curve,
    stress.stress_tests,
    learning.exploration,
    signals.forward_record,
    provenance.findings,
)
FOR_THE_STUDY = (provenance.params, provenance.versions)


class Chapter(NamedTuple):
    anchor: str
    title: str
    lead: str
    sections: list[Section]


def render(study: Study) -> str:
    found = {answer.name: answer for answer in answers(study)}

    def chapter(name: str, sections: Iterable[Section | None]) -> Chapter:
        title, setting = found[name].title, found[name].setting
        return Chapter(f"market-{name}", title, setting, list(filter(None, sections)))

    about = [write(study) for write in FOR_THE_STUDY]
    chapters = [
        *(chapter(one.name, (write(one) for write in FOR_A_MARKET)) for one in study.markets),
        *(chapter(one.name, cartpole.sections(one)) for one in study.cartpoles),
        Chapter("about", "Behind this report", "", list(filter(None, about))),
    ]
    charts = [list(s.views.values()) for one in chapters for s in one.sections if s.views]
    return template("page.html").render(
        headlines=wording.study_answer(study),
        answers=found.values(),
        chapters=chapters,
        charts=_chart_data(charts),
        plotly=Markup(get_plotlyjs()),
    )


def template(name: str) -> Template:
    return Environment(
        loader=PackageLoader("tapereader.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template(name)


def _chart_data(charts: Any) -> Markup:
    """JSON for a script element. Views share most of their arrays, so each is written once."""
    arrays: dict[str, int] = {}

    def dumps(value: Any) -> str:
        return json.dumps(value, separators=(",", ":"), allow_nan=False, default=refer)

    def refer(array: np.ndarray) -> dict[str, int]:
        return {"shared": arrays.setdefault(dumps(array.tolist()), len(arrays))}

    text = f'{{"charts":{dumps(charts)},"arrays":[{",".join(arrays)}]}}'
    return Markup(text.replace("<", "\\u003c"))
