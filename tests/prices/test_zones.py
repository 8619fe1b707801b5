"""However a table writes its instants, the reader keeps the wall clock and its offset."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tapereader.errors import TapereaderError
from tapereader.params.sources import SourceParams
from tapereader.prices.reader import frame_quotes

# Clocks in New York show 01:00 to 02:00 twice in this night.
NIGHT = pd.date_range("2023-11-05 03:00", periods=12, freq="30min", tz="UTC", unit="us")
LOCAL = NIGHT.tz_convert("America/New_York")
PLAIN = LOCAL.strftime("%F %T")


def quotes(columns, **settings):
    source = SourceParams.parse({"source": "file", "path": "x"} | settings)
    return frame_quotes(pd.DataFrame(columns).assign(close=1.5), source)


def assert_kept(read, stamps):
    assert list(read["timestamp"]) == list(stamps.tz_localize(None))
    assert list(read["timestamp"] - read["utc_offset"]) == list(stamps.tz_convert(None))


WAYS = {
    "offset": ({"date": LOCAL.astype(str)}, LOCAL),
    "no colon": ({"date": LOCAL.strftime("%d.%m.%Y %T.000 GMT%z")}, LOCAL, "day-first"),
    "offset and name": ({"date": LOCAL.strftime("%F %T %z (%Z)")}, LOCAL),
    "compact": ({"date": LOCAL.strftime("%Y%m%dT%H%M%S%z")}, LOCAL),
    "z": ({"date": NIGHT.strftime("%FT%TZ")}, NIGHT),
    "unix": ({"date": NIGHT.as_unit("ms").astype(int)}, NIGHT),
    "region": ({"date": LOCAL.strftime("%Y%m%d %T US/Eastern")}, LOCAL),
    "region, newest first": ({"date": PLAIN[::-1] + " America/New_York"}, LOCAL[::-1]),
    "region, two assets": (
        {"date": PLAIN.repeat(2) + " ET", "symbol": ["A", "B"] * len(LOCAL)},
        LOCAL.repeat(2),
    ),
    "abbreviation": ({"date": LOCAL.strftime("%F %I:%M %p %Z")}, LOCAL),
    "pattern": ({"date": LOCAL.strftime("%z %d|%m|%Y %R")}, LOCAL, "%z %d|%m|%Y %H:%M"),
    "pattern with a name": ({"date": LOCAL.strftime("%F %R %Z")}, LOCAL, "%Y-%m-%d %H:%M %Z"),
    "pattern with a Z": ({"date": NIGHT.strftime("%FT%RZ")}, NIGHT, "%Y-%m-%dT%H:%MZ"),
    "time column": ({"date": LOCAL.strftime("%F"), "time": LOCAL.strftime("%T%z")}, LOCAL),
    "gmt heading": ({"Gmt time": NIGHT.strftime("%F %T")}, NIGHT),
    "utc heading": ({"Date": NIGHT.strftime("%F"), "Time (UTC)": NIGHT.strftime("%T")}, NIGHT),
    "region heading": ({"Time (America/New_York)": PLAIN}, LOCAL),
    "typed": ({"date": LOCAL}, LOCAL),
    "objects": ({"date": pd.Series(list(LOCAL), dtype=object)}, LOCAL),
    "minutes": ({"date": PLAIN, "utc_offset": [-240] * 6 + [-300] * 6}, LOCAL),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_writing_a_zone(way):
    columns, stamps, *pattern = WAYS[way]
    assert_kept(quotes(columns, date_format=next(iter(pattern), None)), stamps)


@given(st.lists(st.integers(-48, 56), min_size=len(NIGHT), max_size=len(NIGHT)))
def test_any_offsets_give_the_same_instants(quarters):
    offsets = pd.to_timedelta(15 * np.array(quarters), "min")
    zones = [f"{'-' if q < 0 else '+'}{abs(q) // 4:02}:{abs(q) % 4 * 15:02}" for q in quarters]
    read = quotes({"date": (NIGHT + offsets).strftime("%FT%T") + zones})
    assert list(read["utc_offset"]) == list(offsets)
    assert list(read["timestamp"] - read["utc_offset"]) == list(NIGHT.tz_localize(None))


@pytest.mark.parametrize("cell", ["2024-03-14 09:30", "2024-03-14 09:30 IST", "20240314", "45365"])
def test_no_offset_is_made_up(cell):
    offsets = quotes({"date": [cell]})["utc_offset"]
    assert offsets.dtype == "timedelta64[us]"
    assert offsets.isna().all()


def test_a_zone_that_cannot_be_right_is_refused():
    with pytest.raises(TapereaderError, match="not a date"):
        quotes({"date": ["2024-03-14 09:30 US/Estern"]})
    with pytest.raises(TapereaderError, match="'-5' is not a number of minutes"):
        quotes({"date": ["2024-03-14 09:30"], "utc_offset": ["-5"]})
