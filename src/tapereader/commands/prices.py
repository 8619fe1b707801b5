"""`tapereader prices`: a file as it was understood."""

import sys
from typing import Annotated, Any

from typer import Option

from tapereader.commands.price_options import PriceFile, reads_prices
from tapereader.spreadsheet import escape

ROWS_AT_ONCE = 100_000


@reads_prices
def prices(
    source: dict[str, Any],
    file: PriceFile,
    raw: Annotated[bool, Option("--raw", help="Do not adjust for splits or dividends.")] = False,
) -> None:
    """Print a price file as it is understood. Findings go to standard error."""
    from tapereader.prices.api import inspect_prices
    from tapereader.prices.dates import in_coarsest_unit
    from tapereader.prices.findings import PricesRefused
    from tapereader.prices.panel import CLOCK

    try:
        bars, findings = inspect_prices(file, raw=raw, **source)
    except PricesRefused as refusal:
        sys.stderr.writelines(f"{each}\n" for each in refusal.findings if each.severity != "fatal")
        raise
    sys.stderr.writelines(f"{finding}\n" for finding in findings)
    if bars.attrs[CLOCK]["in_utc"]:
        print("These times are in UTC. To read them back, give --timezone UTC.", file=sys.stderr)

    times = in_coarsest_unit(bars["timestamp"].to_numpy())
    names = {name: escape(name) for name in bars["symbol"].unique()}
    for first in range(0, len(bars), ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        bars[rows].assign(
            timestamp=times[rows].astype(str),
            symbol=bars["symbol"][rows].map(names),
        ).to_csv(sys.stdout, index=False, header=not first, lineterminator="\n")
