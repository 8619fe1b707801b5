"""Turn every market's clean bars into the channels that agents see."""

from tapereader.errors import about
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.declaration import Fingerprinted, Output, Stage
from tapereader.storage import replacing

STAGE = Stage(reads=[paths.CLEAN], writes=[Output(paths.FEATURES)])


def fingerprinted(params: Params) -> Fingerprinted:
    features = {name: market.features for name, market in params.price_markets.items()}
    functions = [function for own in features.values() for function in own.functions]
    return Fingerprinted(features, plugins=functions)


def run(params: Params) -> None:
    import numpy as np

    from tapereader.features.channels import compute_channels
    from tapereader.pipeline.loading import load_panel

    for name, market in params.price_markets.items():
        with about(f"markets.{name}"), replacing(paths.channels(name)) as draft:
            np.save(draft, compute_channels(load_panel(name), market.features))
