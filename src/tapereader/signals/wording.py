"""Signals and orders as text for people."""

from collections.abc import Mapping, Sequence

from tapereader.signals.orders import Orders
from tapereader.signals.records import MarketSignals, Signal

MAX_NAMED = 8
CAUTIONS = {
    "no_evidence": "There is no evidence that {} beats the passive benchmark.",
    "loses": "In its test, {} lost to the passive benchmark.",
}


def position(signal: Signal) -> str:
    """The largest weights first, then cash."""
    held = sorted(signal.weights.items(), key=lambda pair: -abs(pair[1]))
    held = [(symbol, weight) for symbol, weight in held if abs(weight) >= 0.0005]
    parts = [f"{symbol} {weight:.1%}" for symbol, weight in held[:MAX_NAMED]]
    if rest := held[MAX_NAMED:]:
        parts.append(f"{len(rest):,} others {sum(weight for _, weight in rest):.1%}")
    if (cash := 1 - sum(signal.weights.values())) >= 0.0005 and cash <= 1.0005:
        parts.append(f"cash {cash:.1%}")
    return ", ".join(parts) + " (no new order)" * signal.holds


def signal_lines(signals: Mapping[str, Signal]) -> list[str]:
    rows = [[name, one.verdict.replace("_", " "), position(one)] for name, one in signals.items()]
    return _aligned([["Strategy", "Verdict", "Hold next"], *rows], text_columns=3)


def order_lines(
    market: MarketSignals, strategy: str, holdings: Mapping[str, float], orders: Orders
) -> list[str]:
    signal = market.signals[strategy]
    rows = [["Symbol", "Order", "Close", "Weight", "Held", "After"]]
    for symbol, shares in orders.shares.items():
        held, weight = holdings.get(symbol, 0.0), signal.weights[symbol]
        order = f"{'buy' if shares > 0 else 'sell'} {_count(abs(shares))}" if shares else "none"
        order += " (no price at this bar)" * (symbol in market.unquoted)
        if held or weight:
            close = f"{market.closes[symbol]:,.6g}"
            rows.append(
                [symbol, order, close, f"{weight:.1%}", _count(held), _count(held + shares)]
            )
    return [
        *_aligned(rows, text_columns=2),
        f"Of {orders.wealth:,.2f}, {orders.cash:,.2f} stays in cash at these closes, after costs.",
        f"{CAUTIONS.get(signal.verdict, '').format(strategy)} No order was placed.".strip(),
    ]


def _count(shares: float) -> str:
    return f"{shares:z,.9f}".rstrip("0").rstrip(".")


def _aligned(rows: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    # A symbol is the user's text, and must not drive the terminal.
    rows = [["".join(c if c.isprintable() else "?" for c in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = ["<" if at < text_columns else ">" for at in range(len(widths))]
    cells = (zip(row, sides, widths, strict=True) for row in rows)
    return [
        "".join(f"  {text:{side}{width}}" for text, side, width in row).rstrip() for row in cells
    ]
