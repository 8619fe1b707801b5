"""A market whose last bar has come for only some of its assets is not acted on."""

from tapereader.signals.records import MarketSignals

NAMED_SYMBOLS = 5


def waiting(market: MarketSignals) -> str | None:
    """Why there can be no orders and no publication yet, if that is so."""
    if not market.awaited:
        return None
    unnamed = len(market.awaited) - NAMED_SYMBOLS
    symbols = ", ".join(market.awaited[:NAMED_SYMBOLS]) + f" and {unnamed:,} more" * (unnamed > 0)
    return (
        f"The bar of {market.as_of} has not arrived for {symbols}. "
        "Run `tapereader refresh` once it has."
    )
