"""The params.yaml of a new study, from a ready-made one and the user's choices."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap

from tapereader.errors import TapereaderError, suggest
from tapereader.params.agents import ALGORITHMS, load_algorithm
from tapereader.params.markets import MarketParams
from tapereader.params.study import load_document
from tapereader.scaffold.choices import Choices, quoted, survey
from tapereader.scaffold.ready_made import adapt_funds, adapt_futures, adapt_markets

TEMPLATES = Path(__file__).parents[1] / "templates"


def study_params(choices: Choices, folder: Path) -> Any:
    studies = {path.stem: path for path in (TEMPLATES / "studies").glob("*.yaml")}
    if choices.study not in studies:
        raise TapereaderError(
            f"There is no study '{choices.study}'. {suggest(choices.study, studies)}"
        )
    for name in choices.agents:
        if name not in ALGORITHMS:
            raise TapereaderError(f"There is no agent '{name}'. {suggest(name, ALGORITHMS)}")
    document = load_document(studies[choices.study])
    if choices.study == "default" and (choices.prices or choices.symbols):
        _trade_own_market(document, choices, folder)
    else:
        adapt = {"futures": adapt_futures, "etfs": adapt_funds}.get(choices.study, adapt_markets)
        adapt(document, choices, folder)
        _keep_chosen_agents(document, choices)
        for market in document["markets"].values():
            if len(market.get("symbols", ())) == 1:
                market.get("features", {}).pop("rank", None)
    used = {run["agent"] for run in document["runs"].values()}
    for name, agent in list(document["agents"].items()):
        if name not in used:
            del document["agents"][name]
        elif choices.seeds is not None and "algorithm" in agent:
            agent["seeds"] = choices.seeds
    return document


def _keep_chosen_agents(document: Any, choices: Choices) -> None:
    """Rules stay, since they are what an agent has to beat."""
    runs, agents = document["runs"], document["agents"]
    learners = {name: agents[run["agent"]].get("algorithm") for name, run in runs.items()}
    for name, algorithm in learners.items():
        if choices.agents and algorithm and algorithm not in choices.agents:
            del runs[name]
    market, *others = document["markets"]
    for agent in () if others else choices.agents:
        agents.setdefault(agent, _on_one_line(algorithm=agent))
        runs.setdefault(f"{market}-{agent}", _on_one_line(market=market, agent=agent))
    if not runs:
        raise TapereaderError(
            f"The {choices.study} study has no run of {' or '.join(choices.agents)}."
        )


def _on_one_line(**entries: str) -> CommentedMap:
    table = CommentedMap(entries)
    table.fa.set_flow_style()
    return table


def _trade_own_market(document: Any, choices: Choices, folder: Path) -> None:
    market = survey(choices, folder)[0] if choices.prices else _from_vendor(choices)
    market |= {key: MarketParams.model_fields[key].default for key in ("cost", "fill")}
    market |= {key: value for key, value in choices.market.items() if key != "test"}
    name, is_single = "portfolio", len(market["symbols"]) == 1
    if is_single:
        name = re.sub(r"[^a-z0-9]+", "_", market["symbols"][0].lower()).strip("_")[:40] or "asset"
    suited = [one for one in ALGORITHMS if load_algorithm(one).Settings.single_asset == is_single]
    runs = {
        f"{name}-{agent}": _on_one_line(market=name, agent=agent)
        for agent in choices.agents or suited
    }
    for run in runs.values():
        document["agents"].setdefault(run["agent"], {"algorithm": run["agent"]})
    for table, entries in {"markets": {name: quoted(market)}, "runs": runs}.items():
        document[table] = CommentedMap(entries)


def _from_vendor(choices: Choices) -> dict[str, Any]:
    """A span of time becomes a date. A share of bars must wait for the prices."""
    import pandas as pd

    from tapereader.features.folds import span_start

    market = {"source": "yahoo", "symbols": choices.symbols}
    given = MarketParams.parse(market | choices.market)
    if given.test[-1] not in "ymwd":
        return market | {"test": given.test}
    first = span_start(pd.Timestamp(given.end or "today"), given.test)
    return market | {"test": str(first.date()), "fallback_test": given.test}
