"""The markets of a ready-made study, fitted to the user's prices and choices."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from tapereader.errors import TapereaderError
from tapereader.params.inputs import TRENDS
from tapereader.params.markets import Rules
from tapereader.scaffold.choices import Choices, quoted, seen_from, survey

WALKING_TEST = "50%"
"""The test period of a study that walks forward through the user's own prices."""


def adapt_markets(document: Any, choices: Choices, folder: Path) -> None:
    if choices.symbols:
        raise TapereaderError(f"The {choices.study} study has its own symbols. Drop --symbols.")
    markets = [own for own in document["markets"].values() if own["source"] != "cartpole"]
    test = choices.market.get("test", "")
    fitting = [_can_test_from({**market, **choices.market}, test) for market in markets]
    if not any(fitting):
        raise TapereaderError(f"No market of the {choices.study} study has prices around {test}.")
    for market, fits in zip(markets, fitting, strict=True):
        own = {} if fits else {"test": market["test"]}
        market.update(quoted(choices.market | own))
        if market["source"] == "url" and choices.prices:
            market.insert(1, "path", quoted(seen_from(folder, choices.prices)))


def _can_test_from(market: dict[str, Any], test: str) -> bool:
    """A span suits any market, and a date only those whose own dates lie on both sides of it."""
    if not re.match(r"\d{4}-", test):
        return True
    is_within = market.get("start", "") < test < market.get("end", "9999")
    return is_within and market["source"] != "simulated"


def adapt_futures(document: Any, choices: Choices, folder: Path) -> None:
    from tapereader.prices.instruments import read_instruments

    closes, instruments, carry = _futures_files(choices.prices)
    market = document["markets"]["futures"]
    _take_prices(market, replace(choices, prices=closes), folder)
    read_instruments(Rules.parse({"instruments": instruments}), tuple(market["symbols"]))
    market["instruments"] = quoted(seen_from(folder, instruments))
    if carry:
        market["features"]["files"]["carry"] = quoted(seen_from(folder, carry))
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


def adapt_funds(document: Any, choices: Choices, folder: Path) -> None:
    market = document["markets"]["etfs"]
    if choices.prices:
        del market["start"]
        _take_prices(market, choices, folder)
    else:
        market.update(quoted(choices.market | {"symbols": choices.symbols or [*market["symbols"]]}))
    limits = market["limits"]  # A few funds must each be allowed more, to reach the risk target.
    limits["max_weight"] = max(
        limits["max_weight"], round(limits["gross"] / len(market["symbols"]), 2)
    )


def _take_prices(market: Any, choices: Choices, folder: Path) -> None:
    """The user's prices in a ready-made market, with their symbols and first test date pinned."""
    given = {"test": WALKING_TEST} | choices.market
    found, history = survey(replace(choices, market=given), folder)
    _fit_features(market["features"], history)
    for key, value in quoted(given | found).items():
        if key in market:
            market[key] = value
        else:
            market.insert(list(market).index("source") + 1, key, value)


def _fit_features(features: Any, history: int) -> None:
    """A slow feature must have values on most of the `history` bars before the test."""
    longest = history // 2
    features["horizons"][:] = [bars for bars in features["horizons"] if bars <= longest]
    if len(trends := [list(pair) for pair in TRENDS if pair[1] <= longest]) < len(TRENDS):
        features["trend"] = quoted(trends)
