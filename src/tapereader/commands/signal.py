"""`tapereader signal`: the next positions, and the orders that reach them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tapereader.errors import TapereaderError, suggest

if TYPE_CHECKING:
    from tapereader.signals.records import MarketSignals


def signal(
    market: Annotated[str | None, Option(help="Only this market.")] = None,
    strategy: Annotated[str | None, Option(help="Only this agent or baseline.")] = None,
    holdings: Annotated[
        str | None, Option(help="Shares held, as AAPL=10,KO=25 or a file of symbol,shares.")
    ] = None,
    cash: Annotated[float | None, Option(help="Cash held. With it, orders are printed.")] = None,
    lot: Annotated[float, Option(min=1e-8, help="Trade in multiples of this many shares.")] = 1,
    encoding: Annotated[str | None, Option(help="Of the holdings file, if not UTF-8.")] = None,
    decimal: Annotated[str | None, Option(help="Its decimal mark, if that is in doubt.")] = None,
    publish: Annotated[
        bool, Option("--publish", help="Add the signals to the forward log, as refresh does.")
    ] = False,
) -> None:
    """Show what each strategy would hold over the next bar. It places no orders."""
    from tapereader.params.sources import Spelling
    from tapereader.params.study import load_params
    from tapereader.pipeline import freshness
    from tapereader.signals import wording
    from tapereader.signals.holdings import read_holdings
    from tapereader.signals.orders import plan_orders
    from tapereader.signals.records import staleness
    from tapereader.signals.waiting import waiting

    params = load_params()
    markets = _only(market, freshness.fresh_signals(params).markets, "market")
    if strategy is not None:
        _only(strategy, {name: 0 for own in markets.values() for name in own.signals}, "strategy")
        markets = {name: own for name, own in markets.items() if strategy in own.signals}
    if not markets:
        raise TapereaderError("No market in this study has prices, so there are no signals.")
    wants_orders = holdings is not None or cash is not None
    if wants_orders and len(markets) > 1:
        raise TapereaderError(f"Orders are for one market. Give --market: {', '.join(markets)}.")

    paragraphs = []
    for name, own in markets.items():
        if wants_orders and own.awaited:
            raise TapereaderError(f"There are no orders for {name} yet. {waiting(own)}")
        if wants_orders:
            chosen = strategy or _sole_agent(own)
            spelling = Spelling.parse({"encoding": encoding, "decimal": decimal})
            held = read_holdings(holdings or "", list(own.closes), spelling)
            orders = plan_orders(own, own.signals[chosen], held, cash or 0.0, lot)
            name, lines = f"{name}, {chosen}", wording.order_lines(own, chosen, held, orders)
        else:
            lines = wording.signal_lines(_only(strategy, own.signals, "strategy"))
        title = f"{name}, as of the close of {own.as_of}"
        warning = waiting(own) or staleness(own, params.schedule.now())
        paragraphs.append("\n".join(filter(None, [title, warning, *lines])))
    print("\n\n".join(paragraphs))
    if publish:
        from tapereader.flows import locks, publishing

        with locks.study_lock(print):
            if not publishing.publish(print):
                print("There was nothing new to publish.")


def _only[T](name: str | None, known: Mapping[str, T], kind: str) -> Mapping[str, T]:
    if name is not None and name not in known:
        raise TapereaderError(f"There is no {kind} '{name}' with a signal. {suggest(name, known)}")
    return known if name is None else {name: known[name]}


def _sole_agent(market: MarketSignals) -> str:
    if len(market.agents) != 1:
        choices = ", ".join(market.signals)
        raise TapereaderError(f"Orders are for one strategy. Give --strategy: {choices}.")
    return next(iter(market.agents))
