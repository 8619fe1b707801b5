"""Inputs from outside the prices. Each becomes a column of the panel, as an `extra` one is.

A table of several values gives a column for each, named `input.heading`.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError, about, suggest
from tapereader.params.inputs import Frame, is_symbol
from tapereader.params.markets import FeatureParams
from tapereader.params.sources import Spelling
from tapereader.prices.dated import read_dated
from tapereader.prices.findings import moment
from tapereader.prices.panel import Panel, carry_forward
from tapereader.storage import typed_path

MAX_SERIES = 64


def named_input(panel: Panel, features: FeatureParams, name: str) -> np.ndarray | None:
    """(bars, assets): the values of a file, of one of its columns or of an `extra` column.

    They are as written, and NaN while unknown. None if no input has that name.
    """
    wanted = name.casefold()
    for column in features.extra:
        if column.casefold() == wanted and column in panel.columns:
            return carry_forward(panel.columns[column])
    panel = with_files(panel, features)
    columns = {column.casefold(): column for column in columns_of(panel, features.files)}
    found = [wanted] if wanted in columns else [c for c in columns if c.endswith(f".{wanted}")]
    return panel.columns[columns[found[0]]] if found else None


def columns_of(panel: Panel, inputs: Iterable[str]) -> list[str]:
    """The panel's columns that hold these inputs."""
    return [
        column
        for name in inputs
        for column in sorted(panel.columns, key=str.casefold)
        if column == name or (name not in panel.columns and column.startswith(f"{name}."))
    ]


def with_files(panel: Panel, features: FeatureParams, spelling: Spelling | None = None) -> Panel:
    """The panel, with the columns of those tables of `files` and `context` that it lacks."""
    columns: dict[str, np.ndarray] = {}
    for key, inputs in (("files", features.files), ("context", features.context)):
        for name, entry in inputs.items():
            if not columns_of(panel, [name]) and (key == "files" or not is_symbol(entry)):
                with about(f"features.{key}"):
                    table = _read(name, entry, panel, spelling)
                    with about(name):
                        own = _by_asset(table, panel) if key == "files" else _series(table)
                        columns |= as_columns(name, own, panel)
    return replace(panel, columns=panel.columns | columns) if columns else panel


def as_columns(name: str, values: dict[str, np.ndarray], panel: Panel) -> dict[str, np.ndarray]:
    """`values` are by heading, each of shape (bars, assets) or (bars, 1)."""
    if len(values) > MAX_SERIES:
        raise TapereaderError(f"it has {len(values):,} series, over the limit of {MAX_SERIES}.")
    if all(np.isnan(own).all() for own in values.values()):
        first, last = map(moment, panel.timestamps[[0, -1]])
        raise TapereaderError(f"it has no value for any bar from {first} to {last}.")
    return {
        f"{name}.{heading}" if len(values) > 1 else name: np.broadcast_to(own, panel.quoted.shape)
        for heading, own in values.items()
    }


def _read(name: str, entry: str, panel: Panel, spelling: Spelling | None) -> pd.DataFrame:
    if entry == Frame.NAME and not isinstance(entry, Frame):
        raise TapereaderError(
            f"'{name}' was a data frame, which is not saved. Give it again, as in "
            f'features={{"files": {{"{name}": frame}}}} or under "context".'
        )
    source = entry.table if isinstance(entry, Frame) else typed_path(entry)
    return read_dated(source, panel, spelling, expire=True)


def _series(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Every column as a series of its own, the same for all assets."""
    if table.columns.nlevels > 1:
        one_value = len(table.columns.unique(0)) == 1
        table = (
            table.droplevel(0, axis=1)
            if one_value
            else table.set_axis(table.columns.map(".".join), axis=1)
        )
    return {heading: own.to_numpy()[:, None] for heading, own in table.items()}


def _by_asset(table: pd.DataFrame, panel: Panel) -> dict[str, np.ndarray]:
    """The file may have more symbols than the market, or fewer."""
    symbols = [symbol.casefold() for symbol in panel.symbols]
    theirs = table.columns.get_level_values(-1)
    if not theirs.str.casefold().isin(symbols).any():
        if len(theirs.unique()) == 1 and (table.columns.nlevels == 1 or len(symbols) == 1):
            return _series(table)
        raise TapereaderError(
            f"it has none of the market's symbols, such as {panel.symbols[0]}. "
            f"{suggest(panel.symbols[0], theirs)} Series that are the same for all assets go in "
            "`context`, or each in a file of its own."
        )
    parts = (
        {"": table}
        if table.columns.nlevels == 1
        else {h: table[h] for h in table.columns.unique(0)}
    )
    return {
        heading: own.rename(columns=str.casefold).reindex(columns=symbols).to_numpy()
        for heading, own in parts.items()
    }
