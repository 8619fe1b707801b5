"""`tapereader backtest`: score a baseline, a rule or anyone's weights."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tapereader.commands.price_options import AcceptLeak, PriceFile, reads_prices, typed

_SHARES = ("annual_return", "volatility", "max_drawdown", "exposure", "alpha")
_MONEY = ("final_wealth", "costs_paid")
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
    cash_rate: Annotated[float | None, Option(help="Yearly rate earned on cash.")] = None,
    price_limit: Annotated[
        float | None, Option(help="The exchange's daily limit on moves, such as 0.1.")
    ] = None,
    accept_leak: AcceptLeak = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score a baseline over a price file, or your own rule or weights from their first order.

    --start dates the first decision, and earlier bars serve as history.
    """
    from tapereader.api.backtest import backtest as score

    result = score(
        prices,
        strategy,
        weights,
        on_findings=lambda findings: sys.stderr.writelines(f"{each}\n" for each in findings),
        **source,
        **typed(cash=cash, cost=cost, fill=fill, shorts=shorts, accept_leaks=accept_leak),
        **typed(borrow_rate=borrow_rate, cash_rate=cash_rate, price_limit=price_limit),
    )
    if as_json:
        print(json.dumps(result, indent=2))
        return
    print(f"{result.summary}\n\n{'':14}{result.name:>18}{result.benchmark_name:>18}")
    for name, benchmark in result.benchmark.items():
        value = result[name]
        if name == "verdict" or (name in _COUNTS and not value):
            continue
        print(f"{name:14}{_shown(name, value):>18}{_shown(name, benchmark):>18}")
    print(f"{'verdict':14}{result.verdict.replace('_', ' '):>18}")
    if weights and result.verdict == "beats":
        print("\nWeights from a file cannot be checked for looking ahead.")


def _shown(name: str, value: float) -> str:
    if name in _COUNTS:
        return f"{value:,.0f}"
    if abs(value) >= 1e12:
        return f"{value:.5e}"
    return format(value, ",.2f" if name in _MONEY else ",.2%" if name in _SHARES else ",.3f")
