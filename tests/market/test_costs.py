"""Dated cash rates and market impact."""

import numpy as np
import pandas as pd
import pytest

import tapereader
from tapereader.errors import TapereaderError
from tapereader.market.costs import cash_rates, impact_rates
from tapereader.market.opening import open_market
from tapereader.params.markets import FeatureParams, Rules
from tests.markets import market_of, panel_of, planted_closes
from tests.prices.samples import PRICES, ohlcv, unsplit

PANEL = panel_of(planted_closes(4))
LARGE = Rules(capital=1e8)


def rates_from(folder, header, cells):
    rows = (f"{day.date()},{cell}" for day, cell in zip(PANEL.timestamps, cells, strict=True))
    (folder / "rates.csv").write_text("\n".join([header, *rows]))
    return cash_rates(PANEL, Rules.parse({"cash_rate": folder / "rates.csv"}))[:, 0]


@pytest.mark.parametrize(
    ("header", "cells", "percent"),
    [
        ("DATE,DTB3", "5.25 . 5.5 0.25", [5.25, 5.25, 5.5, 0.25]),
        ("DATE,DTB3", "0.05 0.04 . 0.02", [0.05, 0.04, 0.04, 0.02]),
        ("DATE,DTB3", "0.0525 0.05 . 0.02", [5.25, 5, 5, 2]),
        ("observation_date,ECBDFR", "0.25 0 -0.1 -0.5", [0.25, 0, -0.1, -0.5]),
        ("date,rate", "0.05 0.04 . 0", [5, 4, 4, 0]),
        ("date,rate", "0.75 1 1.25 1.5", [0.75, 1, 1.25, 1.5]),
        ("date,rate", "0.25% 0 0.5% 45%", [0.25, 0, 0.5, 45]),
        ("date,Rate (%)", "0.1 0.1 0.1 0.1", [0.1] * 4),
        ("date,fraction", "0.45 0.45 0.5 0.5", [45, 45, 50, 50]),
    ],
)
def test_rates_are_read_in_the_unit_that_the_file_shows(tmp_path, header, cells, percent):
    np.testing.assert_allclose(100 * rates_from(tmp_path, header, cells.split()), percent)


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("date,rate", "0.25 0.25 0.1 0.1", "two ways"),
        ("observation_date,IUDSOIA", "0.0497 0.05 0.05 0.05", "two ways"),
        ("date,rate", "525 500 475 450", "two ways"),
        ("date,rate", "0.05 0.05 5 0.05", "two units"),
        ("date,rate", "5% 5% 5 5%", "row 4: 5 lacks the percent sign"),
        ("date,one,two", "1,2 1,2 1,2 1,2", "several columns"),
    ],
)
def test_doubtful_rates_are_refused(tmp_path, header, cells, message):
    with pytest.raises(TapereaderError, match=message):
        rates_from(tmp_path, header, cells.split())


def test_a_series_is_judged_as_a_file_is_and_survives_being_saved():
    series = pd.Series([5.25, np.nan, 5.0, 4.0], PANEL.timestamps)
    for given in (series, series / 100, series.to_frame()):
        rules = Rules.model_validate_json(Rules.parse({"cash_rate": given}).model_dump_json())
        np.testing.assert_allclose(cash_rates(PANEL, rules)[:, 0], [0.0525, 0.0525, 0.05, 0.04])
    near_zero = pd.Series(np.resize([0.02, 0.05, 0.03], 40), pd.date_range("2011", periods=40))
    with pytest.raises(TapereaderError, match="two ways"):
        Rules.parse({"cash_rate": near_zero})


@pytest.mark.parametrize("given", [5, "5", True, [0.02], "", "0,02", np.nan, {"soon": 0.02}])
def test_a_bad_rate_gets_one_message(given):
    with pytest.raises(TapereaderError, match=r"\Acash_rate: .*\Z"):
        Rules.parse({"cash_rate": given})


def test_a_rate_may_be_text():
    assert {Rules.parse({"cash_rate": text}).cash_rate for text in ("0.02", "2%", "2e-2")} == {0.02}


def test_rates_must_cover_the_bars_that_are_scored_or_trained_on():
    table, late = ohlcv(), {"2021-03-15": 0.05}
    with pytest.raises(
        TapereaderError, match="begin on 2021-03-15, and are needed from 2021-03-01"
    ):
        tapereader.backtest(table, "buy_and_hold", cash_rate=late)
    dated, fixed = (
        tapereader.backtest(table, "buy_and_hold", cash_rate=rate, start="2021-03-15")["sharpe"]
        for rate in (late, 0.05)
    )
    assert dated == fixed
    with pytest.raises(TapereaderError, match="rates begin"):
        market_of(panel_of(planted_closes(300)), "50", cash_rate={"2000-06-01": 0.05})


def impact_of(prices):
    return open_market(prices, {"capital": 1e8}, FeatureParams()).tape.impact


def test_later_dividends_and_splits_change_no_earlier_impact(tmp_path):
    table = ohlcv(80)
    written = unsplit(table, 70, 2)
    written.loc[table.index[:60], PRICES] /= 0.97
    written = written.assign(adj_close=table["close"])
    written.to_csv(tmp_path / "X.csv")
    before = impact_of(written[:60].drop(columns="adj_close"))
    for prices in (tmp_path / "X.csv", tapereader.read_prices(tmp_path / "X.csv")):
        np.testing.assert_allclose(impact_of(prices)[:60], before, rtol=1e-9)


def test_impact_follows_the_square_root_law_and_counts_idle_bars():
    closes = np.ones((100, 2))
    closes[1::2] = np.exp(0.01)
    volume = 1e10 / closes
    volume[np.arange(100) % 4 > 0, 1] = 0
    np.testing.assert_allclose(
        impact_rates(panel_of(closes, volume=volume), LARGE)[-1], [1e-3, 2e-3]
    )


def test_first_bars_are_never_free_and_depend_on_no_later_one():
    closes, volume = planted_closes(60, 2), np.full((60, 2), 1e7)
    closes[:5, 0], volume[:3, 0] = closes[5, 0], 0
    closes[:30, 1] = volume[:30, 1] = np.nan
    panel = panel_of(closes, volume=volume)
    rates = impact_rates(panel, LARGE)
    assert rates[panel.quoted].min() > rates[-1].min() / 2 > 0
    for cut in (2, 4, 31):
        np.testing.assert_array_equal(impact_rates(panel[:cut], LARGE), rates[:cut])


def test_an_asset_without_volume_is_named_even_if_it_lists_in_the_test():
    closes, volume = planted_closes(300, 2), np.full((300, 2), 1e7)
    closes[:280, 1], volume[:, 1] = np.nan, 0
    with pytest.raises(TapereaderError, match=r"none for S01\."):
        market_of(panel_of(closes, volume=volume), "50", capital=1e8)
