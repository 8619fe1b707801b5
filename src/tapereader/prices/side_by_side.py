"""Tables that stand side by side, each under its own dates, as Bloomberg's sheets do."""

import re
from dataclasses import replace
from itertools import pairwise

from tapereader.errors import TapereaderError
from tapereader.prices.columns import CLOSES, field_of
from tapereader.prices.names import tickers_in
from tapereader.prices.numbers import stripped
from tapereader.prices.tables import Table


def side_by_side(table: Table) -> list[tuple[Table, str | None]]:
    """The table cut at each column of dates that has prices of its own, with each part's name."""
    header = table.header
    dates = sorted({*table.dated, *_repeats_of_the_first_date(table)})
    if len(dates) < 2 or not header:
        return [(table, None)]
    values = [at for at, heading in enumerate(header) if heading and at not in dates]
    values = [at for at in values if field_of(header[at]) not in ("time", "symbol")]
    cuts = [at for before, at in pairwise(dates) if any(before < value < at for value in values)]
    spans = [range(*ends) for ends in pairwise([0, *cuts, len(header)])]
    has_close = [any(field_of(header[at]) in CLOSES for at in span) for span in spans]
    # A bar's closing time, or a contract's expiry, has no prices of its own.
    if not cuts or any(has_close) != all(has_close) or values[-1] < cuts[-1]:
        _refuse_two_calendars(table, dates)
        return [(table, None)]

    parts = [_part(table, span) for span in spans]
    if values[0] < dates[0] and not field_of(header[values[0]]):
        raise _unclear(table, dates[0], cuts[0])
    if not any(has_close):
        return [(part, None) for part in parts]
    titles = [next(filter(None, part.above), "") for part in parts]
    has_symbols = all("symbol" in map(field_of, part.header) for part in parts)
    if not has_symbols and not all(titles):
        raise TapereaderError(
            f"{table.name} has {len(parts)} tables side by side, and does not name their assets. "
            "Write each one's symbol in the row over its header."
        )
    names = tickers_in(titles)
    return [(replace(part, above=()), name) for part, name in zip(parts, names, strict=True)]


def _repeats_of_the_first_date(table: Table) -> list[int]:
    """A spreadsheet's day counts look like prices, so there only the heading tells."""
    bare = [re.sub(r"\.\d+$", "", heading).casefold() for heading in table.header]
    first = next((heading for heading in bare if field_of(heading) == "timestamp"), None)
    return [at for at, heading in enumerate(bare) if heading == first and bare.count(first) > 1]


def _part(table: Table, span: range) -> Table:
    columns = slice(span.start, span.stop)
    cells = table.cells.iloc[:, columns].set_axis(range(len(span)), axis=1)
    return replace(table, header=table.header[columns], cells=cells, above=table.above[columns])


def _refuse_two_calendars(table: Table, dates: list[int]) -> None:
    first, *others = _repeats_of_the_first_date(table) or dates[:1]
    for at in others:
        if not stripped(table.cells[at]).equals(stripped(table.cells[first])):
            raise _unclear(table, first, at)


def _unclear(table: Table, first: int, second: int) -> TapereaderError:
    return TapereaderError(
        f"{table.name} has dates in columns {first + 1} and {second + 1}, and it is not clear "
        "which prices go with which. Put each asset's dates just before its prices."
    )
