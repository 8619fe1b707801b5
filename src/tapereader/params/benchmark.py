"""A market's `benchmark`, as far as it can be checked without the prices."""

from collections.abc import Mapping
from math import isfinite
from numbers import Real
from typing import Annotated, Any

from pydantic import BeforeValidator

from tapereader.errors import TapereaderError
from tapereader.params.baselines import BASELINES

MAX_GROSS = 5
"""Fixed weights that come to more were meant as percentages."""
_EXAMPLE = "such as {SPY: 0.6, AGG: 0.4}"


def _well_formed(given: Any) -> Any:
    if isinstance(given, str):
        return given.strip()
    if isinstance(given, int) and not isinstance(given, bool):
        raise TapereaderError(f"{given} was not read as text. Put the symbol in quotes.")
    if hasattr(given, "to_dict"):  # A series. pandas is slow to import.
        given = given.to_dict()
    if not isinstance(given, Mapping):
        raise TapereaderError(f"give a baseline, a symbol, or weights {_EXAMPLE}.")
    for symbol, weight in given.items():
        if not isinstance(symbol, str):
            raise TapereaderError(f"{symbol} was not read as text. Put the symbol in quotes.")
        if isinstance(weight, bool) or not isinstance(weight, Real) or not isfinite(weight):
            raise TapereaderError(f"{symbol} has {weight!r}. Give shares of wealth, {_EXAMPLE}.")
    if not (gross := sum(map(abs, given.values()))):
        raise TapereaderError(f"it holds nothing. Write `cash`, or weights {_EXAMPLE}.")
    if gross > MAX_GROSS:
        raise TapereaderError(
            f"the weights come to {gross:g} times wealth. Give shares of it, {_EXAMPLE}."
        )
    return given


Benchmark = Annotated[str | dict[str, float], BeforeValidator(_well_formed)]


def baseline_named(given: str) -> str | None:
    name = given.lower().replace("-", "_")
    return name if name in BASELINES else None


def symbols_in(given: Benchmark | None) -> list[str]:
    """The names that can only be symbols."""
    if isinstance(given, str):
        return [] if baseline_named(given) else [given]
    return [name for name in given or () if name.lower() != "cash"]
