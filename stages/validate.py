"""Check, repair and adjust every market's quotes, and report all their faults at once.

Files of inputs, context and a benchmark's own prices are set against the bars here.
"""

from functools import partial

from tapereader.errors import TapereaderError
from tapereader.params.sources import SourceParams
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.declaration import Fingerprinted, Output, Stage
from tapereader.storage import replacing, write_json

STAGE = Stage(reads=[paths.RAW], writes=[Output(paths.CLEAN)])


def fingerprinted(params: Params) -> Fingerprinted:
    return Fingerprinted(
        {
            name: [own.part(SourceParams), own.price_limit, own.features, own.benchmark_symbols]
            for name, own in params.price_markets.items()
        },
        files=[file for own in params.price_markets.values() for file in own.features.side_files],
    )


def run(params: Params) -> None:
    import pandas as pd

    from tapereader.features.folds import MIN_TEST_BARS, bars_to_train
    from tapereader.features.outside import make_panel
    from tapereader.pipeline.loading import save_inputs
    from tapereader.prices.clean import clean
    from tapereader.prices.findings import PricesRefused, listing

    refusals = []
    for name, market in params.price_markets.items():
        quotes = pd.read_parquet(paths.raw(name))
        needed = bars_to_train(market.features) + MIN_TEST_BARS
        check = partial(clean, price_limit=market.price_limit)
        try:
            bars, panel, findings = make_panel(
                quotes, market, market.features, check, min_bars=needed
            )
        except PricesRefused as refusal:
            faults = sorted(refusal.findings, key=lambda finding: finding.severity == "fatal")
            refusals.append(f"markets.{name}:\n{listing(faults)}")
            continue
        except TapereaderError as error:
            refusals.append(f"markets.{name}: {error}")
            continue
        save_inputs(name, panel, market.features)
        with replacing(paths.clean(name)) as draft:
            bars.to_parquet(draft, index=False)
        write_json(paths.findings(name), findings.to_json())

        first, last = bars["timestamp"].iloc[[0, -1]].dt.date
        print(f"{name}: {len(bars):,} bars, {first} to {last}")
        first_of_kind = findings.first_of_each_kind
        if findings:
            print(listing(first_of_kind))
        if len(findings) > len(first_of_kind):
            print(f"  {len(findings) - len(first_of_kind)} more in {paths.findings(name)}")
    if refusals:
        raise TapereaderError("\n".join(["The prices were refused.", *refusals]))
