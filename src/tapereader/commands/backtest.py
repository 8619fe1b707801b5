"""`tapereader backtest`: score a baseline, a rule or anyone's weights."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tapereader.commands.price_options import AcceptLeak, PriceFile, listed, reads_prices, typed
from tapereader.errors import TapereaderError

_SHARES = (
    "annual_return",
    "volatility",
    "max_drawdown",
    "exposure",
    "net_exposure",
    "alpha",
    "limited",
)
_MONEY = ("final_wealth", "costs_paid", "holding_costs_paid")
_COUNTS = ("lapsed_orders",)


@reads_prices
def backtest(
    source: dict[str, Any],
    prices: PriceFile,
    strategy: Annotated[
        str | None, Option(help="A baseline, such as ucrp or ridge, or your own rules.py:function.")
    ] = None,
    weights: Annotated[
        Path | None, Option(help="A file of target weights: timestamp, then a column a symbol.")
    ] = None,
    cost: Annotated[
        float | None, Option(help="Paid on each purchase and sale. 0.00025 (0.025%) if unset.")
    ] = None,
    fill: Annotated[
        str | None, Option(help="next_average (if unset), next_open, next_close or close.")
    ] = None,
    cash: Annotated[
        bool | None, Option(help="Whether baselines count cash as an asset. They do if unset.")
    ] = None,
    shorts: Annotated[
        bool | None, Option(help="Whether a single asset may be sold short. It may if unset.")
    ] = None,
    borrow_rate: Annotated[float | None, Option(help="Yearly rate paid on a short.")] = None,
    cash_rate: Annotated[
        str | None,
        Option(metavar="RATE|FILE", help="Yearly rate on cash, or a file of dated rates."),
    ] = None,
    instruments: Annotated[
        str | None, Option(metavar="FILE", help="Each symbol's cost, holding_cost and group.")
    ] = None,
    futures: Annotated[
        bool, Option("--futures", help="Prices are excess-return indices, which use no cash.")
    ] = False,
    capital: Annotated[
        float | None, Option(help="The money traded. With it, trades pay market impact.")
    ] = None,
    impact: Annotated[float | None, Option(help="The size of market impact. 1 if unset.")] = None,
    min_weight: Annotated[
        float | None, Option(help="The least in any asset. Below 0, a portfolio may be short.")
    ] = None,
    max_weight: Annotated[float | None, Option(help="The most in any asset, as 0.15.")] = None,
    gross: Annotated[
        float | None, Option(help="The most that longs and shorts add up to. 1 if unset.")
    ] = None,
    net: Annotated[
        float | None, Option(help="What longs less shorts come to. 0 is market-neutral.")
    ] = None,
    target_volatility: Annotated[
        float | None, Option(help="Scale positions to this yearly volatility, as 0.1.")
    ] = None,
    rebalance: Annotated[
        str | None, Option(help="Place orders on each bar (if unset), daily, weekly or monthly.")
    ] = None,
    benchmark: Annotated[
        str | None, Option(help="A baseline, a symbol, or fixed weights as SPY=0.6,AGG=0.4.")
    ] = None,
    carry: Annotated[
        str | None, Option(metavar="FILE", help="Each symbol's yearly carry, for carry and blend.")
    ] = None,
    price_limit: Annotated[
        float | None, Option(help="The exchange's daily limit on moves, such as 0.1.")
    ] = None,
    accept_leak: AcceptLeak = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score a baseline over a price file, or your own rule or weights from their first order.

    --start dates the first decision, and earlier bars serve as history. A baseline is brought
    within the limits, and weights that break them are refused.
    """
    from tapereader.api.backtest import backtest as score

    result = score(
        prices,
        strategy,
        weights,
        on_findings=lambda findings: sys.stderr.writelines(f"{each}\n" for each in findings),
        **source,
        **typed(cash=cash, cost=cost, fill=fill, shorts=shorts, accept_leaks=accept_leak),
        **typed(
            borrow_rate=borrow_rate, cash_rate=_rate_or_file(cash_rate), price_limit=price_limit
        ),
        **typed(instruments=instruments, futures=futures or None, capital=capital, impact=impact),
        **typed(target_volatility=target_volatility, rebalance=rebalance),
        limits=typed(min_weight=min_weight, max_weight=max_weight, gross=gross, net=net) or None,
        benchmark=_benchmark(benchmark),
        features=None if carry is None else {"files": {"carry": carry}},
    )
    if as_json:
        print(json.dumps(result, indent=2))
        return
    width = max(map(len, result.benchmark)) + 1
    print(f"{result.summary}\n\n{'':{width}}{result.name:>18}{result.benchmark_name:>18}")
    for name, rival in result.benchmark.items():
        value = result[name]
        if name == "verdict" or (name in _COUNTS and not value):
            continue
        print(f"{name:{width}}{_shown(name, value):>18}{_shown(name, rival):>18}")
    print(f"{'verdict':{width}}{result.verdict.replace('_', ' '):>18}")
    if weights and result.verdict == "beats":
        print("\nWeights from a file cannot be checked for looking ahead.")


def _rate_or_file(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def _benchmark(text: str | None) -> str | dict[str, float] | None:
    """A symbol may have an equals sign of its own, as EURUSD=X has."""
    parts = listed((text or "").strip("{} "))
    pairs = [re.fullmatch(r"(.+?)\s*[=:]\s*([-+]?\d*\.?\d+)(%?)", part) for part in parts]
    if len(parts) <= 1 and not any(pairs):
        return text
    weights = {pair[1]: float(pair[2]) / (100 if pair[3] else 1) for pair in pairs if pair}
    if len(weights) < len(parts):
        raise TapereaderError(
            f"'{text}' cannot be read. --benchmark takes each symbol once, with its weight, such "
            "as SPY=0.6,AGG=0.4."
        )
    return weights


def _shown(name: str, value: float) -> str:
    if name in _COUNTS:
        return f"{value:,.0f}"
    if abs(value) >= 1e12:
        return f"{value:.5e}"
    return format(value, ",.2f" if name in _MONEY else ",.2%" if name in _SHARES else ",.3f")
