"""New prices: each download goes straight into the store, and is checked before any stage runs."""

from functools import partial

from tapereader.errors import TapereaderError, about
from tapereader.flows.processes import Say
from tapereader.params.markets import MarketParams
from tapereader.params.study import Params
from tapereader.pipeline import paths, spans
from tapereader.prices.sources import load_quotes, local_files
from tapereader.records import keeping


def fetch(params: Params, refresh: bool) -> None:
    """Download what is missing, or with `refresh` all that a vendor may have added to.

    A market that fails holds up no other, since a vendor soon forgets its minute bars.
    """
    faults = []
    with keeping.adding():
        for name, market in params.markets.items():
            try:
                local_files(market, paths.STORE, refresh=refresh)
            except TapereaderError as error:
                faults.append(f"markets.{name}: {error}")
    if faults:
        raise TapereaderError("\n".join(faults))


def validate(params: Params, say: Say) -> None:
    """Check each market whose prices changed since signals were last made.

    The pipeline checks them too, but only after DVC has deleted the last good ones.
    """
    for name, market in params.price_markets.items():
        before = spans.accepted(now := spans.fingerprint(market))
        if local_files(market, paths.STORE) and now != before.fingerprint:
            with about(f"markets.{name}"):
                say(f"{name}: prices to {_check(market, before)} passed the checks.")


def _check(market: MarketParams, before: spans.Accepted) -> str:
    from tapereader.features.outside import make_panel
    from tapereader.prices.clean import clean
    from tapereader.prices.findings import moment

    quotes = load_quotes(market, paths.STORE, market.features.extra)
    check = partial(clean, price_limit=market.price_limit)
    bars = make_panel(quotes, market, market.features, check)[0]
    spans.refuse_shorter(bars, before)
    return moment(bars["timestamp"].max())
