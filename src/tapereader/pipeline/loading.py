"""A market as the earlier stages left it on disk."""

import numpy as np
import pandas as pd

from tapereader.features.folds import Fold
from tapereader.market.market import Market
from tapereader.params.markets import MarketParams, Rules
from tapereader.pipeline import paths
from tapereader.prices.panel import Panel
from tapereader.storage import read_json


def load_panel(name: str) -> Panel:
    return Panel.from_bars(pd.read_parquet(paths.clean(name)))


def load_market(name: str, settings: MarketParams) -> Market:
    return Market(
        load_panel(name),
        settings.part(Rules),
        settings.features,
        np.load(paths.channels(name)),
        tuple(map(Fold.from_json, read_json(paths.folds(name)))),
    )
