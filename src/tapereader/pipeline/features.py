"""Turn every market's clean bars into the channels that agents see."""

import numpy as np

from tapereader.errors import about
from tapereader.features.channels import compute_channels
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.loading import load_panel
from tapereader.storage import replacing


def run(params: Params, item: str) -> None:
    for name, market in params.markets.items():
        channels = np.empty(0)
        if market.has_prices:
            with about(f"markets.{name}"):
                channels = compute_channels(load_panel(name), market.features)
        with replacing(paths.channels(name)) as draft:
            np.save(draft, channels)
