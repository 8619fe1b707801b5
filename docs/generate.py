"""`make docs`: write params.md from the settings classes, and the README's results from metrics."""

import json
import re
from pathlib import Path
from typing import Literal, get_args, get_origin

from tapereader.agents.algorithms.q_params import CARTPOLE_PRESET
from tapereader.params import agents, limits, markets, schedule, sources, strategies

ROOT = Path(__file__).parents[1]
INTRODUCTION = """# Params

`params.yaml` has the tables `markets`, `agents` and `runs`, and optionally `schedule`. A run is
`NAME: {market: MARKET, agent: AGENT}`. Keep dates and tickers in quotes. An unknown key or a bad
value is refused before any work, with a near match or the choices.
Names may not differ only by case.

A setting that cannot apply is refused too, unless it is at its default: `interval` on a file,
`history` with one fold, or `temperature` without Boltzmann exploration. A long-only portfolio
refuses `shorts: true`. The report lists only the settings in force.

`dvc exp run -S markets.amd.cost=0.001` changes a key that is in the file. For one left at
its default, write `-S ++markets.amd.fill=close`.

`make docs` writes this page from the settings classes.
"""
SECTIONS = {
    "A market: prices": sources.SourceParams,
    "A market: rules": markets.Rules,
    "`limits`": limits.Limits,
    "A market: test and validation": markets.SplitParams,
    "A market: scoring": markets.MarketParams,
    "`features`": markets.FeatureParams,
    "An entry of `agents` that is [a rule](rules.md)": strategies.RuleParams,
    "One that is a file of weights": strategies.WeightsParams,
    "`columns`": sources.Columns,
    "An entry of `splits`, or without `ratio` of `accept`": sources.Split,
    "An entry of `files`": sources.PinnedFile,
    "`simulation`": sources.Simulation,
    "`schedule`": schedule.ScheduleParams,
}


def params_page():
    parts = [INTRODUCTION]
    for title, kind in SECTIONS.items():
        bases = [base for base in kind.__mro__[1:] if base in SECTIONS.values()]
        listed = {name for base in bases for name in base.model_fields}
        rows = [
            [f"`{name}`", _default(field), _meaning(field)]
            for name, field in kind.model_fields.items()
            if name not in listed
        ]
        parts.append(f"## {title}\n\n{_table(['Key', 'Default', 'Meaning'], rows)}\n")
    parts.append(f"## An agent\n\n{_table(['Key', 'Default', 'Meaning'], _agent_rows())}\n")
    preset = ", ".join(f"`{k}: {json.dumps(v)}`" for k, v in CARTPOLE_PRESET.items())
    return "\n".join([*parts, f"`preset: cartpole` changes the defaults to {preset}.\n"])


def with_results(readme, metrics):
    """For each market: its passive benchmark, its agents and their verdicts."""
    rows = []
    for market, figures in metrics.items():
        scored = {name: own for name, own in figures.items() if "verdict" in own}
        if not scored:
            continue
        passive = next(name for name, own in figures.items() if own.get("benchmark"))
        agents_ = ", ".join(f"`{n}` {own['final_wealth']:,.0f}" for n, own in scored.items())
        verdicts = [own["verdict"] for own in scored.values()]
        tally = ", ".join(f"{verdicts.count(one)} `{one}`" for one in dict.fromkeys(verdicts))
        benchmark = f"`{passive}` {figures[passive]['final_wealth']:,.0f}"
        rows.append([f"`{market}`", benchmark, agents_, tally])
    table = _table(["Market", "Benchmark", "Agents", "Verdicts"], rows)
    return re.sub(r"(?s)(?<=<!-- results -->\n).*(?=<!-- /results -->)", f"{table}\n", readme)


def _agent_rows():
    owners = {}
    for algorithm in agents.ALGORITHMS:
        for name, field in agents.load_algorithm(algorithm).Settings.model_fields.items():
            owners.setdefault(name, {})[algorithm] = field
    for name, fields in owners.items():
        by_default = {}
        for algorithm, field in fields.items():
            by_default.setdefault(_default(field), {})[_family(algorithm)] = None
        defaults = "; ".join(f"{value} ({', '.join(who)})" for value, who in by_default.items())
        if len(by_default) == 1 and len(fields) == len(agents.ALGORITHMS):
            [defaults] = by_default
        described = [agents.AgentParams.model_fields.get(name), *fields.values()]
        meanings = dict.fromkeys(_meaning(f) for f in described if f and f.description)
        yield [f"`{name}`", defaults, max(meanings, key=len)]


def _family(algorithm):
    return "Q agents" if agents.load_algorithm(algorithm).Settings.single_asset else algorithm


def _default(field):
    if field.is_required():
        return "required"
    return (
        ""
        if field.default_factory or field.default in (None, ())
        else f"`{json.dumps(field.default)}`"
    )


def _meaning(field):
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    listing = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
    return " ".join(field.description.split()) + listing


def _table(headings, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


if __name__ == "__main__":
    (ROOT / "docs/params.md").write_text(params_page())
    readme, metrics = ROOT / "README.md", json.loads((ROOT / "reports/metrics.json").read_text())
    readme.write_text(with_results(readme.read_text(), metrics))
