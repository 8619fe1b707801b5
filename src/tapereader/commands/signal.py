"""`tapereader signal`: the next positions, and the orders that reach them."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tapereader.errors import TapereaderError, suggest

if TYPE_CHECKING:
    from tapereader.params.sources import Spelling
    from tapereader.signals.records import MarketSignals


def signal(
    market: Annotated[str | None, Option(help="Only this market.")] = None,
    strategy: Annotated[str | None, Option(help="Only this agent or baseline.")] = None,
    holdings: Annotated[
        str | None,
        Option(
            help="Shares held, as AAPL=10,KO=-25 or a file of symbol,shares. A short is negative. "
            "For futures: notional values, or contracts with --contract-values."
        ),
    ] = None,
    cash: Annotated[
        float | None,
        Option(help="Cash held, or a futures account's value. With it, orders are printed."),
    ] = None,
    lot: Annotated[float, Option(min=1e-8, help="Trade in multiples of this many shares.")] = 1,
    contract_values: Annotated[
        str | None,
        Option(
            help="One futures contract's price times multiplier, as GOLD=200000 or a file of "
            "symbol,contract_value. With it, holdings and orders are in contracts."
        ),
    ] = None,
    catch_up: Annotated[
        bool, Option("--catch-up", help="Reach the present holdings between rebalancing days.")
    ] = False,
    orders: Annotated[str | None, Option(help="Also write the orders to this CSV file.")] = None,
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
    from tapereader.signals.basket import write_basket
    from tapereader.signals.orders import plan_orders
    from tapereader.signals.records import staleness
    from tapereader.signals.waiting import waiting
    from tapereader.storage import typed_path

    params = load_params()
    markets = _only(market, freshness.fresh_signals(params).markets, "market")
    if strategy is not None:
        _only(strategy, {name: 0 for own in markets.values() for name in own.signals}, "strategy")
        markets = {name: own for name, own in markets.items() if strategy in own.signals}
    if not markets:
        raise TapereaderError("No market in this study has prices, so there are no signals.")
    wants_orders = holdings is not None or cash is not None
    if not wants_orders and (orders is not None or contract_values is not None or catch_up):
        raise TapereaderError("Orders need your account: give --cash, and any --holdings.")
    if not math.isfinite(lot):
        raise TapereaderError("--lot must be a number.")
    if wants_orders and len(markets) > 1:
        raise TapereaderError(f"Orders are for one market. Give --market: {', '.join(markets)}.")

    paragraphs = []
    for name, own in markets.items():
        if wants_orders and own.awaited:
            raise TapereaderError(f"There are no orders for {name} yet. {waiting(own)}")
        if wants_orders:
            chosen = strategy or _sole_agent(own)
            priced = own.market_of(chosen)
            spelling = Spelling.parse({"encoding": encoding, "decimal": decimal})
            held, values = _account(priced, holdings or "", contract_values, spelling)
            # An account that holds nothing is being opened, and need not wait.
            trades = own.rebalances or catch_up or not any(held.values())
            wanted, limits = own.signals[chosen], own.limits_on(chosen)
            plan = plan_orders(priced, wanted, held, cash or 0.0, lot, limits, values, trades)
            name, lines = f"{name}, {chosen}", wording.order_lines(priced, chosen, plan, trades)
            if orders is not None:
                write_basket(typed_path(orders), plan)
                lines.append(f"Wrote {orders}.")
        else:
            lines = wording.signal_lines(own, _only(strategy, own.signals, "strategy"))
        title = f"{name}, as of the close of {own.as_of}"
        warning = waiting(own) or staleness(own, params.schedule.now())
        paragraphs.append("\n".join(filter(None, [title, warning, *lines])))
    print("\n\n".join(paragraphs))
    if publish:
        from tapereader.flows import locks, publishing

        with locks.study_lock(print):
            if not publishing.publish(print):
                print("There was nothing new to publish.")


def _account(
    market: MarketSignals, held: str, contract_values: str | None, spelling: Spelling
) -> tuple[dict[str, float], dict[str, float] | None]:
    """The holdings, and the value of each contract if they are counted in contracts."""
    from tapereader.signals import holdings

    symbols = list(market.closes)
    if contract_values is None:
        amount = holdings.NOTIONAL if market.futures else holdings.SHARES
        return holdings.read_holdings(held, symbols, spelling, amount), None
    if not market.futures:
        raise TapereaderError("--contract-values is for a market with `futures: true`.")
    return (
        holdings.read_holdings(held, symbols, spelling, holdings.CONTRACTS),
        holdings.read_contract_values(contract_values, symbols, spelling),
    )


def _only[T](name: str | None, known: Mapping[str, T], kind: str) -> Mapping[str, T]:
    if name is not None and name not in known:
        raise TapereaderError(f"There is no {kind} '{name}' with a signal. {suggest(name, known)}")
    return known if name is None else {name: known[name]}


def _sole_agent(market: MarketSignals) -> str:
    if len(market.agents) != 1:
        choices = ", ".join(market.signals)
        raise TapereaderError(f"Orders are for one strategy. Give --strategy: {choices}.")
    return next(iter(market.agents))
