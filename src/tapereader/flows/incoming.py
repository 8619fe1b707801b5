"""New prices wait in a copy of the store until they pass every check."""

import filecmp
import shutil
from pathlib import Path

from tapereader.errors import TapereaderError, about
from tapereader.flows.locks import STATE
from tapereader.flows.processes import Say
from tapereader.params.markets import MarketParams
from tapereader.params.study import Params
from tapereader.prices.sources import load_quotes, local_files
from tapereader.stages import paths
from tapereader.stages.inputs import inputs_of
from tapereader.storage import read_json

INCOMING = STATE / "incoming"


def fetch(params: Params, refresh: bool) -> None:
    """Download what is missing, or with `refresh` all that a vendor may have added to."""
    discard()
    # Not `copytree`, which buries a full disk in a list of every file that it failed to copy.
    for stored in filter(Path.is_file, paths.STORE.rglob("*")):
        copy = INCOMING / stored.relative_to(paths.STORE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(stored, copy)
    for name, market in params.markets.items():
        with about(f"markets.{name}"):
            local_files(market, INCOMING, refresh=refresh)


def validate(params: Params, say: Say) -> None:
    """Check each market whose prices changed, then let the downloads into the store.

    The pipeline checks them too, but only after DVC has deleted the last good ones.
    """
    for name, market in params.markets.items():
        inputs = inputs_of("ingest", name, params, INCOMING)
        now, before = inputs.fingerprint(), _recorded(inputs.path)
        if inputs.outside and now != before:
            with about(f"markets.{name}"):
                last = _check(name, market, same_settings=now["settings"] == before.get("settings"))
            say(f"{name}: prices to {last} passed the checks.")
    for new in sorted(INCOMING.rglob("*")):
        old = paths.STORE / new.relative_to(INCOMING)
        if new.is_file() and not (old.is_file() and filecmp.cmp(new, old, shallow=False)):
            old.parent.mkdir(parents=True, exist_ok=True)
            # A rename, which needs no room: a full disk cannot let in one symbol and not the next.
            shutil.move(new, old)


def discard() -> None:
    shutil.rmtree(INCOMING, ignore_errors=True)


def _recorded(fingerprint: Path) -> dict[str, str]:
    try:
        return read_json(fingerprint)
    except (FileNotFoundError, ValueError):  # `prepare` has not run, or was killed
        return {}


def _check(name: str, market: MarketParams, same_settings: bool) -> str:
    import pandas as pd

    from tapereader.prices.clean import clean
    from tapereader.prices.findings import moment

    def spans(bars: pd.DataFrame) -> dict[str, list[pd.Timestamp]]:
        ends = bars.groupby("symbol", observed=True)["timestamp"].agg(["min", "max"])
        return {symbol: own for symbol, *own in ends.itertuples()}

    quotes = load_quotes(market, INCOMING, market.features.extra)
    bars, _ = clean(quotes, market, price_limit=market.price_limit)
    if same_settings and paths.clean(name).is_file():
        new = spans(bars)
        for symbol, (first, last) in spans(pd.read_parquet(paths.clean(name))).items():
            own = new.get(symbol)
            if not own or own[0] > first or own[1] < last:
                now = f"runs from {moment(own[0])} to {moment(own[1])}" if own else "is missing"
                raise TapereaderError(
                    f"The new prices look cut short: {symbol} ran from {moment(first)} to "
                    f"{moment(last)}, and now {now}. If you meant that, run `dvc repro` once."
                )
    return moment(bars["timestamp"].max())
