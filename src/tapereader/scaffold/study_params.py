"""The params.yaml of a new study, from a ready-made one and the user's choices."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from tapereader.errors import TapereaderError, suggest
from tapereader.params.agents import ALGORITHMS, load_algorithm
from tapereader.params.inputs import TRENDS
from tapereader.params.markets import MarketParams, Rules
from tapereader.params.sources import SourceParams
from tapereader.params.study import load_document

TEMPLATES = Path(__file__).parents[1] / "templates"
YEARS_FOR_A_TEST_YEAR = 4
"""With fewer years of prices than this, the test period is their last 10% and not a year."""
WALKING_TEST = "50%"
"""The test period of a study that walks forward through the user's own prices."""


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
        adapt = {"futures": _adapt_futures, "etfs": _adapt_funds}.get(choices.study, _adapt_markets)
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


def _adapt_markets(document: Any, choices: Choices, folder: Path) -> None:
    if choices.symbols:
        raise TapereaderError(f"The {choices.study} study has its own symbols. Drop --symbols.")
    markets = [own for own in document["markets"].values() if own["source"] != "cartpole"]
    test = choices.market.get("test", "")
    fitting = [_can_test_from({**market, **choices.market}, test) for market in markets]
    if not any(fitting):
        raise TapereaderError(f"No market of the {choices.study} study has prices around {test}.")
    for market, fits in zip(markets, fitting, strict=True):
        own = {} if fits else {"test": market["test"]}
        market.update(_quoted(choices.market | own))
        if market["source"] == "url" and choices.prices:
            market.insert(1, "path", _quoted(_seen_from(folder, choices.prices)))


def _can_test_from(market: dict[str, Any], test: str) -> bool:
    """A span suits any market, and a date only those whose own dates lie on both sides of it."""
    if not re.match(r"\d{4}-", test):
        return True
    is_within = market.get("start", "") < test < market.get("end", "9999")
    return is_within and market["source"] != "simulated"


def _adapt_futures(document: Any, choices: Choices, folder: Path) -> None:
    from tapereader.prices.instruments import read_instruments

    closes, instruments, carry = _futures_files(choices.prices)
    market = document["markets"]["futures"]
    _take_prices(market, replace(choices, prices=closes), folder)
    read_instruments(Rules.parse({"instruments": instruments}), tuple(market["symbols"]))
    market["instruments"] = _quoted(_seen_from(folder, instruments))
    if carry:
        market["features"]["files"]["carry"] = _quoted(_seen_from(folder, carry))
    else:
        del market["features"]["files"], document["runs"]["futures-carry"]
        market["baselines"].remove("carry")


def _futures_files(folder: Path | None) -> tuple[Path, Path, Path | None]:
    """Each may be in any format that is read, as closes.xlsx or carry.csv.gz is."""
    from tapereader.prices.files import price_files

    usage = (
        "The futures study takes --prices FOLDER, with closes.csv, instruments.csv and perhaps "
        "carry.csv in it. docs/futures.md says how to make them."
    )
    if folder is None or not folder.is_dir():
        raise TapereaderError(f"{folder} is no folder. {usage}" if folder else usage)
    found: dict[str, Path] = {}
    for file in price_files(folder):
        name = file.name.partition(".")[0].lower()
        if name in ("closes", "instruments", "carry") and found.setdefault(name, file) != file:
            raise TapereaderError(
                f"{folder} has both {found[name].name} and {file.name}. Keep one."
            )
    if missing := [f"{name}.csv" for name in ("closes", "instruments") if name not in found]:
        raise TapereaderError(f"{folder} has no {' or '.join(missing)}. {usage}")
    return found["closes"], found["instruments"], found.get("carry")


def _adapt_funds(document: Any, choices: Choices, folder: Path) -> None:
    market = document["markets"]["etfs"]
    if choices.prices:
        del market["start"]
        _take_prices(market, choices, folder)
    else:
        market.update(
            _quoted(choices.market | {"symbols": choices.symbols or [*market["symbols"]]})
        )
    limits = market["limits"]  # A few funds must each be allowed more, to reach the risk target.
    limits["max_weight"] = max(
        limits["max_weight"], round(limits["gross"] / len(market["symbols"]), 2)
    )


def _take_prices(market: Any, choices: Choices, folder: Path) -> None:
    """The user's prices in a ready-made market, with their symbols and first test date pinned."""
    given = {"test": WALKING_TEST} | choices.market
    found, history = _survey(replace(choices, market=given), folder)
    _fit_features(market["features"], history)
    for key, value in _quoted(given | found).items():
        if key in market:
            market[key] = value
        else:
            market.insert(list(market).index("source") + 1, key, value)


def _fit_features(features: Any, history: int) -> None:
    """A slow feature must have values on most of the `history` bars before the test."""
    longest = history // 2
    features["horizons"][:] = [bars for bars in features["horizons"] if bars <= longest]
    if len(trends := [list(pair) for pair in TRENDS if pair[1] <= longest]) < len(TRENDS):
        features["trend"] = _quoted(trends)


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
    market = _survey(choices, folder)[0] if choices.prices else _from_vendor(choices)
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
    for table, entries in {"markets": {name: _quoted(market)}, "runs": runs}.items():
        document[table] = CommentedMap(entries)


def _survey(choices: Choices, folder: Path) -> tuple[dict[str, Any], int]:
    """A market with the prices' symbols and its first test date pinned, and the bars before it."""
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
    }, first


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
