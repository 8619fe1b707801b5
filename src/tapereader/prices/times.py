"""When each row of a table is dated: by the wall clock, and by that clock's offset from UTC."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.prices.columns import field_of
from tapereader.prices.dates import clock_zones, parse_clock, parse_dates
from tapereader.prices.numbers import parse_numbers, stripped
from tapereader.prices.tables import Table
from tapereader.prices.zones import NO_OFFSET, offset_text, utc_offsets, zone_in_heading

LARGEST_OFFSET_HOURS = 15


class Times(NamedTuple):
    wall: np.ndarray
    """`datetime64[us]`, as written. NaT where a cell is no date."""
    offset: np.ndarray
    """`timedelta64[us]` ahead of UTC, so `wall - offset` is UTC. NaT where the table is silent."""


def table_times(
    table: Table, date: int, clock: int | None = None, date_format: str | None = None
) -> Times:
    """Read the column at `date`, and the times of day in the one at `clock`.

    A row's offset is the first that is given by its time, its date, a column headed `utc_offset`
    (in minutes), or the heading of either column.
    """
    wall, zones = _written(table, date, clock, date_format)
    fields = [field_of(heading) for heading in table.header]
    if "utc_offset" in fields:
        zones.append(_stated_offsets(table, fields.index("utc_offset"), ~np.isnat(wall)))
    for at in (clock, date):
        if at is not None and (zone := zone_in_heading(table.header[at])):
            zones.append(pd.Categorical.from_codes(np.zeros(len(wall), np.int8), [zone]))

    assets = table.cells[fields.index("symbol")] if "symbol" in fields else None
    offset = np.full(len(wall), NO_OFFSET)
    for each in zones:
        if each is not None:
            offset = np.where(np.isnat(offset), utc_offsets(wall, each, assets), offset)
    return Times(wall, offset)


def _written(
    table: Table, date: int, clock: int | None, date_format: str | None
) -> tuple[np.ndarray, list[pd.Categorical | None]]:
    dates = table.cells[date]
    if clock is not None and "%H" in (date_format or ""):
        dates, clock = stripped(dates) + " " + stripped(table.cells[clock]), None
    days = parse_dates(dates, table.name, date_format)
    if clock is not None:
        wall = days.wall.astype("datetime64[D]") + parse_clock(table.cells[clock])
        if not np.isnat(wall).all():
            return wall, [clock_zones(table.cells[clock]), days.zone]
    return days.wall, [days.zone]


def _stated_offsets(table: Table, at: int, dated: np.ndarray) -> pd.Categorical:
    (minutes,) = parse_numbers([table.cells[at]], table.name, ".")
    size = np.abs(minutes)
    like_hours = (size > 0) & (size < LARGEST_OFFSET_HOURS)
    if (wrong := dated & (like_hours | (size > 60 * LARGEST_OFFSET_HOURS))).any():
        row = table.cells.index[wrong.argmax()]
        raise TapereaderError(
            f"{table.name}, row {row}: {table.header[at]} '{str(table.cells.at[row, at])[:40]}' is "
            "not a number of minutes ahead of UTC, such as -300 for New York in winter."
        )
    codes, distinct = pd.factorize(np.where(dated, minutes.round(), np.nan))
    return pd.Categorical.from_codes(codes, [*map(offset_text, distinct)])
