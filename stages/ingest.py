"""Read every market's source into a table of quotes, faults and all."""

from tapereader.errors import about
from tapereader.params.sources import SourceParams
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.declaration import Fingerprinted, Output, Stage
from tapereader.prices.sources import load_quotes, local_files
from tapereader.storage import replacing

STAGE = Stage(writes=[Output(paths.RAW)])


def fingerprinted(params: Params) -> Fingerprinted:
    markets = params.price_markets
    return Fingerprinted(
        {
            name: [
                own.part(SourceParams),
                own.features.extra,
                own.context_symbols,
                own.benchmark_symbols,
            ]
            for name, own in markets.items()
        },
        files=[file for own in markets.values() for file in local_files(own, paths.STORE)],
        packages=["prices"],
        libraries=sorted({name for own in markets.values() for name in own.provider.packages}),
    )


def run(params: Params) -> None:
    for name, market in params.price_markets.items():
        with about(f"markets.{name}"), replacing(paths.raw(name)) as draft:
            load_quotes(market, paths.STORE, market.features.extra).to_parquet(draft, index=False)
