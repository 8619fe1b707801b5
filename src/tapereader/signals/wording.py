"""Signals and orders as text for people."""

from collections.abc import Mapping, Sequence

from tapereader.signals.basket import legs, plain
from tapereader.signals.orders import Orders
from tapereader.signals.records import MarketSignals, Signal

MAX_NAMED = 8
CAUTIONS = {
    "no_evidence": "There is no evidence that {} beats the benchmark.",
    "loses": "In its test, {} lost to the benchmark.",
}
UNCHECKED = "The weights of {} were made elsewhere, so they were not checked for looking ahead."
SHOWN = 0.0005
"""A smaller weight would print as 0.0%."""


def position(signal: Signal, futures: bool = False) -> str:
    """The largest weights first, then cash, then the exposure if the weights do not show it."""
    held = sorted(signal.weights.items(), key=lambda pair: -abs(pair[1]))
    held = [(symbol, weight) for symbol, weight in held if abs(weight) >= SHOWN]
    parts = [f"{symbol} {weight:.1%}" for symbol, weight in held[:MAX_NAMED]]
    has_shorts = any(weight < 0 for _, weight in held)
    for sign, kind in ((1, "other long" if has_shorts else "other"), (-1, "other short")):
        if rest := [weight for _, weight in held[MAX_NAMED:] if sign * weight > 0]:
            parts.append(f"{len(rest):,} {kind}{'s' * (len(rest) > 1)} {sum(rest):.1%}")
    cash = 1 - sum(signal.weights.values())
    if not held or (SHOWN <= cash <= 1 + SHOWN and not futures):
        parts.append(f"cash {cash:.1%}")
    text = ", ".join(parts)
    if held and (futures or has_shorts or cash <= -SHOWN):
        text += f"; {_exposure(signal.weights)}"
    return text + " (no new order)" * signal.holds


def signal_lines(market: MarketSignals, signals: Mapping[str, Signal]) -> list[str]:
    rows = [
        [
            name,
            one.verdict.replace("_", " ") + ", unchecked" * one.unchecked,
            position(one, market.futures),
        ]
        for name, one in signals.items()
    ]
    return [
        *([] if market.rebalances else [f"{_off_day(market)} Place no order."]),
        *_aligned([["Strategy", "Verdict", "Hold next"], *rows], text_columns=3),
        *(UNCHECKED.format(name) for name, one in signals.items() if one.unchecked),
    ]


def order_lines(market: MarketSignals, strategy: str, orders: Orders, trades: bool) -> list[str]:
    signal, prices, lines = market.signals[strategy], orders.prices, []
    if not market.rebalances:
        catching_up = "These orders only bring the account to the strategy's present holdings."
        waiting = "Place no order. If you missed one, --catch-up reaches the present holdings."
        lines.append(f"{_off_day(market)} {catching_up if trades else waiting}")
    if prices is None:
        lines.append("Amounts are notional values. Divide by a contract's price times multiplier.")
    price = [] if prices is None else ["Contract" if market.futures else "Close"]
    rows = [["Symbol", "Order", *price, "Weight", "Held", "After"]]
    for symbol, shares in orders.shares.items():
        held, weight = orders.held[symbol], signal.weights[symbol]
        if held or weight:
            order = ", ".join(
                f"{leg.side} {plain(leg.quantity, ',')}" for leg in legs(held, shares)
            )
            order = (order or "none") + " (no price at this bar)" * (symbol in market.unquoted)
            price = [] if prices is None else [plain(float(f"{prices[symbol]:.7g}"), ",")]
            counts = plain(held, ","), plain(held + shares, ",")
            rows.append([symbol, order, *price, f"{weight:z.1%}", *counts])
    cash = f"{abs(orders.cash):,.2f} {'is borrowed' if orders.cash < 0 else 'stays in cash'}"
    cautions = [CAUTIONS.get(signal.verdict, ""), UNCHECKED * signal.unchecked]
    return [
        *lines,
        *_aligned(rows, text_columns=2),
        f"Of {orders.wealth:,.2f}, {cash} at these closes, after costs of {orders.costs:,.2f}.",
        f"Exposure after these orders: {_exposure(orders.weights)}.",
        " ".join([*(one.format(strategy) for one in cautions if one), "No order was placed."]),
    ]


def _exposure(weights: Mapping[str, float]) -> str:
    return f"gross {sum(map(abs, weights.values())):.1%}, net {sum(weights.values()):z.1%}"


def _off_day(market: MarketSignals) -> str:
    unit = "bar" if market.rebalance == "daily" else "day"
    return f"This is not a rebalancing {unit} (`rebalance: {market.rebalance}`)."


def _aligned(rows: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    # A symbol is the user's text, and must not drive the terminal.
    rows = [["".join(c if c.isprintable() else "?" for c in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = ["<" if at < text_columns else ">" for at in range(len(widths))]
    cells = (zip(row, sides, widths, strict=True) for row in rows)
    return [
        "".join(f"  {text:{side}{width}}" for text, side, width in row).rstrip() for row in cells
    ]
