"""What a user asks of a new study, and their prices as keys of its params."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from tapereader.errors import TapereaderError
from tapereader.params.markets import MarketParams
from tapereader.params.sources import SourceParams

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


def survey(choices: Choices, folder: Path) -> tuple[dict[str, Any], int]:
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
        "path": seen_from(folder, choices.prices),
        "symbols": sorted(bars["symbol"].unique()),
        "test": str(times[first]).removesuffix(" 00:00:00"),
    }, first


def seen_from(folder: Path, prices: Path) -> str:
    if not prices.exists():
        raise TapereaderError(f"There is no {prices}.")
    prices, folder = prices.resolve(), folder.resolve()
    return (prices.relative_to(folder) if prices.is_relative_to(folder) else prices).as_posix()


def quoted(value: Any) -> Any:
    """Quotes keep a date or the ticker 000001 as text."""
    if isinstance(value, dict):
        return {key: quoted(own) for key, own in value.items()}
    if isinstance(value, list):
        items = CommentedSeq(map(quoted, value))
        items.fa.set_flow_style()
        return items
    return DoubleQuotedScalarString(value) if isinstance(value, str) else value
