"""When each row of a table is dated: by the wall clock, and by that clock's offset from UTC."""

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.prices.columns import field_of
from tapereader.prices.dates import Times, parse_dates
from tapereader.prices.numbers import parse_numbers, stripped
from tapereader.prices.tables import Table
from tapereader.prices.times_of_day import parse_clock
from tapereader.prices.zones import NO_OFFSET, one_zone, utc_offsets, zone_in_heading

LARGEST_OFFSET_HOURS = 15


def table_times(
    table: Table, date: int, clock: int | None = None, date_format: str | None = None
) -> Times:
    """Read the column at `date`, and the times of day in the one at `clock`.

    A row's offset is the first that is given by its time, its date, a column headed `utc_offset`
    (in minutes), or the heading of either column.
    """
    fields = [field_of(heading) for heading in table.header]
    assets = table.cells[fields.index("symbol")] if "symbol" in fields else None
    wall, offset = _written(table, date, clock, date_format, assets)
    if "utc_offset" in fields:
        offset = _first(offset, _stated_offsets(table, fields.index("utc_offset"), ~np.isnat(wall)))
    for at in (clock, date):
        if at is not None and (zone := zone_in_heading(table.header[at])):
            offset = _first(offset, utc_offsets(wall, one_zone(zone, len(wall)), assets))
    return Times(wall, offset)


def _first(offset: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.where(np.isnat(offset), otherwise, offset)


def _written(
    table: Table, date: int, clock: int | None, date_format: str | None, assets: pd.Series | None
) -> Times:
    dates = table.cells[date]
    if clock is not None and "%H" in (date_format or ""):
        dates, clock = stripped(dates) + " " + stripped(table.cells[clock]), None
    days = parse_dates(dates, table.name, date_format, assets)
    if clock is not None:
        since_midnight, zone, _ = parse_clock(table.cells[clock])
        if not np.isnat(wall := days.wall.astype("datetime64[D]") + since_midnight).all():
            return Times(wall, _first(utc_offsets(wall, zone, assets), days.offset))
        _refuse_lost_times(table, clock, days.wall, assets)
    return days


def _refuse_lost_times(
    table: Table, clock: int, days: np.ndarray, assets: pd.Series | None
) -> None:
    """A column of times that cannot be read matters only where a day has several rows."""
    rows = pd.DataFrame({"day": days, "time": stripped(table.cells[clock])})
    rows = rows.assign(asset="" if assets is None else stripped(assets)).dropna().drop_duplicates()
    if len(lost := rows[rows.duplicated(["day", "asset"])]):
        raise TapereaderError(
            f"{table.name}, row {lost.index[0]}: '{lost['time'].iloc[0][:40]}' is not a time that "
            "can be read. Give the pattern of date and time, such as '%Y-%m-%d %Hh%M', as "
            "--date-format or `date_format`."
        )


def _stated_offsets(table: Table, at: int, dated: np.ndarray) -> np.ndarray:
    (minutes,) = parse_numbers([table.cells[at]], table.name, ".")
    size = np.abs(minutes)
    like_hours = (size > 0) & (size < LARGEST_OFFSET_HOURS)
    if (wrong := dated & (like_hours | (size > 60 * LARGEST_OFFSET_HOURS))).any():
        row = table.cells.index[wrong.argmax()]
        raise TapereaderError(
            f"{table.name}, row {row}: {table.header[at]} '{str(table.cells.at[row, at])[:40]}' is "
            "not a number of minutes ahead of UTC, such as -300 for New York in winter."
        )
    return (60e6 * np.where(dated, minutes.round(), np.nan)).astype(NO_OFFSET.dtype)
