import numpy as np
import pandas as pd
import pytest

from tapereader.market.opening import market_settings, read_panel
from tests.markets import planted_closes

DAYS = pd.bdate_range("2021-01-04", periods=400)
MINUTES = pd.DatetimeIndex(
    [day + pd.Timedelta(minutes=570 + 5 * bar) for day in DAYS[:12] for bar in range(78)]
)
HOURS = pd.date_range("2021-01-04", "2021-01-21", freq="h")


@pytest.mark.parametrize(
    ("bars", "resample", "series", "lasts"),
    [
        (MINUTES, "1h", HOURS, "55min"),
        (MINUTES, "30min", HOURS, "55min"),
        (DAYS, "monthly", DAYS[::5], "4D"),
        (DAYS, "weekly", DAYS[::5], "4D"),
        (pd.date_range("2021-01-29", periods=18, freq="BME"), None, DAYS[::5], "4D"),
    ],
)
def test_a_longer_bar_sees_the_latest_close_that_has_happened(bars, resample, series, lasts):
    """The series is stamped by its bars' starts, and ends `lasts` after the market's last bar."""
    prices = pd.DataFrame({"date": bars, "close": planted_closes(len(bars))[:, 0]})
    context = pd.DataFrame({"date": series, "close": np.arange(len(series)) + 1.0})
    keys = {"resample": resample, "features": {"context": {"seen": context}}}
    panel = read_panel(prices, market_settings(prices, keys))[0]
    finished = (series + pd.Timedelta(lasts)).searchsorted(panel.timestamps, side="right")
    np.testing.assert_array_equal(panel.columns["seen"][:, 0], finished)
