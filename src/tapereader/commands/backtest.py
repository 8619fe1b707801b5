"""`tapereader backtest`: score a baseline, or anyone's weights."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from tapereader.commands import price_options as options

_SHARES = ("annual_return", "volatility", "max_drawdown", "exposure", "alpha")
_MONEY = ("final_wealth", "costs_paid")


def backtest(
    prices: options.PriceFile,
    strategy: Annotated[str | None, Option(help="A baseline, such as ucrp or ridge.")] = None,
    weights: Annotated[
        Path | None, Option(help="A file of target weights: timestamp, then a column a symbol.")
    ] = None,
    cost: Annotated[
        float | None, Option(help="Paid on each purchase and sale. 0.00025 (0.025%) if unset.")
    ] = None,
    fill: Annotated[
        str | None, Option(help="next_average (if unset), next_open, next_close or close.")
    ] = None,
    cash: Annotated[bool, Option(help="Whether baselines count cash as an asset.")] = True,
    shorts: Annotated[bool, Option(help="Whether a single asset may be sold short.")] = True,
    borrow_rate: Annotated[float | None, Option(help="Yearly rate paid on a short.")] = None,
    cash_rate: Annotated[float | None, Option(help="Yearly rate earned on cash.")] = None,
    price_limit: Annotated[
        float | None, Option(help="The exchange's daily limit on moves, such as 0.1.")
    ] = None,
    start: Annotated[
        str | None, Option(help="The first decision's date. Earlier bars serve as history.")
    ] = None,
    end: Annotated[str | None, Option(help="The last date scored.")] = None,
    symbols: Annotated[str | None, Option(help="Only these assets, as A,B.")] = None,
    adjusted: options.Adjusted = False,
    encoding: options.Encoding = None,
    date_format: options.DateFormat = None,
    decimal: options.DecimalMark = None,
    column: options.Column = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score a baseline over a price file, or your own weights from their first row."""
    from tapereader.evaluation.backtest import backtest as score

    result = score(
        prices,
        strategy,
        weights,
        cash=cash,
        on_findings=lambda findings: sys.stderr.writelines(f"{each}\n" for each in findings),
        cost=cost,
        fill=fill,
        shorts=shorts,
        borrow_rate=borrow_rate,
        cash_rate=cash_rate,
        price_limit=price_limit,
        start=start,
        end=end,
        symbols=symbols,
        adjusted=adjusted,
        encoding=encoding,
        date_format=date_format,
        decimal=decimal,
        columns=options.headings(column),
    )
    if as_json:
        print(json.dumps(result, indent=2))
        return
    print(f"{result.summary}\n\n{'':14}{strategy or 'weights':>18}{result.benchmark_name:>18}")
    for name, value in result.items():
        print(f"{name:14}{_shown(name, value):>18}{_shown(name, result.benchmark[name]):>18}")


def _shown(name: str, value: float) -> str:
    if abs(value) >= 1e12:
        return f"{value:.5e}"
    return format(value, ",.2f" if name in _MONEY else ",.2%" if name in _SHARES else ",.3f")
