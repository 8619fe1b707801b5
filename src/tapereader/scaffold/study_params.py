"""The params.yaml of a new study, from a ready-made one and the user's choices."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from tapereader.errors import TapereaderError, suggest
from tapereader.params.agents import ALGORITHMS, load_algorithm
from tapereader.params.markets import MarketParams
from tapereader.params.sources import SourceParams
from tapereader.params.study import load_document

TEMPLATES = Path(__file__).parents[1] / "templates"
YEARS_FOR_A_TEST_YEAR = 4
"""With fewer years of prices than this, the test period is their last 10% and not a year."""


@dataclass(frozen=True)
class Choices:
    study: str = "default"
    prices: Path | None = None
    symbols: list[str] = field(default_factory=list)
    agents: list[str] = field(default_factory=list)
    seeds: int | None = None
    market: dict[str, Any] = field(default_factory=dict)
    """Keys to set on every market that has prices."""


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
        _adapt_markets(document, choices, folder)
    used = {run["agent"] for run in document["runs"].values()}
    for name, agent in list(document["agents"].items()):
        if name not in used:
            del document["agents"][name]
        elif choices.seeds is not None:
            agent["seeds"] = choices.seeds
    return document


def _adapt_markets(document: Any, choices: Choices, folder: Path) -> None:
    if choices.symbols:
        raise TapereaderError(f"The {choices.study} study has its own symbols. Drop --symbols.")
    for market in document["markets"].values():
        if market["source"] != "cartpole":
            market.update(_quoted(choices.market))
        if market["source"] == "url" and choices.prices:
            market.insert(1, "path", _quoted(_seen_from(folder, choices.prices)))
    for name, run in list(document["runs"].items()):
        if choices.agents and document["agents"][run["agent"]]["algorithm"] not in choices.agents:
            del document["runs"][name]
    if not document["runs"]:
        raise TapereaderError(
            f"The {choices.study} study has no run of {' or '.join(choices.agents)}."
        )


def _trade_own_market(document: Any, choices: Choices, folder: Path) -> None:
    market = _survey(choices, folder) if choices.prices else _from_vendor(choices)
    market |= {key: MarketParams.model_fields[key].default for key in ("cost", "fill")}
    market |= {key: value for key, value in choices.market.items() if key != "test"}
    name, is_single = "portfolio", len(market["symbols"]) == 1
    if is_single:
        name = re.sub(r"[^a-z0-9]+", "_", market["symbols"][0].lower()).strip("_")[:40] or "asset"
    suited = [one for one in ALGORITHMS if load_algorithm(one).Settings.single_asset == is_single]
    runs = {
        f"{name}-{agent}": CommentedMap(market=name, agent=agent)
        for agent in choices.agents or suited
    }
    for run in runs.values():
        run.fa.set_flow_style()
        document["agents"].setdefault(run["agent"], {"algorithm": run["agent"]})
    for table, entries in {"markets": {name: _quoted(market)}, "runs": runs}.items():
        document[table] = CommentedMap(entries)


def _survey(choices: Choices, folder: Path) -> dict[str, Any]:
    """Read the user's prices, to name their symbols and to pin the first test date."""
    import pandas as pd

    from tapereader.features.folds import first_test_bar
    from tapereader.prices.api import read_prices

    assert choices.prices is not None
    given = MarketParams.parse({"source": "file", "path": str(choices.prices)} | choices.market)
    source = {key: own for key, own in choices.market.items() if key in SourceParams.model_fields}
    # Raw, because a split that needs declaring is for `validate` to name, once params exist.
    bars = read_prices(choices.prices, symbols=choices.symbols, raw=True, **source)
    times = pd.DatetimeIndex(bars["timestamp"].unique())
    is_long = (times[-1] - times[0]).days > 365 * YEARS_FOR_A_TEST_YEAR
    test = given.test if "test" in choices.market else "1y" if is_long else "10%"
    first = first_test_bar(times, test)
    if not 0 < first < len(times):
        raise TapereaderError(
            f"--test {test} leaves nothing on one side of the split: the prices are "
            f"{len(times):,} bars from {times[0].date()} to {times[-1].date()}."
        )
    return {
        "source": "file",
        "path": _seen_from(folder, choices.prices),
        "symbols": sorted(bars["symbol"].unique()),
        "test": str(times[first]).removesuffix(" 00:00:00"),
    }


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


def _seen_from(folder: Path, prices: Path) -> str:
    if not prices.exists():
        raise TapereaderError(f"There is no {prices}.")
    prices, folder = prices.resolve(), folder.resolve()
    return (prices.relative_to(folder) if prices.is_relative_to(folder) else prices).as_posix()


def _quoted(value: Any) -> Any:
    """Quotes keep a date or the ticker 000001 as text."""
    if isinstance(value, dict):
        return {key: _quoted(own) for key, own in value.items()}
    if isinstance(value, list):
        items = CommentedSeq(map(_quoted, value))
        items.fa.set_flow_style()
        return items
    return DoubleQuotedScalarString(value) if isinstance(value, str) else value
