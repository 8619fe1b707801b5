"""`tapereader prices`: a file as it was understood."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tapereader.errors import TapereaderError
from tapereader.spreadsheet import escape

ROWS_AT_ONCE = 100_000


def prices(
    file: Annotated[Path, Argument(help="A price file, or a folder of them.")],
    symbol: Annotated[list[str] | None, Option(help="Only this symbol. May be repeated.")] = None,
    encoding: Annotated[str | None, Option(help="Text encoding, if not UTF-8.")] = None,
    raw: Annotated[bool, Option("--raw", help="Do not adjust for splits or dividends.")] = False,
    adjusted: Annotated[
        bool, Option("--adjusted", help="The prices are already adjusted.")
    ] = False,
    date_format: Annotated[
        str | None, Option(help="day-first, month-first, or a pattern such as %d/%m/%Y.")
    ] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark: a point or a comma.")] = None,
    column: Annotated[
        list[str] | None, Option(help="Which heading holds what, as close=Kurs. May be repeated.")
    ] = None,
) -> None:
    """Print a price file as it is understood. Findings go to standard error."""
    from tapereader.prices.api import inspect_prices
    from tapereader.prices.dates import in_coarsest_unit
    from tapereader.prices.findings import PricesRefused

    if any("=" not in pair for pair in column or ()):
        raise TapereaderError("--column takes a field and its heading, such as close=Kurs.")
    try:
        bars, findings = inspect_prices(
            file,
            symbols=",".join(symbol) if symbol else None,
            encoding=encoding,
            raw=raw,
            adjusted=adjusted,
            date_format=date_format,
            decimal=decimal,
            columns=dict(pair.split("=", 1) for pair in column or ()),
        )
    except PricesRefused as refusal:
        sys.stderr.writelines(f"{each}\n" for each in refusal.findings if each.severity != "fatal")
        raise
    sys.stderr.writelines(f"{finding}\n" for finding in findings)

    times = in_coarsest_unit(bars["timestamp"].to_numpy())
    names = {name: escape(name) for name in bars["symbol"].unique()}
    for first in range(0, len(bars), ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        bars[rows].assign(
            timestamp=times[rows].astype(str),
            symbol=bars["symbol"][rows].map(names),
        ).to_csv(sys.stdout, index=False, header=not first, lineterminator="\n")
