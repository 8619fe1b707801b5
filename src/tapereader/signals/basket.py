"""Orders as a broker takes them: a side and a quantity, and a file of them."""

import csv
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from tapereader.errors import TapereaderError
from tapereader.signals.orders import Orders
from tapereader.spreadsheet import escape
from tapereader.storage import write_text

HEADER = "symbol,side,quantity,price,value,weight_before,weight_after"


class Leg(NamedTuple):
    side: str
    before: float
    after: float

    @property
    def quantity(self) -> float:
        return abs(self.after - self.before)


def legs(held: float, order: float) -> Iterator[Leg]:
    """A trade through zero is two orders: one closes the position, and one opens the other side."""
    after = round(held + order, 9) if order else held
    for start, end in [(held, 0.0), (0.0, after)] if held * after < 0 else [(held, after)]:
        if end != start:
            sides = ("sell", "buy") if start + end > 0 else ("short", "cover")
            yield Leg(sides[end > start], start, end)


def plain(number: float, grouping: str = "") -> str:
    """With no exponent and no trailing zeros."""
    return f"{number:z{grouping}.9f}".rstrip("0").rstrip(".")


def write_basket(path: Path, orders: Orders) -> None:
    """Orders that close positions come first, since they free the cash and margin for the rest."""
    if path.suffix.lower() != ".csv":
        raise TapereaderError(f"--orders writes CSV, so give a name that ends in .csv, not {path}.")
    if path.exists() and HEADER.encode() not in (content := path.read_bytes())[:99] and content:
        raise TapereaderError(f"{path} is not a file of orders, so it was left. Give another name.")
    trades = [(s, leg) for s, order in orders.shares.items() for leg in legs(orders.held[s], order)]
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for symbol, leg in sorted(trades, key=lambda trade: trade[1].side in ("buy", "short")):
        priced = ["", ""]
        if orders.prices is not None:
            priced = [plain(leg.quantity), plain(float(f"{orders.prices[symbol]:.10g}"))]
        value, before, after = (orders.value(symbol, n) for n in (leg.quantity, *leg[1:]))
        weights = before / orders.wealth, after / (orders.wealth - orders.costs)
        writer.writerow(
            [escape(symbol), leg.side, *priced, f"{value:.2f}", *(f"{w:z.6f}" for w in weights)]
        )
    write_text(path, f"{HEADER}\n{text.getvalue()}")
