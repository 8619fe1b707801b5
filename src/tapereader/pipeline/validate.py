"""Check, repair and adjust every market's quotes, and report all their faults at once."""

import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.features.folds import MIN_TEST_BARS, bars_to_train
from tapereader.params.markets import MarketParams
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.prices.clean import clean
from tapereader.prices.findings import PricesRefused, listing
from tapereader.storage import replacing, write_json


def run(params: Params, item: str) -> None:
    refusals = []
    for name, market in params.markets.items():
        if not market.has_prices:  # dvc.yaml expects the same files of every market
            write_json(paths.findings(name), [])
            pd.DataFrame().to_parquet(paths.clean(name))
            continue
        try:
            _validate(name, market)
        except PricesRefused as refusal:
            findings = sorted(refusal.findings, key=lambda finding: finding.severity == "fatal")
            refusals.append(f"markets.{name}:\n{listing(findings)}")
    if refusals:
        raise TapereaderError("\n".join(["The prices were refused.", *refusals]))


def _validate(name: str, market: MarketParams) -> None:
    needed = bars_to_train(market.features) + MIN_TEST_BARS
    quotes = pd.read_parquet(paths.raw(name))
    bars, findings = clean(quotes, market, price_limit=market.price_limit, min_bars=needed)
    with replacing(paths.clean(name)) as draft:
        bars.to_parquet(draft, index=False)
    write_json(paths.findings(name), findings.to_json())

    first, last = bars["timestamp"].iloc[[0, -1]].dt.date
    print(f"{name}: {len(bars):,} bars, {first} to {last}")
    first_of_kind = {finding.kind: finding for finding in reversed(findings)}
    if findings:
        print(listing(reversed(first_of_kind.values())))
    if len(findings) > len(first_of_kind):
        print(f"  {len(findings) - len(first_of_kind)} more in {paths.findings(name)}")
