"""What the results rest on: the data, the params and the software."""

import platform
from importlib.metadata import version
from io import StringIO

from ruamel.yaml import YAML

from tapereader.evaluation.results import Trading
from tapereader.params.idle import in_force
from tapereader.report.blocks import Section, Table
from tapereader.report.study import Scored, Study
from tapereader.report.wording import count

MAX_FINDINGS = 25
PACKAGES = (
    *("tapereader", "tensorflow", "numpy", "pandas", "scikit-learn", "skfolio", "arch"),
    *("gymnasium", "dvc"),
)


def findings(market: Scored[Trading]) -> Section:
    found = sorted(market.findings, key=lambda finding: finding.severity != "warning")
    if not found:
        return Section("Data findings", "The checks on these prices found nothing to report.")
    rows = [
        (one.severity, " ".join(filter(None, [one.symbol, one.timestamp])), one.message)
        for one in found[:MAX_FINDINGS]
    ]
    lead = f"The checks on these prices made {count(len(found), 'finding')}."
    if len(found) > MAX_FINDINGS:
        lead += f" These are the first {MAX_FINDINGS}. A study has them all in data/clean."
    table = Table(["Severity", "Where", "What"], rows, text_columns=3)
    return Section("Data findings", lead, table=table)


def params(study: Study) -> Section:
    # The schedule changes no result, and its webhook address is a secret.
    given = study.params
    assets = {market.name: len(market.scores.symbols) for market in study.markets}
    names = {*assets, *(market.name for market in study.cartpoles)}
    trained = {run.agent for run in given.runs.values()}
    tables = {
        "markets": {
            name: in_force(market, assets.get(name))
            for name, market in given.markets.items()
            if name in names
        },
        "agents": {name: in_force(own) for name, own in given.agents.items() if name in trained},
        "runs": {name: run.model_dump() for name, run in given.runs.items()},
    }
    yaml, text = YAML(typ="safe"), StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(tables, text)
    lead = "Every setting behind these results, defaults included."
    return Section("Params", lead, listing=text.getvalue())


def versions(study: Study) -> Section:
    installed = [f"{name} {version(name)}" for name in PACKAGES]
    return Section("Versions", ", ".join([*installed, f"Python {platform.python_version()}."]))
