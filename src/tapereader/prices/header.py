"""Which of a table's first rows is its header, under any titles."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tapereader.prices.columns import plain
from tapereader.prices.date_numbers import looks_like_month
from tapereader.prices.dates import looks_like_date
from tapereader.prices.limits import MAX_TITLE_LINES

NUMBER = re.compile(r"[-+$]?[\d.,]*\d")
DATE_WITHIN, DATA_WITHIN, HEADINGS_READ = 4, 4, 200
"""A row's date is in its first few cells, and a header's data in the next few rows."""
CONVINCING_NAMES = 3
"""A line of prose may have a known word or two. With fewer, a header needs dates under it."""
DATED_TITLES = 2
"""Up to this many titles may hold a date."""

Known = Callable[[str], bool]


class Score(NamedTuple):
    """How well some rows make a table under one header. Earlier fields count first."""

    is_sure: bool
    known_names: int
    dated_rows: int
    headings: int


def best_header(rows: list[list[str]], known: Known) -> tuple[Score, int | None]:
    """The row most like a header, if any."""
    filled = [[cell for cell in row if cell] for row in rows]
    dated = [
        len(row) > 1 and (any(map(looks_like_date, row[:DATE_WITHIN])) or looks_like_month(row[0]))
        for row in rows
    ]
    best: tuple[Score, int | None] = (Score(False, 0, sum(dated), 0), None)
    for at, row in enumerate(rows[:MAX_TITLE_LINES]):
        if len(row) < 2 or not filled[at] or dated[at]:
            continue
        following = [later for later in range(at + 1, len(rows)) if filled[later]][:DATA_WITHIN]
        fits = [later for later in following if abs(len(rows[later]) - len(row)) <= 1]
        heads_data = any(dated[later] for later in fits)
        names = len({plain(cell) for cell in filled[at][:HEADINGS_READ] if known(cell)})
        # With no known heading, only the row just above the first dated one can be a header.
        if names or (
            heads_data
            and dated[following[0]]
            and sum(dated[:at]) <= DATED_TITLES
            and len(filled[at]) >= _count_values(filled[following[0]])
            and not (row[0] and any(map(NUMBER.fullmatch, row)))
        ):
            is_named = names >= CONVINCING_NAMES
            is_table = is_named or bool(fits) or not following
            score = Score(
                heads_data or is_named, is_table * (1 + names), sum(dated), len(filled[at])
            )
            if score > best[0]:
                best = (score, at)
    return best


def _count_values(row: list[str]) -> int:
    return len(row) - max(1, sum(map(looks_like_date, row)))
