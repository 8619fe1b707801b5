"""Check, repair and adjust every market's quotes, and report all their faults at once."""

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
            name: [market.part(SourceParams), market.price_limit, market.features]
            for name, market in params.price_markets.items()
        }
    )


def run(params: Params) -> None:
    import pandas as pd

    from tapereader.features.folds import MIN_TEST_BARS, bars_to_train
    from tapereader.prices.clean import clean
    from tapereader.prices.findings import PricesRefused, listing

    refusals = []
    for name, market in params.price_markets.items():
        quotes = pd.read_parquet(paths.raw(name))
        needed = bars_to_train(market.features) + MIN_TEST_BARS
        try:
            bars, findings = clean(quotes, market, price_limit=market.price_limit, min_bars=needed)
        except PricesRefused as refusal:
            faults = sorted(refusal.findings, key=lambda finding: finding.severity == "fatal")
            refusals.append(f"markets.{name}:\n{listing(faults)}")
            continue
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
