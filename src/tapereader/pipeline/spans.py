"""The first and last bar of each symbol when signals were last made, to tell a file cut short.

Only a run that reaches `signals` changes the note, so no partial run can pass a cut file off.
"""

from typing import TYPE_CHECKING, NamedTuple

from tapereader.errors import TapereaderError
from tapereader.params.markets import MarketParams
from tapereader.params.sources import SourceParams
from tapereader.params.study import Params
from tapereader.pipeline import paths
from tapereader.pipeline.code import code_hash
from tapereader.pipeline.inputs import Fingerprint, digest, digest_files, inputs_of
from tapereader.prices.sources import local_files
from tapereader.storage import read_json, write_json

if TYPE_CHECKING:
    import pandas as pd


class Accepted(NamedTuple):
    fingerprint: Fingerprint
    spans: dict[str, list[str]]


def fingerprint(market: MarketParams) -> Fingerprint:
    """Of one market's share of `ingest`."""
    return {
        "code": code_hash(["stages.ingest"], ["prices"]),
        "settings": digest([market.part(SourceParams), market.features.extra]),
        "files": digest_files([*local_files(market, paths.STORE), *market.features.side_files]),
    }


def note(params: Params) -> None:
    import pandas as pd

    sources = {name: fingerprint(market) for name, market in params.price_markets.items()}
    ingest = inputs_of("ingest", "", params)
    if ingest.fingerprint() != read_json(ingest.path):  # The bars are not from these files.
        sources = {name: source | {"files": ""} for name, source in sources.items()}
    for name, source in sources.items():
        bars = pd.read_parquet(paths.clean(name), columns=["symbol", "timestamp"])
        spans = {symbol: [str(end) for end in own] for symbol, own in _spans(bars).items()}
        write_json(paths.spans(source["settings"]), Accepted(source, spans))


def accepted(source: Fingerprint) -> Accepted:
    """By the source's settings: a new name changes nothing, and a new `start` asks for less."""
    try:
        return Accepted(*read_json(paths.spans(source["settings"])))
    except FileNotFoundError, ValueError:
        return Accepted({}, {})


def refuse_shorter(bars: pd.DataFrame, before: Accepted) -> None:
    import pandas as pd

    from tapereader.prices.findings import moment

    new = _spans(bars)
    for symbol, ends in before.spans.items():
        own, (first, last) = new.get(symbol), map(pd.Timestamp, ends)
        if not own or own[0] > first or own[1] < last:
            now = f"runs from {moment(own[0])} to {moment(own[1])}" if own else "is missing"
            raise TapereaderError(
                f"The new prices look cut short: {symbol} ran from {moment(first)} to "
                f"{moment(last)}, and now {now}. If you meant that, run `dvc repro` once."
            )


def _spans(bars: pd.DataFrame) -> dict[str, list[pd.Timestamp]]:
    ends = bars.groupby("symbol", observed=True)["timestamp"].agg(["min", "max"])
    return {symbol: own for symbol, *own in ends.itertuples()}
