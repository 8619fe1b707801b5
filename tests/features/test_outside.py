"""Dated files and context series, from Python and through a study's stages."""

from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from ruamel.yaml import YAML

import tapereader
from tapereader.errors import TapereaderError
from tapereader.features.context import level_and_change
from tapereader.features.files import named_input
from tapereader.flows import incoming
from tapereader.market.opening import market_settings, open_market, prepare
from tapereader.params.markets import FeatureParams
from tapereader.params.study import Params
from tapereader.pipeline import paths, scripts
from tapereader.pipeline.inputs import inputs_of
from tapereader.pipeline.loading import load_market
from tests.documents import blocks
from tests.markets import planted_closes
from tests.prices import vendors
from tests.prices.samples import ohlcv

yahoo = vendors.yahoo
DAYS = pd.bdate_range("2020-01-01", periods=400, name="date")
CLOSES = pd.DataFrame(planted_closes(400, 2, phi=0), DAYS, ["A", "B"])
CARRY = pd.DataFrame(np.random.default_rng(1).standard_normal((400, 2)), DAYS, ["A", "B"]).round(4)
TOMORROW = np.log(CLOSES).diff().shift(-1)
VIX_IN_THE_DOCS = YAML(typ="safe").load(
    next(block for block in blocks("features.md", "yaml") if "VIX" in block)
)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opened(prices=CLOSES, on_findings=lambda findings: None, features=None, **settings):
    return open_market(prices, settings, FeatureParams.parse(features), on_findings)


def long(table, name="carry"):
    return table.stack().rename(name).rename_axis(["date", "Ticker"]).reset_index()


@pytest.mark.parametrize(
    "table",
    [
        CARRY.assign(Other=1.0)[["B", "Other", "A"]].rename(columns=str.lower).reset_index(),
        long(CARRY)[::-1],
        long(CARRY).assign(value=0.5),
    ],
)
def test_wide_and_long_files_give_one_input(table):
    table.to_csv("Carry.csv", index=False)
    market = opened(features={"files": ["Carry.csv"]})
    assert_array_equal(named_input(market.panel, market.features, "carry"), CARRY)
    assert_array_equal(market.channels[:, :, 2], CARRY)
    assert named_input(market.panel, market.features, "close") is None


def test_an_extra_column_is_found_by_name_too():
    bars = long(CLOSES, "close").merge(long(CARRY))
    market = opened(bars, features={"extra": ["carry"]})
    assert_array_equal(named_input(market.panel, market.features, "carry"), CARRY)


def test_one_series_is_shown_beside_every_asset_and_given_to_rules():
    def rule(prices):
        return (prices["mood"] > 0) / 2

    result = tapereader.backtest(CLOSES, rule, features={"files": {"mood": CARRY["A"].rename("x")}})
    assert_array_equal(result.decisions, (CARRY[["A", "A"]] > 0) / 2)


@pytest.mark.parametrize(
    ("features", "fault"),
    [
        ({"files": ["absent.csv"]}, "There is no file absent.csv"),
        ({"files": [CARRY]}, "give each data frame a name"),
        ({"files": ["a/x.csv", "b/x.csv"]}, "two inputs have one name"),
        ({"files": ["volume.csv"]}, "already names a column"),
        ({"files": {"x": CARRY.add_suffix("X")}}, "none of the market's symbols"),
        ({"files": {"x": CARRY.shift(900, freq="D")}}, "no value for any bar"),
        ({"files": {"x": CARRY[320:]}}, r"\(x\) has no value"),
        ({"context": ["VIX"]}, "no symbol 'VIX'"),
        ({"context": ["A", "B"]}, "none is left to trade"),
        ({"files": {"x": TOMORROW}}, "the input 'x' predicts"),
        ({"context": {"x": CLOSES["A"].shift(-1).rename("x")}}, "'x' predicts.*fill: next_close"),
    ],
)
def test_what_is_refused(features, fault):
    with pytest.raises(TapereaderError, match=fault):
        keywords = {"features": features, "test": 100, "fill": "close"}
        prepare(CLOSES, market_settings(CLOSES, keywords))


def test_a_leak_is_accepted_by_its_files_name():
    features = {"files": {"x": long(TOMORROW).assign(other=long(CARRY)["carry"])}}
    with pytest.raises(TapereaderError, match=r"'x\.carry' predicts"):
        opened(features=features, fill="close")
    opened(features=features, fill="close", accept_leaks=["x"])


def test_the_vix_closes_too_late_for_tokyo():
    prices = CLOSES.set_axis(["7203.T", "^VIX"], axis=1)
    with pytest.raises(TapereaderError, match=r"close of \^VIX \(XNYS\), which comes"):
        opened(prices, fill="close", **VIX_IN_THE_DOCS)
    opened(prices, fill="next_close", **VIX_IN_THE_DOCS)


def test_gaps_in_an_input_are_told():
    found = []
    opened(on_findings=found.extend, features={"files": {"x": CARRY[["A"]][:300]}})
    assert ["out of date" in one.message for one in found] == [True, False]
    assert found[1].message.endswith("no value for B.")


@pytest.mark.parametrize(
    ("symbols", "layout"), [(None, "wide"), (["A", "B"], "long"), (["A", "B", "^VIX"], "wide")]
)
def test_context_among_the_prices_is_neither_traded_nor_checked(symbols, layout):
    # It halves, crosses zero, misses a bar, and has a value on a Saturday.
    series = CARRY["A"].where(CARRY.index < "2020-06", 40.0).mask(CARRY.index > "2021", 20.0)
    series = series.drop(DAYS[50]).rename({DAYS[2]: DAYS[2] + pd.Timedelta(days=1)})
    prices = CLOSES.join(series.rename("^vix"), how="outer")
    (prices.reset_index() if layout == "wide" else long(prices, "close").dropna()).to_csv(
        "p.csv", index=False
    )
    market = opened("p.csv", symbols=symbols, **VIX_IN_THE_DOCS)
    assert market.panel.symbols == ("A", "B") and market.panel.timestamps.equals(DAYS)
    assert_allclose(market.panel.columns["^VIX"][:, 1], series.asof(DAYS))
    assert market.channels.shape[-1] == 4


def test_level_and_change_ignore_units_repeats_and_the_future():
    series = CARRY[["A"]].cumsum().to_numpy()
    level, change = level_and_change(series)
    assert_allclose(level_and_change(7 * series - 100), (level, change), atol=1e-6)
    assert_array_equal(level_and_change(series[:90]), (level[:90], change[:90]))
    slow_level, slow_change = level_and_change(series.repeat(3, axis=0))
    assert_allclose(slow_level[2::3], level)
    assert_allclose(slow_change[::3], change)
    assert not slow_change[4::3].any()
    assert_array_equal(np.sign(change[1:]), np.sign(np.diff(series, axis=0)))


def test_an_environment_shows_them():
    features = {"window": 3, "files": {"carry": CARRY}, "context": ["B"], "horizons": 5}
    env = gymnasium.make("tapereader/SingleAsset-v0", prices=CLOSES, features=features)
    assert env.reset()[0].shape == (3 + 1 + 1 + 2 + 1,)


def test_an_agent_learns_from_a_frame_and_is_given_it_again_after_saving():
    hint = TOMORROW + 0.01 * CARRY
    keywords = {"fill": "close", "cost": 0, "accept_leaks": ["hint"], "progress": False}
    features = {"window": 2, "files": {"hint": hint[:350]}}
    settings = {"algorithm": "pg", "iterations": 1, "seeds": 1, "steps": 150, "blocks": 0}
    agent = tapereader.train(CLOSES[:350], settings, test=50, features=features, **keywords)
    agent.save("agent.npz")
    loaded = tapereader.load_agent("agent.npz")
    with pytest.raises(TapereaderError, match="'hint' was a data frame"):
        loaded.decide(CLOSES)
    with pytest.raises(TapereaderError, match="other columns"):
        loaded.decide(CLOSES, features={"files": {"hint": long(hint).assign(more=1.0)}})
    later = loaded.decide(CLOSES, features={"files": {"hint": hint}})
    assert_allclose(later[:50], agent.decide(CLOSES[:350]), atol=1e-6)
    assert later["A"].corr(hint["A"]) > 0.4


def stages(params):
    for stage in ("ingest", "validate", "features", "split"):
        scripts.run(stage, params)
    return paths.training_set("m").read_bytes()


def study(**market):
    return Params.parse({"markets": {"m": market | {"test": 20}}, "agents": {}, "runs": {}})


def test_a_study_reads_its_files_once_and_retrains_only_for_news():
    CLOSES.assign(C=CARRY["A"] + 9).to_csv("prices.csv")
    CARRY.to_csv("carry.csv")
    features = {"files": ["carry.csv"], "context": ["C"], "trend": True}
    params = study(source="file", path="prices.csv", features=features)
    first, fingerprint = stages(params), inputs_of("validate", "", params).fingerprint()
    CARRY.round(3).to_csv("carry.csv")
    assert inputs_of("validate", "", params).fingerprint() != fingerprint
    assert stages(params) == first
    CARRY.replace(CARRY.iloc[100, 0], 3.0).to_csv("carry.csv")
    assert stages(params) != first
    direct = prepare("prices.csv", params.markets["m"])[0]
    Path("carry.csv").unlink()
    stored = load_market("m", params.markets["m"])
    assert_array_equal(stored.channels, direct.channels)
    assert named_input(stored.panel, stored.features, "carry")[100, 0] == 3


def test_a_vendors_context_is_downloaded_and_refreshed_with_the_rest(yahoo):
    table, yahoo.now = ohlcv(150), "2030-01-02 12:00"
    params = study(source="yahoo", symbols=["ABC"], **VIX_IN_THE_DOCS)
    for bars in (140, 150):
        yahoo.table = table[:bars]
        incoming.fetch(params, refresh=True)
        incoming.validate(params, lambda line: None)
        stages(params)
        panel = load_market("m", params.markets["m"]).panel
        assert panel.symbols == ("ABC",)
        assert_allclose(panel.columns["^VIX"][:, 0], 0.9 * table["close"][:bars], rtol=1e-5)
