"""A market's costs, mandate and benchmark in words, for the report and for a backtest's summary."""

from collections.abc import Iterable, Mapping

from tapereader.params.markets import Rules

PASSIVE = {"buy_and_hold": "buy-and-hold", "ucrp": "equal weights (ucrp)"}
MAX_NAMED = 4
_PERIODS = {"daily": "day", "weekly": "week", "monthly": "month"}


def listed(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def benchmark(name: str, weights: Mapping[str, float]) -> str:
    """`weights` are its fixed weights, if it has any."""
    if not weights:
        return PASSIVE.get(name, name)
    if list(weights.values()) == [1]:
        return next(iter(weights))
    if len(weights) > MAX_NAMED:
        return f"fixed weights in {len(weights)} assets"
    return listed(f"{_exact(weight)} {symbol}" for symbol, weight in weights.items())


def waived(rules: Rules, weights: Mapping[str, float]) -> str:
    """What does not bind a benchmark. Fixed weights are held as they are stated."""
    return "the limits" + " and the risk target" * bool(weights and rules.target_volatility)


def cost_of_a_trade(low: float, high: float) -> str:
    return _exact(low) if low == high else f"{_exact(low)} to {_exact(high)}"


def has_impact(rules: Rules) -> bool:
    return bool(rules.capital and rules.impact)


def other_costs(rules: Rules, holding_costs: bool) -> list[str]:
    """A sentence for each thing that is paid or earned, beside the cost of a trade."""
    sentences = []
    if has_impact(rules):
        times = f", times {rules.impact:g}" * (rules.impact != 1)
        sentences.append(
            f"Trades also pay market impact, for a capital of {rules.capital:,.0f}{times}."
        )
    if holding_costs:
        sentences.append("Each position pays its asset's holding cost.")
    if rules.borrow_rate:
        sentences.append(f"Shorts pay {_exact(rules.borrow_rate)} a year.")
    if rules.futures:
        sentences.append("Positions are futures, which use no cash.")
    if rate := rules.cash_rate:
        if isinstance(rate, str | dict):
            earned = f"the rates in {rate}" if isinstance(rate, str) else "the dated rates given"
        else:
            earned = f"{_exact(rate)} a year"
        borrows = rules.limits is not None and rules.limits.gross > 1 and not rules.futures
        sentences.append(f"Cash earns {earned}{', and borrowed cash pays the same' * borrows}.")
    return sentences


def mandate(rules: Rules, assets: int) -> list[str]:
    """A sentence for each of the limits, the risk target and the rebalancing days, if stated."""
    sentences = []
    if rules.sizes_positions:
        lowest, highest, gross, net = rules.bounds(assets)
        held = "Positions" if lowest >= 0 else "Longs and shorts"
        parts = [f"Each weight is from {_exact(lowest)} to {_exact(highest)} of wealth."]
        if assets > 1 and net == gross:
            parts.append(f"{held} add up to {_exact(gross)}.")
        elif assets > 1:
            total = "they come to" if lowest >= 0 else "longs less shorts come to"
            also = "" if net is None else f", and {total} {_exact(net)}"
            parts.append(f"{held} add up to at most {_exact(gross)}{also}.")
        sentences.append(" ".join(parts))
    if rules.target_volatility:
        sentences.append(
            f"Positions are scaled to a volatility of {_exact(rules.target_volatility)} a year, as "
            "far as those limits allow."
        )
    if rules.rebalance != "bar":
        sentences.append(f"Orders are placed on the first bar of each {_PERIODS[rules.rebalance]}.")
    return sentences


def _exact(share: float) -> str:
    return f"{100 * share:z,g}%"
