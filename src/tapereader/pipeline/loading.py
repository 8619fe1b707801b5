"""A market as the earlier stages left it on disk."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tapereader.archive import read_archive, write_archive
from tapereader.features.files import columns_of
from tapereader.features.folds import Fold
from tapereader.market.market import Market
from tapereader.params.markets import FeatureParams, MarketParams, Rules
from tapereader.pipeline import paths
from tapereader.prices.bars import VALUES
from tapereader.prices.panel import Clock, Panel
from tapereader.storage import read_json

_BENCHMARK = "benchmark."


def save_inputs(name: str, panel: Panel, features: FeatureParams) -> None:
    """The panel's outside inputs, as they stood at each bar, and its benchmark's own prices."""
    names = columns_of(panel, features.outside)
    if not names and panel.benchmark is None:
        paths.inputs(name).unlink(missing_ok=True)
        return
    columns = (panel.columns[own] for own in names)
    # A series that all assets share is a view of one column.
    arrays = {str(at): own if own.strides[1] else own[:, :1] for at, own in enumerate(columns)}
    header: dict[str, Any] = {"names": names}
    if (held := panel.benchmark) is not None:
        factors = held.value_factors, held.quote_factors
        header["benchmark"] = [held.symbols, held.clock.exchange, *factors]
        arrays |= {_BENCHMARK + key: values for key, values in held.columns.items()}
    write_archive(paths.inputs(name), header, arrays)


def load_panel(name: str) -> Panel:
    panel = Panel.from_bars(pd.read_parquet(paths.clean(name)))
    if not paths.inputs(name).is_file():
        return panel
    header, arrays = read_archive(paths.inputs(name))
    inputs = {
        own: np.broadcast_to(arrays[str(at)], panel.quoted.shape)
        for at, own in enumerate(header["names"])
    }
    if "benchmark" in header:
        symbols, exchange, *factors = header["benchmark"]
        prices = {key: arrays[_BENCHMARK + key] for key in VALUES}
        held = Panel(panel.timestamps, tuple(symbols), prices, panel.utc, Clock(exchange), *factors)
        panel = replace(panel, benchmark=held)
    return replace(panel, columns=panel.columns | inputs)


def load_market(name: str, settings: MarketParams) -> Market:
    return Market(
        load_panel(name),
        settings.part(Rules),
        settings.features,
        np.load(paths.channels(name)),
        tuple(map(Fold.from_json, read_json(paths.folds(name)))),
    )
